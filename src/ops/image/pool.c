// Maximum, average and Lp pools. A global pool is one whose window is the image.
#include "ops/emit.h"
#include "ops/image/pool.kernel.h"
#include "ops/image/shapes.h"
#include "ops/image/window.h"

static tn_status read_options(tn_infer *in) {
  tn_pool_params *p = in->params;
  p->window.counts_padding = tn_node_int(in->node, "count_include_pad", 0) != 0;
  TN_TRY(tn_read_bounded(in->node, "storage_order", 0, 0, 1, &p->is_column_major));
  return tn_read_bounded(in->node, "p", 2, 1, INT32_MAX, &p->power);
}

static tn_status pool_infer(tn_infer *in) {
  TN_TRY(tn_window_infer(in, NULL));
  return read_options(in);
}

#define POOL(kernel)                                                                  \
  .min_inputs = 1, .max_inputs = 1, .takes_program = true, TN_PARAMS(tn_pool_params), \
  TN_PORTABLE(kernel, "image/pool.kernel.h")

#define MAX_POOL                                     \
  .types = TN_FLOATS | 1 << TN_INT8 | 1 << TN_UINT8, \
  .attributes = TN_WINDOW_ATTRIBUTES " ceil_mode:i storage_order:i"

static tn_status max_pool_indices_infer(tn_infer *in) {
  in->out->type = TN_INT64;
  return pool_infer(in);
}

const tn_op tn_op_max_pool_indices = {
    .name = "MaxPoolIndices",
    .is_internal = true,
    MAX_POOL,
    .infer = max_pool_indices_infer,
    POOL(tn_max_pool_indices_kernel),
};

static tn_status max_pool_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  if (node->output_count == 1) return NULL;
  tn_value *x = tn_node_input(node, 0);
  results[0] = tn_emit_like(rw, node, NULL, &x, 1);
  results[1] = tn_emit_like(rw, node, &tn_op_max_pool_indices, &x, 1);
  return NULL;
}

const tn_op tn_op_max_pool = {
    .name = "MaxPool",
    .max_outputs = 2,
    MAX_POOL,
    .infer = pool_infer,
    POOL(tn_max_pool_kernel),
    .expand = max_pool_expand,
};

const tn_op tn_op_average_pool = {
    .name = "AveragePool",
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES " ceil_mode:i count_include_pad:i",
    .infer = pool_infer,
    POOL(tn_average_pool_kernel),
};

const tn_op tn_op_lp_pool = {
    .name = "LpPool",
    .types = TN_FLOATS,
    .attributes = TN_WINDOW_ATTRIBUTES " ceil_mode:i p:i",
    .infer = pool_infer,
    POOL(tn_lp_pool_kernel),
};

static tn_status global_pool_infer(tn_infer *in) {
  TN_TRY(tn_infer_check_rank(in, 0, 2, TN_MAX_RANK));
  tn_window *w = in->params;
  *w = tn_window_of_one_tap();
  for (int i = 0; i < in->out->rank - 2; i++) {
    if (i < TN_WINDOW_AXES) w->taps[i] = in->out->dims[2 + i].value;
    in->out->dims[2 + i] = tn_dim_of(1);
  }
  return read_options(in);
}

// A tensor that is not an image is pooled as one image with a row for each of its planes.
static tn_status global_pool_expand(tn_rewriter *rw, const tn_node *node, tn_value **results) {
  tn_value *x = tn_node_input(node, 0);
  int axes = x->info.rank - 2;
  if (axes >= 1 && axes <= TN_WINDOW_AXES) return NULL;
  int64_t ones[TN_MAX_RANK];
  for (int i = 0; i < TN_MAX_RANK; i++) ones[i] = 1;
  tn_value *planes = TN_EMIT_WITH(rw, "Flatten", TN_ATTRIBUTES(TN_INT("axis", 2)), x);
  tn_value *image = TN_EMIT(rw, "Unsqueeze", planes, TN_EMIT_INTS(rw, 0));
  tn_value *shape = TN_EMIT_CONCAT(rw, 0, tn_emit_sizes(rw, x, 0, 2), tn_emit_ints(rw, ones, axes));
  results[0] = tn_emit_in_shape(rw, tn_emit_like(rw, node, NULL, &image, 1), shape);
  return NULL;
}

#define GLOBAL_POOL(kernel) \
  .types = TN_FLOATS, .infer = global_pool_infer, .expand = global_pool_expand, POOL(kernel)

const tn_op tn_op_global_max_pool = {.name = "GlobalMaxPool", GLOBAL_POOL(tn_max_pool_kernel)};

const tn_op tn_op_global_average_pool = {
    .name = "GlobalAveragePool",
    GLOBAL_POOL(tn_average_pool_kernel),
};

const tn_op tn_op_global_lp_pool = {
    .name = "GlobalLpPool",
    .attributes = "p:i",
    GLOBAL_POOL(tn_lp_pool_kernel),
};
