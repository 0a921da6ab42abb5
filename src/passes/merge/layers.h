// Recognises layers that a merged operator can hold. Each `match` works back from a layer's
// result, and gives its input: NULL if there is no such layer, or if any of it is kept in float32.
#pragma once

#include "ops/image/activation.h"
#include "passes/merge/rules.h"

// The producer of `value`, if only `reader` needs it, and it is an `op` or that is NULL.
tn_node *tn_private_producer(const tn_value *value, const tn_op *op, const tn_node *reader);

// The one element of a constant that gives no result beside `beside` its rank, or else NaN.
double tn_single_number(const tn_value *value, const tn_value *beside);
// The x of x * number or x / number, for a positive number.
tn_value *tn_match_factor(const tn_node *node, double *out_factor);
// Whether it is a Cast between float32 and float16.
bool tn_node_converts_reals(const tn_node *node);
// Whether it is a slice whose bounds are constants.
bool tn_node_is_slice(const tn_node *node);
// Whether products of this type of the graph's run on tensor cores.
bool tn_multiplies_on_tensor_cores(const tn_abilities *abilities, tn_type type);

bool tn_conv_has_one_tap(const tn_node *conv);   // And no padding.
bool tn_conv_is_pointwise(const tn_node *conv);  // Also one group, and no strides.

// Nothing else reads the input, or what lies between it and the result.
tn_value *tn_match_activation(const tn_value *result, tn_activation *out_activation);

// A MatMul by a matrix and an Add, or a Conv that treats each pixel alone, with constants.
typedef struct {
  const tn_node *product;
  tn_value *weights, *biases;  // The biases may be NULL.
  int64_t inputs, outputs;
} tn_dense_layer;

tn_value *tn_match_dense_layer(const tn_value *result, tn_dense_layer *out_layer);

// Gives `biases` or, if that is NULL, `count` zeros of the type of `weights`.
tn_value *tn_emit_biases(tn_rewriter *rw, tn_value *biases, const tn_value *weights, int64_t count);
// An `op` with the attributes of `conv`, and one more.
tn_value *tn_emit_over_conv(tn_rewriter *rw, const tn_node *conv, const tn_op *op,
                            tn_attribute extra, tn_value *const *inputs, int count);
