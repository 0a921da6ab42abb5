// Makes one matrix product of those that give attention its queries, keys and values from the same
// tokens. Each becomes a slice of the joint result's rows, which is a view.
#include "passes/merge/layers.h"

enum { MOST_LAYERS = 16, MOST_READERS = 64, ALIGNMENT = 8 };

typedef struct {
  tn_dense_layer layer;
  tn_value *result;
} projection;

static bool feeds_only_attention(const tn_value *value) {
  TN_EACH_USE(use, value) {
    if (use->node->op != &tn_op_fused_attention && use->node->op->kind != TN_OP_MEASURES)
      return false;
  }
  return value->uses && !value->is_output;
}

static bool read_projection(const tn_node *product, const tn_value *x, projection *out) {
  if (product->op != &tn_op_matmul) return false;
  const tn_node *next = tn_value_sole_user(tn_node_output(product));
  out->result = tn_node_output(next && next->op == &tn_op_add ? next : product);
  return tn_match_dense_layer(out->result, &out->layer) == x && out->layer.product == product &&
         out->layer.outputs % ALIGNMENT == 0 && feeds_only_attention(out->result);
}

// Side by side. A missing part is zeros. This is many times faster than folding a Concat.
static tn_value *emit_joined(tn_rewriter *rw, const projection *parts, int count, bool of_biases) {
  const tn_dense_layer *first = &parts->layer;
  int64_t rows = of_biases ? 1 : first->inputs, width = 0;
  for (int i = 0; i < count; i++) width += parts[i].layer.outputs;
  tn_shape shape = of_biases ? (tn_shape){1, {width}} : (tn_shape){2, {rows, width}};
  tn_tensor joint = {0};
  if (!rw->failure) rw->failure = tn_tensor_create(first->weights->info.type, &shape, &joint);
  char *to = joint.data;
  for (int64_t n = 0; n < rows * count && !rw->failure; n++) {
    const tn_dense_layer *layer = &parts[n % count].layer;
    const tn_value *part = of_biases ? layer->biases : layer->weights;
    size_t bytes = (size_t)layer->outputs * tn_type_size(joint.type);
    if (part) memcpy(to, (char *)part->info.constant->data + (size_t)(n / count) * bytes, bytes);
    to += bytes;
  }
  return tn_rewriter_constant(rw, joint);
}

tn_status tn_merge_projections(tn_rewriter *rw, tn_node *node) {
  projection parts[MOST_LAYERS];
  tn_value *x = tn_node_input(node, 0);
  if (!read_projection(node, x, parts)) return NULL;
  int count = 1, readers = 0;
  TN_EACH_USE(use, x) {
    if (++readers > MOST_READERS) return NULL;
    count +=
        count < MOST_LAYERS && use->node != node && read_projection(use->node, x, &parts[count]);
  }
  if (count == 1) return NULL;

  tn_value *joint = TN_EMIT(rw, "MatMul", x, emit_joined(rw, parts, count, false));
  joint = TN_EMIT(rw, "Add", joint, emit_joined(rw, parts, count, true));
  tn_value *slices[MOST_LAYERS];
  for (int64_t i = 0, start = 0; i < count; start += parts[i++].layer.outputs)
    slices[i] = TN_EMIT(rw, "Slice", joint, TN_EMIT_INTS(rw, start),
                        TN_EMIT_INTS(rw, start + parts[i].layer.outputs), TN_EMIT_INTS(rw, -1));
  for (int i = 0; i < count; i++) tn_rewriter_redirect(rw, parts[i].result, slices[i]);
  return NULL;
}
