// Softmax and norms along one axis.
#include "backends/cpu/tactics/tiles.h"
#include "ops/nn/standardize.kernel.h"

// False for any other operator.
static bool read_kind(const tn_op *op, const void *params, tn_row_kind *out_kind) {
  if (op == &tn_op_standardize)
    *out_kind =
        ((const tn_standardize_params *)params)->centres ? TN_ROW_LAYER_NORM : TN_ROW_RMS_NORM;
  else if (op == &tn_op_log_softmax)
    *out_kind = TN_ROW_LOG_SOFTMAX;
  else if (op == &tn_op_softmax_or_zero)
    *out_kind = TN_ROW_SOFTMAX_OR_ZERO;
  else
    *out_kind = TN_ROW_SOFTMAX;
  return *out_kind != TN_ROW_SOFTMAX || op == &tn_op_softmax;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  tn_row_kind kind;
  return read_kind(site->node->op, site->node->params, &kind) &&
                 tn_site_holds_floats(site, tn_node_input(site->node, 0))
             ? TN_FITS
             : TN_UNFIT;
}

// Lists the axes as the output lies, but with the row's last. False unless it has just one.
static bool order_axes(const tn_call *call, int *order) {
  const tn_view *out = &call->args.out;
  tn_axes axes = *(const tn_axes *)call->params;
  int lie[TN_MAX_RANK], count = 0;
  tn_view_order(out, lie);
  for (int i = 0; i < out->rank; i++) {
    bool is_row = axes >> lie[i] & 1 && out->dims[lie[i]] > 1;
    order[is_row ? out->rank - 1 : count++] = lie[i];
  }
  return count == out->rank - 1;
}

// The workspace is for scales and biases of another type.
static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  const tn_view *out = &call->args.out;
  int order[TN_MAX_RANK];
  if (!order_axes(call, order)) return;
  int axis = order[out->rank - 1];
  if (out->dims[axis] > TN_WIDEST_TILE && (out->type != TN_FLOAT32 || out->strides[axis] != 1))
    return;
  for (int i = 1; i < call->args.input_count; i++)
    if (call->args.in[i].type && call->args.in[i].type != TN_FLOAT32)
      choice.workspace = 2 * (size_t)out->dims[axis] * sizeof(float);
  tn_choices_add(choices, choice);
}

typedef struct {
  const tn_isa *isa;
  tn_row_function function;
  tn_matrix x;
} work;

static void compute(const void *context, tn_tile tile, const tn_sink *sink) {
  const work *w = context;
  const float *x = tn_matrix_rows(&w->x, tile);
  if (!x) tn_matrix_read(w->isa, &w->x, tile, tn_reals_of_rows(sink->data, sink->pitch));
  for (int64_t r = 0; r < tile.rows; r++) {
    float *out = sink->data + r * sink->pitch;
    w->isa->map_row(&w->function, x ? x + r * w->x.first.pitch : out, out);
  }
}

static const float *vector_input(const tn_job *job, int index, int64_t length) {
  const tn_view *given = &job->call.args.in[index];
  if (!given->data) return NULL;
  return tn_floats_of(tn_job_isa(job), given->data, (tn_type)given->type, length,
                      (float *)job->workspace + (index - 1) * length);
}

static void run(const tn_job *job) {
  const tn_call *call = &job->call;
  work w = {tn_job_isa(job)};
  int order[TN_MAX_RANK];
  if (!read_kind(call->op, call->params, &w.function.kind) || !order_axes(call, order)) return;
  tn_matrix_init(&w.x, &call->args.in[0], order, 1);
  w.function.length = w.x.columns;
  if (call->op == &tn_op_standardize) {
    w.function.epsilon = ((const tn_standardize_params *)call->params)->epsilon;
    w.function.scales = vector_input(job, 1, w.x.columns);
    w.function.biases = vector_input(job, 2, w.x.columns);
  }
  tn_epilogue e;
  tn_epilogue_init(&e, job, order, 1, call->program);
  tn_run_tiles(&e, tn_tiling_by_size(&e, w.x.columns), compute, &w);
}

const tn_cpu_tactic tn_cpu_rows = {
    {.name = "rows", .variant_count = 1, .fit = fit, .propose = propose}, run};
