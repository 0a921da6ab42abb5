// The build compiles this file once for each instruction set, with ISA set to its name.
#include "backends/cpu/vector.h"

#if defined(__AVX512F__)
enum { LANES = 16, REGISTERS = 32 };
#elif defined(__AVX2__)
enum { LANES = 8, REGISTERS = 16 };
#elif defined(__aarch64__)
enum { LANES = 4, REGISTERS = 32 };
#else
enum { LANES = 4, REGISTERS = 16 };
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 12")

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t mask __attribute__((vector_size(LANES * sizeof(float))));

INLINE vector splat(float x) { return x - (vector){0}; }

INLINE vector choose(mask wanted, vector a, vector b) {
  return (vector)((wanted & (mask)a) | (~wanted & (mask)b));
}

// NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
INLINE mask is_nan(vector v) { return v != v; }

INLINE vector load(const float *from) {
  vector v;
  memcpy(&v, from, sizeof v);
  return v;
}

// Reads nothing past the first `count` lanes.
INLINE vector load_some(const float *from, int64_t count) {
  if (count >= LANES) return load(from);
  float lanes[LANES] = {0};
  memcpy(lanes, from, (size_t)count * sizeof(float));
  return load(lanes);
}

static void store_slowly(const tn_sink *sink, int64_t pixel, int64_t channel, const float *lanes,
                         int64_t count) {
  const tn_view *out = sink->view;
  if (sink->pitch) {
    memcpy((float *)out->data + pixel * sink->pitch + channel, lanes,
           (size_t)count * sizeof(float));
    return;
  }
  tn_shape shape = tn_view_shape(out);
  tn_index at = tn_index_of(&shape, sink->order, pixel * sink->channels + channel);
  int64_t offset = tn_offset(out, &at), step = out->strides[sink->order[out->rank - 1]];
  for (int64_t i = 0; i < count; i++)
    tn_put_real(out->type, out->data, offset + i * step, lanes[i]);
}

INLINE void store(const tn_sink *sink, int64_t pixel, int64_t channel, vector v, int64_t count) {
  if (sink->residual)
    v += load_some(sink->residual + pixel * sink->residual_pitch + channel, count);
  v = choose(v < sink->least, splat(sink->least), v);
  v = choose(v > sink->most, splat(sink->most), v);
  if (count >= LANES && sink->pitch) {
    memcpy((float *)sink->view->data + pixel * sink->pitch + channel, &v, sizeof v);
  } else {
    float lanes[LANES];
    memcpy(lanes, &v, sizeof v);
    store_slowly(sink, pixel, channel, lanes, tn_min(count, LANES));
  }
}

// ---- Convolutions and matrix products ----

enum { MOST_ROWS = 12, MOST_VECTORS = REGISTERS / 8 };

// Where the windows of consecutive output pixels start, with no division for each.
typedef struct {
  int64_t image, y, x;
} cursor;

INLINE void advance(const tn_product *p, cursor *at) {
  if (++at->x < p->x.out_size) return;
  at->x = 0;
  if (++at->y < p->y.out_size) return;
  at->y = 0;
  at->image++;
}

INLINE const float *pixel_at(const tn_gemm *gemm, const float *x, cursor at, int64_t tap_y,
                             int64_t tap_x) {
  const tn_product *p = gemm->product;
  int64_t row = at.y * p->y.stride - p->y.pad_before + tap_y * p->y.dilation;
  int64_t column = at.x * p->x.stride - p->x.pad_before + tap_x * p->x.dilation;
  if (row < 0 || row >= p->y.size || column < 0 || column >= p->x.size) return gemm->zeros;
  return x + ((at.image * p->y.size + row) * p->x.size + column) * p->pitch;
}

// `rows` pixels by `vectors` of outputs, summed in registers. Both are constants.
INLINE void multiply_tile(const tn_gemm *gemm, const float *weights, const float *x,
                          const cursor *pixels, vector sums[MOST_ROWS][MOST_VECTORS], int rows,
                          int vectors) {
  const tn_product *p = gemm->product;
  UNROLL for (int r = 0; r < rows; r++) {
    UNROLL for (int64_t v = 0; v < vectors; v++) sums[r][v] = load(weights + v * LANES);
  }
  for (int64_t tap_y = 0; tap_y < p->y.taps; tap_y++) {
    for (int64_t tap_x = 0; tap_x < p->x.taps; tap_x++) {
      const float *from[MOST_ROWS];
      UNROLL for (int r = 0; r < rows; r++) from[r] = pixel_at(gemm, x, pixels[r], tap_y, tap_x);
      for (int64_t c = 0, channels = p->channels; c < channels; c++) {
        weights += (int64_t)vectors * LANES;
        UNROLL for (int r = 0; r < rows; r++) {
          UNROLL for (int64_t v = 0; v < vectors; v++) {
            sums[r][v] += from[r][c] * load(weights + v * LANES);
          }
        }
      }
    }
  }
}

