// The common reductions, over axes that are one run in memory, by kernels/reduce.cu.
#include "backends/cuda/kernels/reduce.h"

#include "backends/cuda/tactics/spread.h"
#include "ops/nn/standardize.kernel.h"
#include "ops/reduce/reduce.kernel.h"
#include "ops/reduce/row.h"
#include "plan/channelwise.h"

enum { TEAM_BITS, SPLITS };  // The options.
enum { MOST_SPLITS = 512 };

typedef struct {
  const char *kind;  // As reduce.cu names it.
  tn_axes axes;
  tn_lie x;
  int sources[TN_MAX_RANK];  // For each axis of the output, the input's.
  int order[TN_MAX_RANK];    // The output's axes, as the input has them in memory.
  bool is_strided;           // The input's innermost axis is not reduced.
  int lanes;
} reduction;

static const char *kind_of(const tn_site *site) {
  static const struct {
    const tn_op *op;
    const char *kind;
  } kinds[] = {
      {&tn_op_reduce_sum, "SUM"},
      {&tn_op_reduce_mean, "MEAN"},
      {&tn_op_reduce_l1, "L1"},
      {&tn_op_reduce_l2, "L2"},
      {&tn_op_reduce_max, "MAXIMUM"},
      {&tn_op_reduce_min, "MINIMUM"},
      {&tn_op_row_deviation, "DEVIATION"},
      {&tn_op_reduce_sum_square, "SUM_SQUARE"},
      {&tn_op_global_average_pool, "MEAN"},
      {&tn_op_global_max_pool, "MAXIMUM"},
  };
  tn_pool_kind pool;
  if (tn_pool_of_site(site, &pool)) return NULL;  // That has a tactic of its own.
  for (size_t i = 0; i < TN_COUNT(kinds); i++)
    if (kinds[i].op == site->node->op) return kinds[i].kind;
  return NULL;
}

// 0 if they are not known until a run.
static tn_axes axes_of(const tn_node *node) {
  if (node->op == &tn_op_global_average_pool || node->op == &tn_op_global_max_pool)
    return tn_axes_between(2, tn_node_output(node)->info.rank);
  return *(const tn_axes *)node->params;
}

static bool read_site(const tn_site *site, reduction *r) {
  *r = (reduction){.kind = kind_of(site)};
  if (!r->kind || !(r->axes = axes_of(site->node))) return false;
  const tn_value *x = tn_node_input(site->node, 0);
  int rank = x->info.rank, targets[TN_MAX_RANK], kept = 0, placed = 0;
  bool keeps_axes = tn_node_output(site->node)->info.rank == rank;
  for (int axis = 0; axis < rank; axis++) {
    if (r->axes >> axis & 1 && !keeps_axes) continue;
    if (r->axes >> axis & 1) r->order[placed++] = kept;
    targets[axis] = kept;
    r->sources[kept++] = axis;
  }
  r->x = tn_lie_of(site, x);
  for (int i = 0; i < rank; i++)
    if (!(r->axes >> r->x.order[i] & 1)) r->order[placed++] = targets[r->x.order[i]];
  r->is_strided = !(r->axes >> r->x.innermost & 1);
  r->lanes = r->is_strided && r->x.is_aligned ? TN_OCTET : 1;
  return tn_site_has_floats(site, x);
}

typedef struct {
  int64_t length, stride, items, pieces;
} extents;

// False unless a row's elements are evenly spaced.
static bool measure(const tn_call *call, const reduction *r, extents *e) {
  const tn_view *x = &call->args.in[0], *out = &call->args.out;
  int64_t columns = out->dims[r->order[out->rank - 1]], pieces = tn_ceil_div(columns, r->lanes);
  *e = (extents){1, 1, tn_view_count(out) / columns * pieces, pieces};
  for (int i = x->rank - 1; i >= 0; i--) {
    int axis = r->x.order[i];
    if (!(r->axes >> axis & 1) || (x->dims[axis] == 1 && axis != r->x.innermost)) continue;
    if (e->length == 1 && r->is_strided) e->stride = x->strides[axis];
    if (axis == r->x.innermost) e->stride = x->strides[axis];
    if (x->strides[axis] != e->stride * e->length) return false;
    e->length *= x->dims[axis];
  }
  return true;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  reduction r;
  return read_site(site, &r) && tn_epilogue_fits(site) ? TN_FITS_ANY_SHAPE : TN_UNFIT;
}

// How many loads make a row.
static int64_t loads_of(const reduction *r, const extents *e) {
  return tn_ceil_div(e->length, r->x.is_aligned && !r->is_strided ? TN_OCTET : 1);
}

