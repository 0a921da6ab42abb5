// Matrix products, norms, attention and losses.
#pragma once

// clang-format off
#define TN_NN_OPS(X)                                                                             \
  X(attention_23) X(attention) X(batch_normalization) X(det) X(einsum) X(gemm)                   \
  X(group_normalization) X(hardmax) X(instance_normalization) X(layer_normalization)             \
  X(log_softmax) X(lp_normalization) X(lrn) X(matmul) X(mean_variance_normalization)             \
  X(negative_log_likelihood_loss) X(rms_normalization) X(rotary_embedding) X(softmax)            \
  X(softmax_cross_entropy_loss)                                                                  \
  /* Internal. */                                                                                \
  X(axis_diagonal) X(label_losses) X(label_weights) X(mask_scores) X(row_deviation)              \
  X(softmax_or_zero) X(standardize) X(group_moments) X(triangulate) X(fused_attention)
// clang-format on
