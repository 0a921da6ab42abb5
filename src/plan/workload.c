#include "plan/workload.h"

#include "ops/image/conv_merged.kernel.h"
#include "ops/image/excite.kernel.h"
#include "ops/image/expansion.kernel.h"
#include "ops/image/stem.kernel.h"
#include "ops/nn/fused_attention.h"

static double count_of(const tn_view *view) { return (double)tn_view_count(view); }

// In all the images.
static double pixels_of(const tn_view *view) {
  return view->dims[1] ? count_of(view) / (double)view->dims[1] : 0;
}

static double terms_of(const tn_call *call) {
  const tn_view *in = call->args.in, *out = &call->args.out;
  if (call->op == &tn_op_matmul) return count_of(out) * (double)in->dims[in->rank - 1];
  if (call->op == &tn_op_fused_attention) {
    const tn_attention_params *p = call->params;
    return count_of(out) / (double)p->value_depth *
           (double)(tn_attention_keys(&call->args, p) * (p->depth + p->value_depth));
  }
  if (call->op == &tn_op_stem) {
    const int64_t *sizes = ((const tn_stem_params *)call->params)->conv_sizes;
    return (double)(out->dims[0] * sizes[0] * sizes[1]) * count_of(&in[1]);
  }
  if (call->op == &tn_op_squeeze_excite)
    return (double)out->dims[0] *
           (count_of(&in[TN_SQUEEZE_LAYER]) + count_of(&in[TN_EXCITE_LAYER]));
  if (!call->op->convolves) return 0;
  double terms = pixels_of(out) * count_of(&in[1]);
  if (call->op == &tn_op_shortcut_conv)
    terms += pixels_of(out) * count_of(&in[TN_SHORTCUT_WEIGHTS]);
  if (call->op == &tn_op_expanded_depthwise)
    terms += pixels_of(in) * count_of(&in[TN_EXPANSION_WEIGHTS]);
  return terms;
}

// An axis that is broadcast counts once.
static double distinct_elements(const tn_view *view) {
  double count = 1;
  for (int axis = 0; axis < view->rank; axis++)
    if (view->strides[axis] || !view->dims[axis]) count *= (double)view->dims[axis];
  return count;
}

static double size_of(const tn_view *view) { return (double)tn_type_size((tn_type)view->type); }

tn_workload tn_job_workload(tn_job *job) {
  const tn_node *node = job->site.node;
  tn_call *call = &job->call;
  const tn_view *out = &call->args.out;
  // These read only what they give, however large their source.
  bool picks = strncmp(node->op->name, "Gather", 6) == 0 || strcmp(node->op->name, "Slice") == 0;
  tn_workload work = {2 * terms_of(call), count_of(out) * size_of(out)};
  for (int i = 0; i < node->input_count; i++) {
    if (!tn_node_reads(node, i)) continue;
    const tn_view *view = tn_call_input(call, i);
    double count = picks ? fmin(distinct_elements(view), count_of(out)) : distinct_elements(view);
    // Packed weights are in the type of what they multiply.
    bool is_packed = job->packed && i && node->inputs[i].value->info.constant;
    work.bytes += count * size_of(is_packed ? call->args.in : view);
  }
  return work;
}
