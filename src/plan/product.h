// Convolutions and matrix products, as the one problem that tuned kernels solve:
//
//   out[pixel, output] = rest(bias[output] + residual[pixel, output]
//                             + sum over taps and channels of x[pixel at tap, channel] * weight)
//
// A merged convolution has a prologue, or adds a shortcut to the sum.
// A matrix product is an image one pixel high under a 1x1 filter. The schedule has already made the
// channels of `x` innermost.
#pragma once

#include "ops/image/window.kernel.h"
#include "plan/tactic.h"

enum { TN_FAST_TYPES = 1 << TN_FLOAT32 | 1 << TN_FLOAT16 };

// One spatial axis.
typedef struct {
  int64_t size, out_size;
  int64_t taps, stride, dilation, pad_before, pad_after;
} tn_sweep;

// What happens to `x` before the sum.
typedef enum {
  TN_NO_PROLOGUE = 0,
  TN_GATES,      // It is multiplied by a factor for each image and channel.
  TN_RECTIFIES,  // The positive part of x * scale + shift.
  TN_SHIFTS,     // x * scale + shift, which the weights and the biases can take over.
} tn_prologue;

typedef struct {
  // Known from the site.
  tn_type type;              // In which `x` is stored.
  int order[TN_MAX_RANK];    // The output's axes, with its channels last.
  const tn_tensor *weights;  // NULL if they must be packed at each run, from the second input.
  const tn_tensor *biases[2];
  int residual;  // An operand, or -1.
  tn_program rest;
  int64_t groups;
  // In one group. Known from the site only if there are `weights`.
  int64_t channels, outputs;
  tn_sweep y, x;  // Their taps, strides and dilations are known from the site.
  tn_prologue prologue;
  const tn_tensor *scales, *shifts;  // Of the channels of `x`, for the last two prologues.
  const tn_tensor *shortcut;         // Its weights.
  int64_t shortcut_channels;

  // Known from the call.
  int64_t images, pixels;  // Of the output, in all.
  int64_t pitch;           // From one pixel of `x` to the next, in elements.
  int64_t batches;         // Each has its own weights, and an equal share of the pixels.
} tn_product;

// False unless the site is a product in one or two dimensions, of float32 or float16.
bool tn_product_of_site(const tn_site *site, tn_product *out_product);
// Moves an addend from `rest` to `residual`, if it has this type and lies like the channels of `x`.
void tn_product_take_residual(const tn_site *site, tn_type type, tn_product *product);
// Fills in what the call knows. False if the batch axes broadcast `x`.
bool tn_product_measure(const tn_call *call, tn_product *product);

// Copies the weights from all channels of one tap to one output, which counts across the groups.
// They include the scales of TN_SHIFTS.
void tn_product_weights(const tn_product *product, int64_t output, int64_t tap,
                        int64_t first_channel, int64_t count, float *out_weights);
float tn_product_bias(const tn_product *product, int64_t output);
// What the shifts add to an output through one tap, where that lies in the image.
float tn_product_shift(const tn_product *product, int64_t output, int64_t tap);

// The shortcut as a product of its own, which has no channels if there is none. `call` is NULL, or
// has measured `product`.
tn_product tn_product_shortcut(const tn_product *product, const tn_call *call);

// The most images that so many consecutive pixels of the output touch.
static inline int64_t tn_product_images_in(const tn_product *product, int64_t pixels) {
  return tn_min(tn_ceil_div(pixels - 1, product->pixels / product->images) + 1, product->images);
}

static inline int64_t tn_product_taps(const tn_product *product) {
  return product->y.taps * product->x.taps;
}

static inline bool tn_product_is_depthwise(const tn_product *product) {
  return product->groups > 1 && product->channels == 1 && product->outputs == 1;
}

// Whether output pixel n reads input pixel n alone.
bool tn_product_is_pointwise(const tn_product *product);

// The second input of a matrix product, with the output's batch axes.
tn_view tn_product_right_operand(const tn_call *call);

// The two axes of a window over an image of rank 3 or 4.
void tn_sweeps_of_call(const tn_call *call, tn_sweep *out_y, tn_sweep *out_x);

// Whether a value has the output's shape, and its rows along `order` are as the back end likes
// them.
bool tn_site_has_rows(const tn_site *site, const tn_value *value, const int *order);
