// Pools, and depthwise convolutions of any form, on channels-last images. A thread takes an octet
// of one output pixel.
//   X_TYPE            of the image
//   KIND              DEPTHWISE, MAXIMUM, AVERAGE, or AVERAGE_WITH_PADDING
//   TAPS_Y, TAPS_X    the window

enum { DEPTHWISE, MAXIMUM, AVERAGE, AVERAGE_WITH_PADDING };
constexpr bool IS_MAXIMUM = KIND == MAXIMUM;

#include "backends/cuda/kernels/pool.cuh"
#include "backends/cuda/kernels/window.h"

// The taps whose loads are in flight together: all that the registers hold, in even batches.
constexpr int TAPS = TAPS_Y * TAPS_X, MOST_AT_ONCE = (KIND == DEPTHWISE ? 40 : 100) / OCTET_WORDS;
constexpr int BATCHES = (TAPS + MOST_AT_ONCE - 1) / MOST_AT_ONCE;
constexpr int AT_ONCE = (TAPS + BATCHES - 1) / BATCHES;

// Gives how many of these taps an average counts.
DEVICE int fetch_taps(const tn_window_params &p, const Window &window, u32 channel, u32 first,
                      Octet (&octets)[AT_ONCE]) {
  int counted = 0;
  UNROLL for (int i = 0; i < AT_ONCE; i++) {
    u32 tap = first + i;
    int y = window.y + tap / TAPS_X * p.rows.dilation;
    int x = window.x + tap % TAPS_X * p.columns.dilation;
    bool inside = tap < TAPS && (u32)y < p.rows.size && (u32)x < p.columns.size;
    bool in_padded =
        tap < TAPS && y < p.rows.size + p.pad_bottom && x < p.columns.size + p.pad_right;
    counted += KIND == AVERAGE_WITH_PADDING ? in_padded : inside;
    u32 pixel = ((u32)window.image * p.rows.size + y) * p.columns.size + x;
    octets[i].fetch(p.x, pixel * p.pitch + channel, inside);
  }
  return counted;
}

DEVICE void weigh_taps(const tn_window_params &p, u32 channel, u32 first,
                       const Octet (&octets)[AT_ONCE], float (&result)[8]) {
  UNROLL for (int n = 0; n < AT_ONCE; n++) {
    if (first + n >= TAPS) break;
    float v[8], weights[8];
    octets[n].read(v);
    load_octet<TN_FLOAT32>(p.weights, (1 + first + n) * p.octets.divisor * TN_OCTET + channel,
                           weights);
    UNROLL for (int i = 0; i < 8; i++) result[i] += v[i] * weights[i];
  }
}

// Unless it is told that few blocks will do, ptxas saves registers by making each load wait its
// turn.
KERNEL(TN_SMALL_BLOCK, KIND != DEPTHWISE && AT_ONCE * OCTET_WORDS <= 36 ? 4 : 2)
window(PARAMS tn_window_params p) {
  allow_next_kernel();
  Split at = divide(small_block_thread(), p.octets);
  u32 pixel = at.quotient, channel = at.remainder * TN_OCTET;
  Window window(pixel, p.rows, p.columns);
  float result[8];
  int counted = 0;
  UNROLL for (int i = 0; i < 8; i++) result[i] = neutral();
  if (KIND == DEPTHWISE) load_octet<TN_FLOAT32>(p.weights, channel, result);
  await_previous_kernel();
  if (pixel >= p.epilogue.rows) return;

  ROLLED for (int batch = 0; batch < BATCHES; batch++) {
    Octet octets[AT_ONCE];
    counted += fetch_taps(p, window, channel, batch * AT_ONCE, octets);
    if (KIND == DEPTHWISE)
      weigh_taps(p, channel, batch * AT_ONCE, octets, result);
    else
      combine(octets, result);
  }
  UNROLL for (int i = 0; i < 8 && KIND >= AVERAGE; i++) result[i] *= 1.0f / counted;
  finish(p.epilogue, pixel, channel, result);
}
