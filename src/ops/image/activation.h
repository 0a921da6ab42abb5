// A tn_activation as an attribute of an internal operator.
#pragma once

#include "ops/image/activation.kernel.h"
#include "ops/op.h"

// For TN_ATTRIBUTES.
// clang-format off
#define TN_ACTIVATION(name, f)                                                         \
  {name, TN_ATTRIBUTE_FLOATS, 6,                                                       \
   .floats = (const float[]){(float)(f).is_sigmoid, (float)(f).is_factor, (f).scale,   \
                             (f).shift, (f).low, (f).high}}
// clang-format on

static inline tn_activation tn_node_activation(const tn_node *node, const char *name) {
  const float *numbers = tn_node_attribute(node, name)->floats;
  return (tn_activation){numbers[0] != 0, numbers[1] != 0, numbers[2],
                         numbers[3],      numbers[4],      numbers[5]};
}
