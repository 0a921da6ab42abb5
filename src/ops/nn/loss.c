// NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.
#include "ops/nn/common.h"
#include "ops/nn/loss.kernel.h"

// Gives the labels' shape.
static tn_status check_labels(tn_infer *in) {
  const tn_info *x = tn_infer_input(in, 0), *labels = tn_infer_input(in, 1);
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  bool fits = tn_type_in(labels->type, TN_INDICES) && labels->rank == x->rank - 1;
  in->out->rank = x->rank - 1;
  for (int axis = 0; fits && axis < labels->rank; axis++) {
    in->out->dims[axis] = x->dims[axis + (axis > 0)];
    fits = !tn_dim_differ(labels->dims[axis], in->out->dims[axis]);
  }
  if (!fits)
    return tn_error(TN_INVALID_FORMAT,
                    "labels %s must be int32 or int64, with the shape of input %s less its axis 1",
                    tn_infer_phrase(in, 1).text, tn_infer_phrase(in, 0).text);
  return tn_infer_check_vector(in, 2, x->dims[1], "class");
}

static tn_status label_infer(tn_infer *in) {
  *(tn_label_params *)in->params =
      (tn_label_params){.ignored = tn_node_int(in->node, "ignore_index", 0),
                        .ignores = tn_node_attribute(in->node, "ignore_index") != NULL,
                        .gives_weights = in->node->op == &tn_op_label_weights};
  in->out->type = tn_wide_type(in->out->type);
  return check_labels(in);
}

#define LABELLED \
  .min_inputs = 2, .max_inputs = 3, .types = TN_FLOATS, .attributes = "ignore_index:i reduction:s"
#define PER_LABEL                                                                  \
  LABELLED, .is_internal = true, .infer = label_infer, TN_PARAMS(tn_label_params), \
      TN_PORTABLE(tn_label_kernel, "nn/loss.kernel.h")

const tn_op tn_op_label_losses = {.name = "LabelLosses", PER_LABEL};
const tn_op tn_op_label_weights = {.name = "LabelWeights", PER_LABEL};

static tn_status loss_infer(tn_infer *in) {
  int reduction;
  TN_TRY(
      tn_infer_choice(in, "reduction", (const char *[]){"mean", "sum", "none", NULL}, &reduction));
  TN_TRY(tn_infer_check_type(in, 2));
  return check_labels(in);
}

static tn_value *reduced(tn_rewriter *rw, const char *op_type, tn_value *x) {
  return TN_EMIT_WITH(rw, op_type, TN_ATTRIBUTES(TN_INT("keepdims", 0)), x);
}

static tn_value *emit_loss(tn_rewriter *rw, const tn_node *node, tn_value *log_probabilities) {
  tn_value *inputs[] = {log_probabilities, tn_node_input(node, 1), tn_node_input(node, 2)};
  tn_value *losses = tn_emit_like(rw, node, &tn_op_label_losses, inputs, 3);
  const char *reduction = tn_node_string(node, "reduction", "mean");
  if (strcmp(reduction, "none") == 0) return losses;
  if (strcmp(reduction, "sum") == 0) return reduced(rw, "ReduceSum", losses);
  // A ratio of means, because the sums could overflow where float32 is stored as float16.
  tn_value *loss = reduced(rw, "ReduceMean", losses);
  tn_value *weights = tn_emit_like(rw, node, &tn_op_label_weights, inputs, 3);
  return TN_EMIT(rw, "Div", loss, reduced(rw, "ReduceMean", weights));
}

static tn_status likelihood_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  *results = tn_emit_cast(rw, emit_loss(rw, node, x), x->info.type);
  return NULL;
}

static tn_status cross_entropy_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  tn_value *log_probabilities =
      TN_EMIT_WITH(rw, "LogSoftmax", TN_ATTRIBUTES(TN_INT("axis", 1)), tn_emit_wide(rw, x));
  results[0] = tn_emit_cast(rw, emit_loss(rw, node, log_probabilities), x->info.type);
  results[1] = tn_emit_cast(rw, log_probabilities, x->info.type);
  return NULL;
}

const tn_op tn_op_negative_log_likelihood_loss = {
    .name = "NegativeLogLikelihoodLoss",
    .since = 12,
    .infer = loss_infer,
    .expand = likelihood_expand,
    LABELLED,
};

const tn_op tn_op_softmax_cross_entropy_loss = {
    .name = "SoftmaxCrossEntropyLoss",
    .since = 12,
    .max_outputs = 2,
    .infer = loss_infer,
    .expand = cross_entropy_expand,
    LABELLED,
};
