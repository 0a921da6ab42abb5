// Bilinear interpolation, with vectors along the channels.
#include "backends/cpu/kernels/kernels.h"

void KERNEL(blend)(const float *image, tn_between y, const tn_between *xs, int64_t count,
                   int64_t channels, const tn_sink *sink) {
  const tn_sink to = *sink;
  const float *above = image + y.before, *below = image + y.after;
  for (int64_t i = 0; i < count; i++) {
    const tn_between x = xs[i];
    for (int64_t c = 0; c < channels; c += LANES) {
      int64_t left = channels - c;
      vector top = load_some(above + x.before + c, left) * (1 - x.part) +
                   load_some(above + x.after + c, left) * x.part;
      vector bottom = load_some(below + x.before + c, left) * (1 - x.part) +
                      load_some(below + x.after + c, left) * x.part;
      sink_vector(&to, i, c, top * (1 - y.part) + bottom * y.part, left);
    }
  }
}
