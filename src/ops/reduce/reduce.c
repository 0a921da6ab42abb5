// The Reduce operators, ArgMax and ArgMin: one output element for each row.
#include "ops/emit.h"
#include "ops/reduce/reduce.kernel.h"
#include "ops/reduce/row.h"

static void collapse_axes(tn_infer *in) {
  const tn_reduce_params *p = in->params;
  const tn_info *x = tn_infer_input(in, 0);
  in->out->rank = 0;
  for (int axis = 0; axis < x->rank; axis++) {
    bool is_reduced = p->axes >> axis & 1;
    if (!is_reduced || p->keeps_axes)
      in->out->dims[in->out->rank++] = is_reduced ? tn_dim_of(1) : x->dims[axis];
  }
}

// Exporters count a tensor's elements by reducing its shape.
static tn_status reduce_carry(tn_infer *in, tn_reduction kind) {
  static tn_dim (*const combine[TN_REDUCTION_COUNT])(tn_algebra *, tn_dim, tn_dim) = {
      [TN_REDUCE_SUM] = tn_dim_add,
      [TN_REDUCE_PRODUCT] = tn_dim_mul,
      [TN_REDUCE_MAX] = tn_dim_max,
      [TN_REDUCE_MIN] = tn_dim_min,
  };
  tn_ints sizes;
  if (!combine[kind] || in->out->type != TN_INT64 || tn_info_count(in->out) != 1 ||
      !tn_info_elements(tn_infer_input(in, 0), &sizes) || !sizes.count)
    return NULL;
  for (int i = 1; i < sizes.count; i++)
    sizes.items[0] = combine[kind](in->algebra, sizes.items[0], sizes.items[i]);
  sizes.count = 1;
  // Only a size may not overflow, and nothing says yet that this is one.
  bool wrapped = in->algebra->overflowed;
  in->algebra->overflowed = false;
  return wrapped ? NULL : tn_infer_carry(in, &sizes);
}

static tn_status reduce_infer(tn_infer *in, tn_reduction kind) {
  tn_reduce_params *p = in->params;
  *p = (tn_reduce_params){.kind = kind, .keeps_axes = tn_node_int(in->node, "keepdims", 1) != 0};
  const tn_info *listed = tn_infer_input(in, 1);
  int rank = in->out->rank;
  if (listed && tn_info_count(listed) < 0 && p->keeps_axes) {
    tn_infer_unknown(in, rank);
    return NULL;
  }
  tn_ints axes;
  TN_TRY(tn_infer_axes(in, "axes", 1, rank, &axes));
  if (!tn_ints_are_known(&axes)) {
    tn_infer_unknown(in, p->keeps_axes ? rank : rank - axes.count);
    return NULL;
  }
  bool takes_all = !axes.count && !tn_node_int(in->node, "noop_with_empty_axes", 0);
  p->axes = takes_all ? tn_axes_between(0, rank) : tn_axes_of(&axes);
  collapse_axes(in);
  return reduce_carry(in, kind);
}

// A root or a logarithm of integers is taken in float64, and truncated.
static tn_status expand_integers(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  if (tn_is_real(x->info.type)) return NULL;
  tn_value *inputs[] = {tn_emit_cast(rw, x, TN_FLOAT64), tn_node_input(node, 1)};
  *results = tn_emit_cast(rw, tn_emit_like(rw, node, NULL, inputs, 2), x->info.type);
  return NULL;
}

static tn_status arg_infer(tn_infer *in, tn_reduction kind) {
  int axis;
  TN_TRY(tn_infer_own_axis(in, 0, &axis));
  *(tn_reduce_params *)in->params =
      (tn_reduce_params){.kind = kind,
                         .axes = 1u << axis,
                         .keeps_axes = tn_node_int(in->node, "keepdims", 1) != 0,
                         .picks_last = tn_node_int(in->node, "select_last_index", 0) != 0};
  in->out->type = TN_INT64;
  collapse_axes(in);
  if (tn_dim_is(tn_infer_input(in, 0)->dims[axis], 0) && tn_info_count(in->out) > 0)
    return tn_error(TN_INVALID_FORMAT, "axis %d of input %s is empty, so it has no %s element",
                    axis, tn_infer_phrase(in, 0).text,
                    kind == TN_REDUCE_MAX ? "largest" : "smallest");
  return NULL;
}

#define OP(id, onnx_name, rule, reduction, kernel, ...)                     \
  static tn_status id##_infer(tn_infer *in) { return rule(in, reduction); } \
  const tn_op tn_op_##id = {.name = (onnx_name),                            \
                            .min_inputs = 1,                                \
                            .takes_program = true,                          \
                            .infer = id##_infer,                            \
                            TN_PARAMS(tn_reduce_params),                    \
                            TN_PORTABLE(kernel, "reduce/reduce.kernel.h"),  \
                            __VA_ARGS__};

// The axes were an attribute until opset 18, or 13 for ReduceSum, and are an input since.
#define REDUCE(id, onnx_name, reduction, kernel, ...)                                         \
  OP(id, onnx_name, reduce_infer, reduction, kernel, .max_inputs = 2, .shape_inputs = 1 << 1, \
     .attributes = "axes:I keepdims:i noop_with_empty_axes:i", __VA_ARGS__)
#define TOTAL(id, onnx_name, reduction, expansion)                              \
  REDUCE(id, onnx_name, reduction, tn_reduce_total_kernel, .types = TN_NUMBERS, \
         .expand = (expansion))
#define ARG(id, onnx_name, reduction)                                             \
  OP(id, onnx_name, arg_infer, reduction, tn_arg_extreme_kernel, .max_inputs = 1, \
     .types = TN_NUMBERS, .attributes = "axis:i keepdims:i select_last_index:i")

TOTAL(reduce_sum, "ReduceSum", TN_REDUCE_SUM, NULL)
TOTAL(reduce_mean, "ReduceMean", TN_REDUCE_MEAN, NULL)
TOTAL(reduce_prod, "ReduceProd", TN_REDUCE_PRODUCT, NULL)
TOTAL(reduce_l1, "ReduceL1", TN_REDUCE_L1, NULL)
TOTAL(reduce_sum_square, "ReduceSumSquare", TN_REDUCE_SUM_SQUARE, NULL)
TOTAL(reduce_l2, "ReduceL2", TN_REDUCE_L2, expand_integers)
TOTAL(reduce_log_sum, "ReduceLogSum", TN_REDUCE_LOG_SUM, expand_integers)
REDUCE(reduce_log_sum_exp, "ReduceLogSumExp", TN_REDUCE_LOG_SUM_EXP, tn_reduce_log_sum_exp_kernel,
       .types = TN_NUMBERS, .expand = expand_integers)
REDUCE(reduce_max, "ReduceMax", TN_REDUCE_MAX, tn_reduce_extreme_kernel, .types = TN_ANY_TYPE)
REDUCE(reduce_min, "ReduceMin", TN_REDUCE_MIN, tn_reduce_extreme_kernel, .types = TN_ANY_TYPE)
ARG(arg_max, "ArgMax", TN_REDUCE_MAX)
ARG(arg_min, "ArgMin", TN_REDUCE_MIN)
