// Descriptions of tensors for Hopper's copy engine, in boxes with swizzled rows of 128 bytes.
#pragma once

#include "backends/cuda/tactics/epilogue.h"

// A box is `box_rows` rows of a view with evenly spaced rows along `axis`. The copy engine rounds
// float32 to TF32 if it `is_multiplied`, as an image always is.
tn_status tn_map_matrix(const tn_view *view, int axis, int box_rows, bool is_multiplied,
                        tn_tensor_map *out_map);

// In float16, as many matrices as there are multiples of 8 at which one could start. That is the
// third axis, so a box of `box_rows` tokens gets zeros beyond a matrix, and never its neighbour.
typedef struct {
  int64_t depth, tokens, token_stride;
} tn_heads;
tn_status tn_map_heads(const tn_view *view, tn_heads heads, int box_rows, tn_tensor_map *out_map);

// Whether the fields of an im2col map can hold its window.
bool tn_map_can_sweep(const tn_product *product);
// A box is one tap of `box_rows` consecutive output pixels.
tn_status tn_map_im2col(const tn_product *product, void *data, int box_rows,
                        tn_tensor_map *out_map);
