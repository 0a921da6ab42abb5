// Dropout, which outside training drops nothing.
#include "ops/emit.h"
#include "ops/tensor/reshape.kernel.h"
#include "ops/tensor/rules.h"

enum { RATIO = 1, TRAINING = 2 };

static bool is_zero(const tn_info *scalar) {
  return scalar && scalar->constant && tn_get_real(scalar->type, scalar->constant->data, 0) == 0;
}

static tn_status dropout_infer(tn_infer *in) {
  const tn_info *ratio = tn_infer_input(in, RATIO), *training = tn_infer_input(in, TRAINING);
  if (!training) return NULL;
  TN_TRY(tn_infer_check_single(in, RATIO, TN_ANY_TYPE));
  TN_TRY(tn_infer_check_single(in, TRAINING, TN_ANY_TYPE));
  bool is_known = training->constant && (!ratio || ratio->constant);
  if (!is_known || is_zero(training) || is_zero(ratio)) return NULL;
  return tn_error(TN_UNSUPPORTED, "training mode is not supported; export the model in eval mode");
}

// A view of its input, whose shape rule gets to see a mode that is known only in a run.
const tn_op tn_op_dropout_guard = {
    .name = "NotTraining",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 3,
    .types = TN_FLOATS,
    .shape_inputs = 1 << RATIO | 1 << TRAINING,
    .kind = TN_OP_RESHAPES,
    .infer = dropout_infer,
    TN_PORTABLE(tn_reshape_kernel, "tensor/reshape.kernel.h"),
};

static tn_status dropout_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0), *ratio = tn_node_input(node, RATIO);
  tn_value *training = tn_node_input(node, TRAINING);
  bool is_off = !training || is_zero(&training->info) || (ratio && is_zero(&ratio->info));
  results[0] = is_off ? TN_EMIT(rw, "Identity", x)
                      : TN_EMIT(rw, tn_op_dropout_guard.name, x, ratio, training);
  if (node->output_count == 1) return NULL;
  tn_value *kept = tn_emit_scalar(rw, node->opset < 10 ? x->info.type : TN_BOOL, 1);
  results[1] = TN_EMIT(rw, "Expand", kept, TN_EMIT(rw, "Shape", results[0]));
  return NULL;
}

const tn_op tn_op_dropout = {
    .name = "Dropout",
    .min_inputs = 1,
    .max_inputs = 3,
    .max_outputs = 2,
    .types = TN_FLOATS,
    .attributes = "ratio:f seed:i",
    .infer = dropout_infer,
    .expand = dropout_expand,
};
