// Recognises layers that a merged operator can hold. Each function works back from a layer's
// result, and gives its input: NULL if there is no such layer, or if any of it is kept in float32.
#pragma once

#include "ops/image/activation.h"
#include "passes/merge/rules.h"

// Nothing else reads the input, or what lies between it and the result.
tn_value *tn_match_activation(const tn_value *result, tn_activation *out_activation);

// A MatMul of matrices and an Add, or a Conv that treats each pixel alone, with constants.
typedef struct {
  const tn_node *product;
  tn_value *weights, *biases;  // The biases may be NULL.
  int64_t inputs, outputs;
} tn_dense_layer;

tn_value *tn_match_dense_layer(const tn_value *result, tn_dense_layer *out_layer);

// Gives `biases` or, if that is NULL, `count` zeros of the type of `weights`.
tn_value *tn_emit_biases(tn_rewriter *rw, tn_value *biases, const tn_value *weights, int64_t count);
