// Operators that choose between two values by an element's position: Trilu, EyeLike and OneHot.
#include "ops/emit.h"
#include "ops/tensor/mask.kernel.h"
#include "ops/tensor/rules.h"

static tn_status trilu_infer(tn_infer *in) {
  tn_trilu_params *p = in->params;
  p->is_upper = tn_node_int(in->node, "upper", 1);
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  return tn_infer_check_single(in, 1, TN_INDICES);
}

const tn_op tn_op_trilu = {
    .name = "Trilu",
    .since = 14,
    .min_inputs = 1,
    .max_inputs = 2,
    .types = TN_ANY_TYPE,
    .attributes = "upper:i",
    .takes_program = true,
    .infer = trilu_infer,
    TN_PARAMS(tn_trilu_params),
    TN_PORTABLE(tn_trilu_kernel, "tensor/mask.kernel.h"),
};

static tn_status eye_like_infer(tn_infer *in) {
  in->out->type = (tn_type)tn_clamp(tn_node_int(in->node, "dtype", in->out->type), 0, INT32_MAX);
  TN_TRY(tn_type_check(in->out->type));
  return tn_infer_check_rank(in, 0, 2, 2);
}

// A diagonal is what its upper and its lower triangle share.
static tn_status eye_like_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *one = tn_emit_scalar_like(rw, tn_node_output(node), 1);
  tn_value *ones = TN_EMIT(rw, "Expand", one, TN_EMIT(rw, "Shape", tn_node_input(node, 0)));
  tn_value *k = TN_EMIT_INTS(rw, tn_node_int(node, "k", 0));
  tn_value *upper = TN_EMIT(rw, "Trilu", ones, k);
  *results = TN_EMIT_WITH(rw, "Trilu", TN_ATTRIBUTES(TN_INT("upper", 0)), upper, k);
  return NULL;
}

const tn_op tn_op_eye_like = {
    .name = "EyeLike",
    .since = 9,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_ANY_TYPE,
    .attributes = "dtype:i k:i",
    .infer = eye_like_infer,
    .expand = eye_like_expand,
};

static tn_dim one_hot_depth(tn_infer *in) {
  const tn_info *depth = tn_infer_input(in, 1);
  if (depth->constant && tn_is_real(depth->type))
    return tn_dim_of(tn_truncate(TN_INT64, tn_get_real(depth->type, depth->constant->data, 0)));
  return tn_long_list_item(in, &(tn_long_list){.input = depth}, 0);
}

static tn_status one_hot_infer(tn_infer *in) {
  const tn_info *indices = tn_infer_input(in, 0), *values = tn_infer_input(in, 2);
  tn_one_hot_params *p = in->params;
  p->counts_from_end = in->node->opset >= 11;
  TN_TRY(tn_infer_check_rank(in, 0, 0, TN_MAX_RANK - 1));
  TN_TRY(tn_infer_axis(tn_node_int(in->node, "axis", -1), indices->rank + 1, &p->axis));
  TN_TRY(tn_infer_check_single(in, 1, TN_ANY_TYPE));
  if (values->rank != 1 || tn_dim_differ(values->dims[0], tn_dim_of(2)))
    return tn_error(TN_INVALID_FORMAT, "values %s must have the shape [2]",
                    tn_infer_phrase(in, 2).text);
  in->out->type = values->type;
  in->out->rank++;
  in->out->dims[p->axis] = one_hot_depth(in);
  for (int axis = p->axis; axis < indices->rank; axis++)
    in->out->dims[axis + 1] = indices->dims[axis];
  return NULL;
}

const tn_op tn_op_one_hot = {
    .name = "OneHot",
    .since = 9,
    .min_inputs = 3,
    .max_inputs = 3,
    .types = TN_NUMBERS,
    .attributes = "axis:i",
    .shape_inputs = 1 << 1,
    .takes_program = true,
    .infer = one_hot_infer,
    TN_PARAMS(tn_one_hot_params),
    TN_PORTABLE(tn_one_hot_kernel, "tensor/mask.kernel.h"),
};
