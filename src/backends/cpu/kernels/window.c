// Pools, and depthwise convolutions of any shape, with vectors along the channels.
#include "backends/cpu/kernels/kernels.h"

// Several windows, or several vectors of one, are summed at once, to hide each sum's latency.
enum { MOST_WINDOWS = 4, MOST_VECTORS = 4 };

typedef struct {
  tn_window_kind kind;
  int windows;
  int64_t vectors, lanes;
} extent;

typedef vector block[MOST_WINDOWS][MOST_VECTORS];

#define EACH_IN_BLOCK(n, v, e) \
  UNROLL for (int n = 0; n < (e).windows; n++) UNROLL for (int64_t v = 0; v < (e).vectors; v++)

SPECIALIZED void take_line(block results, const tn_windows *w, const float *x, int64_t weights,
                           extent e) {
  for (int64_t j = 0; j < w->taps[1]; j++, weights += w->weight_steps[1]) {
    EACH_IN_BLOCK(n, v, e) {
      vector value = load_some(x + j * w->steps[1] + n * w->advance + v * LANES, e.lanes);
      if (e.kind == TN_WINDOW_DEPTHWISE)
        results[n][v] += value * load(w->weights + weights + v * LANES);
      else
        results[n][v] =
            e.kind == TN_WINDOW_MAX ? larger(results[n][v], value) : results[n][v] + value;
    }
  }
}

SPECIALIZED void slide_block(const tn_windows *w, int64_t first, int64_t channel, extent e) {
  block results, line;
  EACH_IN_BLOCK(n, v, e) {
    results[n][v] = e.kind == TN_WINDOW_DEPTHWISE ? load(w->biases + channel + v * LANES)
                                                  : splat(e.kind == TN_WINDOW_MAX ? -INFINITY : 0);
  }
  for (int64_t i = 0; i < w->taps[0]; i++) {
    const float *x = w->x + first * w->advance + i * w->steps[0] + channel;
    if (e.kind != TN_WINDOW_AVERAGE) {
      take_line(results, w, x, i * w->weight_steps[0] + channel, e);
      continue;
    }
    // Line by line, so that the average of a whole image keeps its digits.
    EACH_IN_BLOCK(n, v, e) line[n][v] = splat(0);
    take_line(line, w, x, 0, e);
    EACH_IN_BLOCK(n, v, e) results[n][v] += line[n][v];
  }
  const tn_sink sink = tn_sink_from(w->sink, first, channel);
  EACH_IN_BLOCK(n, v, e) {
    vector result = e.kind == TN_WINDOW_AVERAGE ? results[n][v] / w->divisor : results[n][v];
    sink_vector(&sink, n, v * LANES, result, e.lanes);
  }
}

SPECIALIZED void slide_channels(const tn_windows *w, int64_t first, tn_window_kind kind,
                                int windows, int64_t vectors) {
  int64_t c = 0;
  for (; c + vectors * LANES <= w->channels; c += vectors * LANES)
    slide_block(w, first, c, (extent){kind, windows, vectors, LANES});
  if (vectors > 2 && c + 2L * LANES <= w->channels) {
    slide_block(w, first, c, (extent){kind, windows, 2, LANES});
    c += 2L * LANES;
  }
  for (; c + LANES <= w->channels; c += LANES)
    slide_block(w, first, c, (extent){kind, windows, 1, LANES});
  if (c < w->channels) slide_block(w, first, c, (extent){kind, windows, 1, w->channels - c});
}

SPECIALIZED void slide(const tn_windows *w, tn_window_kind kind) {
  int64_t n = 0;
  // An average needs twice the registers.
  for (; n + MOST_WINDOWS <= w->count; n += MOST_WINDOWS)
    slide_channels(w, n, kind, MOST_WINDOWS, kind == TN_WINDOW_AVERAGE ? 1 : 2);
  for (; n < w->count; n++) slide_channels(w, n, kind, 1, MOST_VECTORS);
}

static void convolve(const tn_windows *w) { slide(w, TN_WINDOW_DEPTHWISE); }
static void take_largest(const tn_windows *w) { slide(w, TN_WINDOW_MAX); }
static void average(const tn_windows *w) { slide(w, TN_WINDOW_AVERAGE); }

void KERNEL(slide)(const tn_windows *windows) {
  static void (*const kernels[])(const tn_windows *w) = {[TN_WINDOW_DEPTHWISE] = convolve,
                                                         [TN_WINDOW_MAX] = take_largest,
                                                         [TN_WINDOW_AVERAGE] = average};
  kernels[windows->kind](windows);
}