// Whole tiles of `rows` pixels. Returns the first pixel that is left.
INLINE int64_t multiply_tiles(const tn_gemm *gemm, const float *panel, int64_t group,
                              int64_t output, int64_t first, int64_t end, int rows, int vectors) {
  const tn_product *p = gemm->product;
  const tn_sink sink = gemm->sink;
  if (end - first < rows) return first;
  int64_t line = first / p->x.out_size, left = p->outputs - output;
  cursor at = {line / p->y.out_size, line % p->y.out_size, first % p->x.out_size};
  cursor pixels[MOST_ROWS];
  for (; end - first >= rows; first += rows) {
    for (int r = 0; r < rows; r++, advance(p, &at)) pixels[r] = at;
    vector sums[MOST_ROWS][MOST_VECTORS];
    multiply_tile(gemm, panel, gemm->x + group * p->channels, pixels, sums, rows, vectors);
    UNROLL for (int r = 0; r < rows; r++) {
      UNROLL for (int64_t v = 0; v < vectors; v++) {
        if (v * LANES < left)
          store(&sink, first + r, group * p->outputs + output + v * LANES, sums[r][v],
                left - v * LANES);
      }
    }
  }
  return first;
}

INLINE void multiply_panel(const tn_gemm *gemm, const float *panel, int64_t group, int64_t output,
                           int64_t first, int64_t end, int vectors) {
  // Three quarters of the registers hold sums, as far as there are others to point at the pixels.
  int rows = vectors == MOST_VECTORS ? 6 : 8;
  first = multiply_tiles(gemm, panel, group, output, first, end, rows, vectors);
  first = multiply_tiles(gemm, panel, group, output, first, end, 2, vectors);
  multiply_tiles(gemm, panel, group, output, first, end, 1, vectors);
}

static void run_gemm(const tn_gemm *gemm, const float *panel, int64_t group, int64_t output,
                     int64_t first, int64_t end) {
  if (gemm->width == LANES)
    multiply_panel(gemm, panel, group, output, first, end, 1);
  else if (gemm->width < MOST_VECTORS * LANES)
    multiply_panel(gemm, panel, group, output, first, end, 2);
  else
    multiply_panel(gemm, panel, group, output, first, end, MOST_VECTORS);
}

// ---- Depthwise convolutions and pools ----

INLINE vector reduce_window(const tn_window_pass *pass, const tn_patch *patch, int64_t channel,
                            int64_t count, tn_window_kind kind) {
  const tn_window *w = pass->call->params;
  const float *x = (const float *)pass->call->args.in[0].data + channel;
  int64_t row = tn_round_up(pass->sink.channels, LANES);
  vector result = kind == TN_WINDOW_DEPTHWISE ? load(pass->weights + channel)
                                              : splat(kind == TN_WINDOW_MAX ? -INFINITY : 0);
  for (int64_t i = patch->first[0]; i < patch->end[0]; i++) {
    for (int64_t j = patch->first[1]; j < patch->end[1]; j++) {
      vector v = load_some(x + tn_patch_offset(patch, i, j, 0), count);
      if (kind == TN_WINDOW_DEPTHWISE)
        result += v * load(pass->weights + (1 + i * w->taps[1] + j) * row + channel);
      else if (kind == TN_WINDOW_MAX)
        result = choose((v > result) | is_nan(v), v, result);
      else
        result += v;
    }
  }
  return result;
}

INLINE void slide(const tn_window_pass *pass, int64_t first, int64_t end, tn_window_kind kind) {
  const tn_window *w = pass->call->params;
  const tn_view *x = &pass->call->args.in[0], *out = &pass->call->args.out;
  const tn_sink sink = pass->sink;
  tn_shape shape = tn_view_shape(out);
  tn_index at = tn_index_of(&shape, sink.order, first * sink.channels);
  for (int64_t pixel = first; pixel < end; pixel++) {
    tn_patch patch = tn_patch_at(w, x, &at);
    float divisor = kind == TN_WINDOW_AVERAGE ? (float)tn_patch_divisor(&patch, w, x, &at) : 1;
    int64_t c = 0;
    for (; c + LANES <= sink.channels; c += LANES)
      store(&sink, pixel, c, reduce_window(pass, &patch, c, LANES, kind) / divisor, LANES);
    if (c < sink.channels)
      store(&sink, pixel, c, reduce_window(pass, &patch, c, sink.channels - c, kind) / divisor,
            sink.channels - c);
    for (int i = out->rank - 2; i >= 0 && ++at.axis[sink.order[i]] == out->dims[sink.order[i]]; i--)
      at.axis[sink.order[i]] = 0;
  }
}

static void run_window(const tn_window_pass *pass, int64_t first, int64_t end) {
  switch (pass->kind) {
    case TN_WINDOW_DEPTHWISE: slide(pass, first, end, TN_WINDOW_DEPTHWISE); break;
    case TN_WINDOW_MAX: slide(pass, first, end, TN_WINDOW_MAX); break;
    case TN_WINDOW_AVERAGE: slide(pass, first, end, TN_WINDOW_AVERAGE); break;
  }
}

#define DEFINE_ISA(id)                                                                     \
  const tn_isa tn_isa_##id = {#id,   "gemm-" #id,          "window-" #id, tn_cpu_has_##id, \
                              LANES, MOST_VECTORS * LANES, run_gemm,      run_window}
#define EXPAND_AND_DEFINE(id) DEFINE_ISA(id)
EXPAND_AND_DEFINE(ISA);
