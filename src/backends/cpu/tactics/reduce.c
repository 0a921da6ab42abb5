// Sums, means, maxima and deviations of float32, over axes that adjoin in memory. Vectors go along
// those if they are the innermost, and otherwise along the innermost axis.
#include "backends/cpu/tactics/tiles.h"
#include "ops/nn/standardize.kernel.h"
#include "ops/reduce/reduce.kernel.h"
#include "passes/keep.h"

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  bool is_known =
      TN_OP_IS(site->node->op, &tn_op_row_deviation, &tn_op_reduce_sum, &tn_op_reduce_mean,
               &tn_op_reduce_max, &tn_op_reduce_sum_square, &tn_op_reduce_l2);
  return is_known && tn_site_format(site, tn_node_input(site->node, 0))->type == TN_FLOAT32
             ? TN_FITS
             : TN_UNFIT;
}

typedef struct {
  const tn_job *job;
  int order[TN_MAX_RANK];  // Of the output's axes, as the input has them.
  int64_t terms, step;
  tn_matrix firsts, centres;  // The second is for a deviation about a mean.
} work;

static bool read_call(const tn_call *call, work *w) {
  const tn_view *x = &call->args.in[0], *out = &call->args.out;
  const tn_axes axes = *(const tn_axes *)call->params;
  int lie[TN_MAX_RANK];
  tn_view_order(x, lie);
  w->terms = 1;
  for (int i = x->rank - 1; i >= 0; i--) {
    if (!(axes >> lie[i] & 1) || x->dims[lie[i]] == 1) continue;
    if (w->terms == 1) w->step = x->strides[lie[i]];
    if (x->strides[lie[i]] != w->step * w->terms) return false;
    w->terms *= x->dims[lie[i]];
  }
  tn_view starts = *out;  // Of each total's terms.
  starts.data = x->data;
  starts.type = x->type;
  for (int axis = 0, kept = 0; axis < x->rank; axis++)
    if (out->rank == x->rank || !(axes >> axis & 1)) {
      // An axis of size 1 must not come last, and so count the columns.
      starts.strides[kept] = out->dims[kept] > 1 ? x->strides[axis] : INT64_MAX;
      kept++;
    }
  tn_view_order(&starts, w->order);
  tn_matrix_init(&w->firsts, &starts, w->order, 1);
  return w->terms > 1 && (w->step == 1 || w->firsts.first.step == 1);
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  work w = {0};
  if (read_call(call, &w)) tn_choices_add(choices, choice);
}

static void start_totals(const work *w, int64_t count, tn_totals *t) {
  const tn_op *op = w->job->call.op;
  t->kind = op == &tn_op_reduce_max                               ? TN_TOTAL_LARGEST
            : op == &tn_op_reduce_sum || op == &tn_op_reduce_mean ? TN_TOTAL_SUM
                                                                  : TN_TOTAL_SQUARES;
  for (int64_t i = 0; i < count; i++) t->values[i] = t->kind == TN_TOTAL_LARGEST ? -INFINITY : 0;
}

static float finish(const work *w, double total) {
  const tn_call *call = &w->job->call;
  if (call->op == &tn_op_row_deviation)
    return (float)sqrt(total / (double)w->terms +
                       ((const tn_deviation_params *)call->params)->epsilon);
  if (call->op == &tn_op_reduce_mean) total /= (double)w->terms;
  return (float)(call->op == &tn_op_reduce_l2 ? sqrt(total) : total);
}

// The terms are folded into a matrix, whose columns' totals are then joined.
static float reduce_along(const work *w, const float *x, float centre) {
  enum { WIDEST = 32 };
  const tn_isa *isa = tn_job_isa(w->job);
  const int64_t width = tn_min(w->terms, WIDEST), rows = w->terms / width;
  tn_totals t;
  start_totals(w, width, &t);
  for (int64_t i = 0; i < width; i++) t.centres[i] = centre;
  isa->add_to_totals(&t, x, width, rows, width);
  isa->add_to_totals(&t, x + rows * width, 0, 1, w->terms - rows * width);
  double total = 0;
  for (int64_t i = 0; i < width; i++)
    total = i && t.kind == TN_TOTAL_LARGEST ? tn_larger(total, t.values[i]) : total + t.values[i];
  return finish(w, total);
}

// `results` starts with the centres.
static void reduce_across(const work *w, const float *x, int64_t columns, float *results) {
  tn_totals t;
  start_totals(w, columns, &t);
  for (int64_t i = 0; i < columns; i++) t.centres[i] = results[i];
  tn_job_isa(w->job)->add_to_totals(&t, x, w->step, w->terms, columns);
  for (int64_t i = 0; i < columns; i++) results[i] = finish(w, t.values[i]);
}

static void compute(const void *context, tn_tile tile, const tn_sink *sink) {
  const work *w = context;
  tn_matrix_read(tn_job_isa(w->job), &w->centres, tile, tn_reals_of_rows(sink->data, sink->pitch));
  for (int64_t r = 0; r < tile.rows; r++) {
    const float *x = (const float *)tn_matrix_at(&w->firsts, tile.row + r, tile.column).data;
    float *results = sink->data + r * sink->pitch;
    if (w->step != 1) reduce_across(w, x, tile.columns, results);
    for (int64_t c = 0; w->step == 1 && c < tile.columns; c++)
      results[c] = reduce_along(w, x + c * w->firsts.first.step, results[c]);
  }
}

static void run(const tn_job *job) {
  enum { LINE = 16, TASK_TERMS = 4 * TN_TASK_ELEMENTS };
  const tn_call *call = &job->call;
  work w = {job};
  if (!read_call(call, &w)) return;
  float zero = 0;
  tn_view centres = tn_view_dense(TN_FLOAT32, &(tn_shape){0}, &zero);
  if (call->op == &tn_op_row_deviation && call->args.input_count > 1) centres = call->args.in[1];
  centres = tn_view_broadcast(&centres, &call->args.out);
  tn_matrix_init(&w.centres, &centres, w.order, 1);
  tn_epilogue e;
  tn_epilogue_init(&e, job, w.order, 1, call->program);
  int64_t totals = TASK_TERMS / w.terms, threads = tn_pool_threads(job->site.backend->pool);
  // Across the terms, a tile reads a piece of every row, so it is as wide as the threads allow.
  int64_t wanted =
      w.step == 1 ? totals : tn_round_up(tn_max(totals, e.out.columns / threads), LINE);
  int64_t columns = tn_clamp(wanted, 1, tn_min(e.out.columns, TN_MOST_TOTALS));
  tn_run_tiles(&e, (tn_tiling){tn_max(totals / columns, 1), columns}, compute, &w);
}

const tn_cpu_tactic tn_cpu_reduce = {
    {.name = "reduce", .variant_count = 1, .fit = fit, .propose = propose}, run};
