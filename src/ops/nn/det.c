// Det: the product of the diagonal of a triangular matrix with the same determinant.
#include "ops/nn/common.h"
#include "ops/nn/det.kernel.h"

static tn_status triangulate_infer(tn_infer *in) {
  int rank = in->out->rank;
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  if (tn_dim_differ(in->out->dims[rank - 2], in->out->dims[rank - 1]))
    return tn_error(TN_INVALID_FORMAT, "the matrices in input %s are not square",
                    tn_infer_phrase(in, 0).text);
  *(tn_axes *)in->params = tn_axes_between(rank - 2, rank);
  in->out->type = TN_FLOAT64;
  return NULL;
}

const tn_op tn_op_triangulate = {
    .name = "Triangulate",
    .is_internal = true,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .infer = triangulate_infer,
    .rows = tn_whole_rows,
    TN_PARAMS(tn_axes),
    TN_PORTABLE(tn_triangulate_kernel, "nn/det.kernel.h"),
};

static tn_status det_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  tn_value *pivots = TN_EMIT_WITH(rw, "Einsum", TN_ATTRIBUTES(TN_STRING("equation", "...ii->...i")),
                                  TN_EMIT(rw, "Triangulate", x));
  tn_value *product = TN_EMIT_WITH(rw, "ReduceProd", TN_ATTRIBUTES(TN_INT("keepdims", 0)), pivots,
                                   TN_EMIT_INTS(rw, -1));
  *results = tn_emit_cast(rw, product, x->info.type);
  return NULL;
}

const tn_op tn_op_det = {
    .name = "Det",
    .since = 11,
    .min_inputs = 1,
    .max_inputs = 1,
    .types = TN_FLOATS,
    .expand = det_expand,
};
