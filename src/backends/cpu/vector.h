// The kernels that are compiled once for each instruction set, and their arguments.
#pragma once

#include "plan/product.h"

// Where results go, as rows of channels.
typedef struct {
  const tn_view *view;
  const int *order;       // The axes, with the channels last.
  int64_t pitch;          // 0 unless the view is float32, with such rows evenly spaced.
  const float *residual;  // Optional. Rows to be added.
  int64_t residual_pitch, channels;
  float least, most;  // The result is clamped to these.
} tn_sink;

// Weights are cut into panels of `width` outputs. A panel is a row of biases, and then a row for
// each tap and channel. Panels go by batch, then group, then output.
typedef struct {
  const tn_product *product;
  const float *x, *panels;
  const float *zeros;  // A pixel's worth, which stands for the padding.
  int width;
  tn_sink sink;
} tn_gemm;

typedef enum { TN_WINDOW_DEPTHWISE, TN_WINDOW_MAX, TN_WINDOW_AVERAGE } tn_window_kind;

typedef struct {
  tn_window_kind kind;
  const tn_call *call;
  // For TN_WINDOW_DEPTHWISE: a row of biases and a row for each tap, all padded to whole vectors.
  const float *weights;
  tn_sink sink;
} tn_window_pass;

typedef struct {
  const char *name, *gemm_name, *window_name;
  bool (*is_available)(void);
  int lanes, widest_panel;  // A panel's width is `lanes` times 1, 2 or 4.
  // Each computes the output pixels from `first` up to `end`.
  void (*gemm)(const tn_gemm *gemm, const float *panel, int64_t group, int64_t output,
               int64_t first, int64_t end);
  void (*window)(const tn_window_pass *pass, int64_t first, int64_t end);
} tn_isa;

extern const tn_isa tn_isa_baseline, tn_isa_avx2, tn_isa_avx512;

bool tn_cpu_has_baseline(void);
bool tn_cpu_has_avx2(void);
bool tn_cpu_has_avx512(void);
