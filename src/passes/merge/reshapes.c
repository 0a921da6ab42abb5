// Simplifies the reshapes round matrix products, which would hide their shapes and epilogues.
#include "ops/infer.h"
#include "passes/merge/layers.h"
#include "passes/merge/sizes.h"

// A chain of reshapes that ends with a shape that it has had before.
tn_status tn_merge_idle_reshapes(tn_rewriter *rw, tn_node *node) {
  enum { LONGEST_CHAIN = 8 };
  const tn_value *output = tn_node_output(node);
  const tn_node *link = output->is_output ? NULL : node;
  for (int i = 0; i < LONGEST_CHAIN && link && link->op->kind == TN_OP_RESHAPES; i++) {
    tn_value *input = tn_node_input(link, 0);
    if (tn_info_same_shape(&input->info, &output->info)) {
      tn_rewriter_replace(rw, input);
      break;
    }
    link = input->producer;
  }
  return NULL;
}

// A size that is computed to be 0 makes ONNX copy another axis's instead, which no exporter means.
// The mere chance of that would leave nothing known of the shapes round attention.
tn_status tn_merge_literal_sizes(tn_rewriter *rw, tn_node *node) {
  tn_ints asked;
  if (node->op != &tn_op_reshape || tn_node_int(node, "allowzero", 0) ||
      !tn_info_elements(&tn_node_input(node, 1)->info, &asked))
    return NULL;
  bool gains = false;
  for (int axis = 0; axis < asked.count; axis++) {
    tn_dim size = asked.items[axis];
    if (tn_dim_is(size, 0)) return NULL;
    gains |= !tn_dim_known(size) && !tn_dim_same(size, tn_node_output(node)->info.dims[axis]);
  }
  if (gains)
    tn_rewriter_replace(rw, tn_emit_in_shape(rw, tn_node_input(node, 0), tn_node_input(node, 1)));
  return NULL;
}

// reshape(x w + b) -> reshape(x) w + b, where Gemm has made an exporter flatten a batch of tokens.
tn_status tn_merge_flattened_layer(tn_rewriter *rw, tn_node *node) {
  tn_info shape = tn_node_output(node)->info;
  tn_dense_layer layer;
  if (node->op != &tn_op_reshape || shape.rank < 3 || shape.rank > 4 ||
      tn_value_sole_user(tn_node_input(node, 0)) != node)
    return NULL;
  tn_value *x = tn_match_dense_layer(tn_node_input(node, 0), &layer);
  if (!x || x->info.rank != 2 || !tn_dim_is(shape.dims[shape.rank - 1], layer.outputs)) return NULL;
  shape.dims[shape.rank - 1] = tn_dim_of(layer.inputs);
  if (!tn_can_emit_shape(rw, &shape, NULL)) return NULL;
  tn_value *y = tn_emit_like(rw, layer.product, NULL,
                             (tn_value *[]){tn_emit_reshaped(rw, x, &shape), layer.weights}, 2);
  tn_rewriter_replace(rw, layer.biases ? TN_EMIT(rw, "Add", y, layer.biases) : y);
  return NULL;
}

// A vector becomes a matrix of one row or one column, which the tuned kernels take.
tn_status tn_merge_vector_product(tn_rewriter *rw, tn_node *node) {
  if (node->op != &tn_op_matmul) return NULL;
  tn_value *a = tn_node_input(node, 0), *b = tn_node_input(node, 1);
  bool is_row = a->info.rank == 1, is_column = b->info.rank == 1;
  if (is_row == is_column || !tn_is_real(a->info.type)) return NULL;
  tn_value *axis = TN_EMIT_INTS(rw, is_row ? -2 : -1);
  tn_value *matrix = TN_EMIT(rw, "Unsqueeze", is_row ? a : b, axis);
  tn_value *product = TN_EMIT(rw, "MatMul", is_row ? matrix : a, is_row ? b : matrix);
  tn_rewriter_replace(rw, TN_EMIT(rw, "Squeeze", product, TN_EMIT_INTS(rw, is_row ? -2 : -1)));
  return NULL;
}
