// Operators on pictures and boxes.
#pragma once

// clang-format off
#define TN_IMAGE_OPS(X) \
  X(affine_conv) X(gated_conv) X(rectified_conv) X(shortcut_conv) \
  X(affine_grid) X(average_pool) X(conv) X(conv_transpose) X(deform_conv) X(deformed_patches) \
  X(efficient_nms) X(global_average_pool) X(global_lp_pool) X(global_max_pool) X(grid_sample) \
  X(lp_pool) X(max_pool) X(max_pool_indices) X(max_roi_pool) X(max_unpool) \
  X(non_max_suppression) X(resize_10) X(resize) X(resize_filter) X(roi_align_10) X(roi_align) \
  X(expanded_depthwise) X(squeeze_excite) X(stem) X(upsample)
// clang-format on
