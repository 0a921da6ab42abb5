// Operators that make, measure, pick or move elements.
#pragma once

// clang-format off
#define TN_TENSOR_OPS(X) \
  X(center_crop_pad) X(col2im) X(compress) X(concat) X(constant) X(constant_of_shape) \
  X(depth_to_space) X(dropout) X(dropout_guard) X(expand) X(eye_like) X(flatten) X(gather) \
  X(gather_elements) X(gather_nd) X(non_zero) X(one_hot) X(pad_2) X(pad) X(range) X(reshape) \
  X(reverse_sequence) X(scatter) X(scatter_elements) X(scatter_nd) X(shape) X(size) X(slice_1) \
  X(slice) X(space_to_depth) X(split) X(split_part) X(squeeze) X(tensor_scatter) \
  X(tf_idf_vectorizer) X(tile) X(transpose) X(trilu) X(unique) X(unsqueeze) \
  X(pixel_shuffle)
// clang-format on