static double estimate(const tn_site *site, const tn_call *call, const reduction *r,
                       const extents *e, int bits, int splits) {
  int64_t trips = tn_ceil_div(loads_of(r, e), ((int64_t)TN_REDUCE_BATCH << bits) * splits);
  // What adjacent threads load together, against a line of the cache.
  int64_t adjacent = r->is_strided ? tn_min(TN_SMALL_BLOCK >> bits, e->items) : 1 << bits;
  double bytes = (double)adjacent * (r->x.is_aligned ? TN_OCTET : 1) *
                 (double)tn_type_size((tn_type)call->args.in[0].type);
  return tn_streaming_seconds(call) * (1 + 16 / bytes) + (splits > 1) * 1.5e-6 +
         tn_waiting_seconds(site, tn_teams_blocks(bits, e->items) * splits,
                            (double)trips + 0.05 * bits * (r->lanes > 1 ? 3 : 1));
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  reduction r;
  extents e;
  if (!read_site(site, &r) || !tn_call_is_small(call) || !measure(call, &r, &e)) return;
  int64_t loads = loads_of(&r, &e), enough = 4 * (int64_t)tn_gpu_of(site->backend)->multiprocessors;
  for (int bits = 0; bits <= TN_SMALL_BLOCK_BITS && (int64_t)1 << bits < 2 * loads; bits++) {
    int64_t batches = tn_ceil_div(loads, (int64_t)TN_REDUCE_BATCH << bits);
    int64_t most = tn_min(tn_min(enough / tn_teams_blocks(bits, e.items), batches), MOST_SPLITS);
    // Splits are for blocks that have work for all their threads.
    if (e.items << bits < TN_SMALL_BLOCK || batches < 4) most = 1;
    for (int splits = 1;; splits = (int)most) {
      choice.options[TEAM_BITS] = bits;
      choice.options[SPLITS] = splits;
      choice.workspace = splits > 1 ? (size_t)(splits * e.items * r.lanes) * sizeof(double) : 0;
      choice.seconds = estimate(site, call, &r, &e, bits, splits);
      tn_choices_add(choices, choice);
      if (splits >= most) break;
    }
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " team%d", 1 << choice->options[TEAM_BITS]);
  if (choice->options[SPLITS] > 1) tn_phrase_add(phrase, " split%d", choice->options[SPLITS]);
}

static const tn_value *means_of(const tn_node *node) {
  return node->op == &tn_op_row_deviation ? tn_node_input(node, 1) : NULL;
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  reduction r;
  read_site(site, &r);
  const tn_value *means = means_of(site->node);
  tn_source_epilogue(source, site, site->node->program, r.order, r.lanes);
  tn_source_spread(source, site, r.x.is_aligned);
  tn_text_add(source, "#define KIND %s\n", r.kind);
  tn_source_define(source, "MEAN_TYPE", means ? tn_site_format(site, means)->type : 0);
  tn_source_include(source, "reduce.cu");
}

static tn_reduce_launch_params params_of(const tn_job *job, const reduction *r, const extents *e) {
  const tn_kernel_args *args = &job->call.args;
  int outer = args->out.rank - 1;
  tn_view starts = args->out;
  starts.data = args->in[0].data;
  for (int axis = 0; axis <= outer; axis++)
    starts.strides[axis] = args->in[0].strides[r->sources[axis]];
  tn_reduce_launch_params params = {
      .x = tn_access_of_view(&starts, r->order, outer),
      .length = (uint32_t)e->length,
      .stride = (uint32_t)e->stride,
      .items = (uint32_t)e->items,
      .pieces = tn_divisor_of(e->pieces),
      .teams = tn_teams_of(job->choice.options[TEAM_BITS], r->is_strided),
      .partials = job->workspace,
      .splits = (uint32_t)job->choice.options[SPLITS],
      .epilogue = tn_epilogue_of_call(&job->call, r->order)};
  if (means_of(job->site.node)) params.means = tn_access_of_view(&args->in[1], r->order, outer);
  if (job->call.op == &tn_op_row_deviation)
    params.epsilon = ((const tn_deviation_params *)job->call.params)->epsilon;
  return params;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  reduction r;
  extents e;
  if (!read_site(&job->site, &r) || !measure(&job->call, &r, &e))
    return tn_choice_refusal(&job->choice);
  tn_reduce_launch_params params = params_of(job, &r, &e);
  tn_launch *launch = tn_launches_add(
      launches, "reduce", tn_teams_blocks(job->choice.options[TEAM_BITS], e.items), TN_SMALL_BLOCK);
  launch->splits = params.splits;
  TN_LAUNCH_WITH(launch, params);
  if (params.splits == 1) return NULL;

  int bits = tn_team_bits_for(params.splits);
  params.teams = tn_teams_of(bits, false);
  launch =
      tn_launches_add(launches, "reduce_splits", tn_teams_blocks(bits, e.items), TN_SMALL_BLOCK);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_reduce = {
    {.name = "reduce", .variant_count = 1, .fit = fit, .propose = propose, .describe = describe},
    write_source,
    configure,
};
