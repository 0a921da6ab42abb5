#include "ops/image/stem.h"

#include "ops/image/window.h"

enum { PREFIX_LENGTH = sizeof "pool_" - 1 };
static const char *const pool_attributes[] = {"pool_auto_pad", "pool_ceil_mode",
                                              "pool_kernel_shape", "pool_pads", "pool_strides"};

bool tn_stem_has_pool(const tn_node *stem) {
  return tn_node_attribute(stem, "pool_kernel_shape") != NULL;
}

bool tn_stem_takes(const tn_window *conv, const tn_window *pool) {
  tn_window none = tn_window_of_one_tap();
  if (!pool) pool = &none;
  for (int i = 0; i < 2; i++)
    if (pool->dilations[i] > 1 ||
        (pool->taps[i] - 1) * conv->strides[i] + tn_window_reach(conv, i) > TN_STEM_REACH)
      return false;
  return conv->groups == 1 && conv->taps[0] * conv->taps[1] <= TN_STEM_TAPS &&
         pool->taps[0] * pool->taps[1] <= TN_STEM_POOL_TAPS;
}

tn_value *tn_emit_stem(tn_rewriter *rw, const tn_node *conv, const tn_node *pool) {
  tn_node like = *conv;
  tn_attribute *attributes = NULL;
  size_t room = (size_t)conv->attribute_count + TN_COUNT(pool_attributes);
  if (!rw->failure) rw->failure = TN_REGION_ALLOC(&rw->graph->region, attributes, room);
  if (rw->failure) return NULL;
  for (int i = 0; i < conv->attribute_count; i++) attributes[i] = conv->attributes[i];
  for (size_t i = 0; pool && i < TN_COUNT(pool_attributes); i++) {
    const tn_attribute *given = tn_node_attribute(pool, pool_attributes[i] + PREFIX_LENGTH);
    if (!given) continue;
    attributes[like.attribute_count] = *given;
    attributes[like.attribute_count++].name = pool_attributes[i];
  }
  like.attributes = attributes;
  tn_value *inputs[] = {tn_node_input(conv, 0), tn_node_input(conv, 1), tn_node_input(conv, 2)};
  tn_value *output = tn_emit_like(rw, &like, &tn_op_stem, inputs, TN_COUNT(inputs));
  if (output) output->producer->op_type = conv->op_type;  // To go with its name, in messages.
  return output;
}

// Runs MaxPool's rule on the convolution's shape.
static tn_status infer_pool(const tn_infer *in, tn_window *out_window) {
  tn_attribute attributes[TN_COUNT(pool_attributes)];
  tn_node node = *in->node;
  node.attributes = attributes;
  node.attribute_count = 0;
  for (size_t i = 0; i < TN_COUNT(pool_attributes); i++) {
    const tn_attribute *given = tn_node_attribute(in->node, pool_attributes[i]);
    if (!given) continue;
    attributes[node.attribute_count] = *given;
    attributes[node.attribute_count++].name += PREFIX_LENGTH;
  }
  tn_infer pool = *in;
  pool.node = &node;
  pool.params = out_window;
  return tn_status_annotate(tn_window_infer(&pool, NULL), "in the MaxPool that follows it");
}

static tn_status stem_infer(tn_infer *in) {
  tn_stem_params *p = in->params;
  TN_TRY(tn_op_conv.infer(in));
  for (int i = 0; i < 2; i++) p->conv_sizes[i] = in->out->dims[2 + i].value;
  p->pool = tn_window_of_one_tap();
  return tn_stem_has_pool(in->node) ? infer_pool(in, &p->pool) : NULL;
}

// It has no `channel_inputs`, since it reads its picture in any format.
const tn_op tn_op_stem = {
    .name = "Stem",
    .is_internal = true,
    .min_inputs = 2,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES
    " group:i pool_auto_pad:s pool_ceil_mode:i pool_kernel_shape:I pool_pads:I pool_strides:I",
    .takes_program = true,
    .convolves = true,
    .infer = stem_infer,
    TN_PARAMS(tn_stem_params),
    TN_PORTABLE(tn_stem_kernel, "image/stem.kernel.h"),
};
