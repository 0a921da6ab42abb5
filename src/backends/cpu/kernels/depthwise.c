// Lines of the usual depthwise convolutions. Each pixel is loaded once for a strip of windows, so
// the multiplications set the pace.
#include "backends/cpu/kernels/kernels.h"

enum { STRIP = 8, MOST_TAPS = 7 };

typedef struct {
  int64_t taps, stride, lanes;
} shape;

// `present` has a bit for each of the strip's columns that must be read.
SPECIALIZED void convolve_strip(const tn_line *l, int64_t first, uint32_t present, int64_t channel,
                                shape s) {
  vector sums[STRIP], weights[MOST_TAPS];
  UNROLL for (int n = 0; n < STRIP; n++) sums[n] = load(l->biases + channel);
  const int64_t pitch = l->pitch, row = l->weight_pitch;
  for (int64_t i = 0; i < l->lines; i++) {
    const float *taps = l->weights + i * s.taps * row + channel;
    int64_t at = i * l->line_step + (l->start + first * s.stride) * pitch + channel;
    UNROLL for (int64_t j = 0; j < s.taps; j++) weights[j] = load(taps + j * row);
    UNROLL for (int64_t column = 0; column < (STRIP - 1) * s.stride + s.taps;
                column++, at += pitch) {
      if (__builtin_expect(!(present >> column & 1), 0)) continue;
      vector pixel = load_some(l->x + at, s.lanes);
      UNROLL for (int64_t n = 0; n < STRIP; n++) {
        int64_t j = column - n * s.stride;
        if (j >= 0 && j < s.taps) sums[n] += pixel * weights[j];
      }
    }
  }
  const tn_sink sink = tn_sink_from(l->sink, first, channel);
  const int64_t count = l->count - first;
  UNROLL for (int n = 0; n < STRIP; n++) {
    if (n < count) sink_vector(&sink, n, 0, sums[n], s.lanes);
  }
}

SPECIALIZED void convolve(const tn_line *l, int64_t taps, int64_t stride) {
  for (int64_t first = 0; first < l->count; first += STRIP) {
    int64_t start = l->start + first * stride;
    int64_t columns = (tn_min(STRIP, l->count - first) - 1) * stride + taps;
    uint32_t present = ((1u << tn_clamp(l->width - start, 0, columns)) - 1) &
                       ~((1u << tn_clamp(-start, 0, columns)) - 1);
    int64_t c = 0;
    for (; c + LANES <= l->channels; c += LANES)
      convolve_strip(l, first, present, c, (shape){taps, stride, LANES});
    if (c < l->channels)
      convolve_strip(l, first, present, c, (shape){taps, stride, l->channels - c});
  }
}

#define SHAPES(X) X(3, 1) X(3, 2) X(5, 1) X(5, 2) X(7, 1)
#define DEFINE(taps, stride) \
  static void convolve_##taps##_##stride(const tn_line *l) { convolve(l, taps, stride); }
SHAPES(DEFINE)

tn_line_kernel KERNEL(find_line_kernel)(int64_t taps, int64_t stride) {
#define CHOOSE(own_taps, own_stride) \
  if (taps == own_taps && stride == own_stride) return convolve_##own_taps##_##own_stride;
  SHAPES(CHOOSE)
  return NULL;
}
