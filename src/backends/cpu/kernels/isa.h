// The kernels of one instruction set, and their arguments. They know nothing of graphs or threads,
// and their numbers are all float32. Distances are in elements.
#pragma once

#include "ops/op.h"
#include "ops/program_limits.h"

// Evenly spaced rows of evenly spaced numbers.
typedef struct {
  float *data;
  int64_t pitch, step;  // To the next row, and to the next column.
} tn_cells;

// Where a kernel puts its rows, and what it does to them on the way, in registers.
typedef struct {
  float *data;
  const float *residual;  // Optional. Rows to be added.
  int64_t pitch, residual_pitch;
  float least, most;  // The sum is clamped to these.
} tn_sink;

static inline tn_sink tn_plain_sink(float *data, int64_t pitch) {
  return (tn_sink){.data = data, .pitch = pitch, .least = -INFINITY, .most = INFINITY};
}

static inline tn_sink tn_sink_from(tn_sink sink, int64_t row, int64_t column) {
  sink.data += row * sink.pitch + column;
  if (sink.residual) sink.residual += row * sink.residual_pitch + column;
  return sink;
}

// ---- multiply.c ----

// A strip is the rows of a product whose sums fit the registers.
enum { TN_STRIP_ROWS = 6 };

// Consecutive terms of a strip's sums.
typedef struct {
  const float *rows[TN_STRIP_ROWS];
  int64_t first, depth;  // Which rows of the panels they meet.
} tn_stretch;

// The right operand is cut into panels of `panel_width` columns, each of them dense. The last is
// only as wide as it must be, in whole vectors.
typedef struct {
  int rows;
  int64_t count, advance;  // Each strip after the first has its stretches that much further on.
  const tn_stretch *stretches;
  int stretch_count;
  const float *panels;
  int64_t depth, columns;  // Of the panels.
  const float *start;      // What the sums start from: biases, or rows of earlier sums.
  int64_t start_pitch;
  tn_sink sink;
  // Each strip asks the cache for its own share of what lies `ahead` of each panel.
  int64_t ahead, share;
} tn_strips;

// ---- winograd.c ----

// F(4x4, 3x3): a patch of 6x6 pixels gives 4x4. Its points are 0, infinity, and plus and minus
// these two, which lose far fewer digits than the usual 1 and 2.
enum { TN_PATCH_SIDE = 6, TN_PATCH_OUTPUTS = 4, TN_PATCH_POINTS = TN_PATCH_SIDE * TN_PATCH_SIDE };
#define TN_NEAR_POINT 0.625f
#define TN_FAR_POINT 1.5f

// ---- window.c ----

typedef enum { TN_WINDOW_DEPTHWISE, TN_WINDOW_MAX, TN_WINDOW_AVERAGE } tn_window_kind;

// Neighbouring windows that have the same taps in the image. Pairs are for y and x.
typedef struct {
  tn_window_kind kind;
  const float *x;  // The first window's first such tap.
  int64_t count, advance, channels;
  int64_t taps[2], steps[2];
  const float *biases, *weights;  // Their rows are padded to whole vectors.
  int64_t weight_steps[2];
  float divisor;
  tn_sink sink;
} tn_windows;

// ---- depthwise.c ----

// Neighbouring outputs of a depthwise convolution, whose taps along the line adjoin.
typedef struct {
  const float *x;  // The start of the first line of the image that they meet.
  int64_t lines, line_step, width, pitch, channels;
  int64_t start, count;           // The column of the first output's first tap may be negative.
  const float *biases, *weights;  // As in tn_windows, from the first tap of that line on.
  int64_t weight_pitch;
  tn_sink sink;
} tn_line;

typedef void (*tn_line_kernel)(const tn_line *line);

// ---- functions.c ----

typedef struct {
  const float *data;
  bool is_single;  // One number stands for all.
} tn_numbers;

// `out` may be an argument. All of them must be readable, even those that the operator lacks.
typedef void (*tn_vector_function)(const tn_numbers *arguments, float *out, int64_t count);

// ---- rows.c ----

typedef enum {
  TN_ROW_SOFTMAX,
  TN_ROW_SOFTMAX_OR_ZERO,
  TN_ROW_LOG_SOFTMAX,
  TN_ROW_LAYER_NORM,
  TN_ROW_RMS_NORM,
} tn_row_kind;

typedef struct {
  tn_row_kind kind;
  int64_t length;
  float epsilon;
  const float *scales, *biases;  // Optional.
} tn_row_function;

// ---- reduce.c ----

typedef enum { TN_TOTAL_SUM, TN_TOTAL_SQUARES, TN_TOTAL_LARGEST } tn_total_kind;
enum { TN_MOST_TOTALS = 256 };

typedef struct {
  tn_total_kind kind;
  double values[TN_MOST_TOTALS];
  double centres[TN_MOST_TOTALS];  // Are taken off before squaring.
} tn_totals;

// A NaN wins.
static inline double tn_larger(double a, double b) { return b > a || b != b ? b : a; }

// ---- blend.c ----

// A place between two pixels of an axis, which are given by their offsets.
typedef struct {
  int64_t before, after;
  float part;  // Of the way.
} tn_between;

typedef struct {
  const char *name;
  bool (*is_available)(void);
  int lanes, panel_width;

  void (*copy)(tn_cells to, tn_cells from, int64_t rows, int64_t columns);
  // Into `count` whole panels.
  void (*pack_rows)(const float *from, int64_t pitch, int64_t depth, int64_t count, float *panels);
  void (*multiply)(const tn_strips *strips);
  // From a patch's pixels, row by row, to its points, which are `step` apart.
  void (*spread_patch)(const float *const *pixels, int64_t channels, float *points, int64_t step);
  // From those to the sink's rows with these numbers. A negative one is left out.
  void (*gather_patch)(const float *points, int64_t step, int64_t channels, const float *biases,
                       const tn_sink *sink, const int64_t *rows);
  void (*slide)(const tn_windows *windows);
  // These two give NULL where there is none.
  tn_line_kernel (*find_line_kernel)(int64_t taps, int64_t stride);
  tn_vector_function (*find_function)(const tn_op *op);
  // `out` may be `x`.
  void (*map_row)(const tn_row_function *function, const float *x, float *out);
  void (*add_to_totals)(tn_totals *totals, const float *x, int64_t pitch, int64_t rows,
                        int64_t columns);
  // A row of `channels` for each of `count` places in the image.
  void (*blend)(const float *image, tn_between y, const tn_between *xs, int64_t count,
                int64_t channels, const tn_sink *sink);
} tn_isa;

extern const tn_isa tn_isa_baseline, tn_isa_avx2, tn_isa_avx512;

// Those that this processor has, from the widest on. NULL after the last.
const tn_isa *tn_cpu_isa(size_t n);

bool tn_cpu_has_baseline(void);
bool tn_cpu_has_avx2(void);
bool tn_cpu_has_avx512(void);
