// A vision transformer's first convolution has large windows that lie side by side. With each
// window's pixels moved into one row, it has one tap, and no channels of padding.
#include "ops/image/window.h"
#include "ops/infer.h"
#include "passes/merge/layers.h"
#include "passes/merge/sizes.h"

static bool cuts_patches(const tn_node *conv) {
  enum { MOST_CHANNELS = 4, NARROWEST = 8 };
  const tn_info *x = &tn_node_input(conv, 0)->info;
  const tn_window *w = conv->params;
  for (int i = 0; i < 2 && x->rank == 4; i++)
    if (w->taps[i] != w->strides[i] || w->dilations[i] != 1 || w->pads_before[i] ||
        w->pads_after[i] || !tn_dim_known(x->dims[2 + i]) || x->dims[2 + i].value % w->taps[i])
      return false;
  return x->rank == 4 && !x->constant && w->groups == 1 && w->taps[1] >= NARROWEST &&
         tn_dim_known(x->dims[1]) && x->dims[1].value <= MOST_CHANNELS;
}

tn_status tn_merge_patches(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_conv || node->keeps || !cuts_patches(node)) return NULL;
  tn_value *x = tn_node_input(node, 0);
  const tn_tensor *weights = tn_node_input(node, 1)->info.constant;
  const tn_dim *out = tn_node_output(node)->info.dims;
  if (!weights || !weights->bytes) return NULL;
  const int64_t *filter = weights->shape.dims, depth = filter[1] * filter[2] * filter[3];
  tn_info cut = TN_INFO(0, out[0], tn_dim_of(filter[1]), out[2], tn_dim_of(filter[2]), out[3],
                        tn_dim_of(filter[3]));
  tn_value *patches =
      tn_emit_transpose(rw, tn_emit_reshaped(rw, x, &cut), (const int64_t[]){0, 2, 4, 1, 3, 5});
  patches = tn_emit_reshaped(rw, patches, &TN_INFO(0, out[0], out[2], out[3], tn_dim_of(depth)));
  tn_tensor flat = tn_tensor_share(weights);
  flat.shape = (tn_shape){4, {filter[0], depth, 1, 1}};
  tn_rewriter_replace(
      rw, TN_EMIT(rw, "Conv", tn_emit_transpose(rw, patches, (const int64_t[]){0, 3, 1, 2}),
                  tn_rewriter_constant(rw, flat), tn_node_input(node, 2)));
  return NULL;
}
