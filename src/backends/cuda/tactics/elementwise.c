// A program in float32, alone or on a slice or a Gather, by kernels/elementwise.cu. It also changes
// layouts.
#include "backends/cuda/kernels/elementwise.h"

#include "backends/cuda/tactics/spread.h"
#include "ops/tensor/index.kernel.h"
#include "ops/tensor/slice.kernel.h"

typedef struct {
  int order[TN_MAX_RANK];
  int lanes;
  bool crosses;  // An input as large as the output has another axis innermost.
} sweep;

static bool is_gather(const tn_node *node) { return node->op == &tn_op_gather; }

// How well it suits a change of layout to take the columns along this value's innermost axis.
static int merit(const tn_site *site, const tn_value *value, const tn_lie *own,
                 const tn_lie *other) {
  bool has_adjacent_rows = own->order[value->info.rank - 2] == other->innermost;
  return 4 * has_adjacent_rows + 2 * own->is_aligned +
         (tn_site_format(site, value)->type == TN_FLOAT16);
}

static sweep sweep_of(const tn_site *site) {
  const tn_value *output = tn_node_output(site->node);
  tn_lie to = tn_lie_of(site, output);
  sweep s = {.lanes = TN_OCTET};
  for (int i = 0; i < site->node->input_count; i++) {
    const tn_value *input = site->node->inputs[i].value;
    bool is_sliced = i < tn_node_own_inputs(site->node);
    if (is_sliced ? i > 0 || is_gather(site->node)
                  : !tn_info_same_shape(&input->info, &output->info))
      continue;
    tn_lie from = tn_lie_of(site, input);
    if (from.innermost == to.innermost || tn_dim_is(output->info.dims[from.innermost], 1)) continue;
    bool follows_input = merit(site, input, &from, &to) > merit(site, output, &to, &from);
    const tn_lie *followed = follows_input ? &from : &to;
    // Without octets on that side, its scattered accesses would cost more than the bands save.
    if (!followed->is_aligned) continue;
    memcpy(s.order, followed->order, sizeof s.order);
    s.crosses = true;
    return s;
  }
  memcpy(s.order, to.is_aligned ? to.order : tn_site_format(site, output)->order, sizeof s.order);
  if (!tn_schedule_has_rows(site->schedule, output, s.order)) s.lanes = 1;
  return s;
}

// Whether one index serves a whole row of the sweep.
static bool gathers_rows(const tn_site *site) {
  int first = ((const tn_axis_params *)site->node->params)->axis;
  int column_axis = sweep_of(site).order[tn_node_output(site->node)->info.rank - 1];
  return column_axis < first || column_axis >= first + tn_node_input(site->node, 1)->info.rank;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  const tn_node *node = site->node;
  if (!tn_epilogue_fits(site)) return TN_UNFIT;
  bool is_slice = node->op->portable.run == tn_op_slice.portable.run && node->program;
  bool reads_input = is_slice || (is_gather(node) && gathers_rows(site));
  return node->op == &tn_op_program ||
                 (reads_input && tn_site_has_floats(site, tn_node_input(node, 0)))
             ? TN_FITS_ANY_SHAPE
             : TN_UNFIT;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  choice.seconds = tn_streaming_seconds(call);
  if (tn_call_is_small(call)) tn_choices_add(choices, choice);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  sweep s = sweep_of(site);
  tn_source_epilogue(source, site, site->node->program, s.order, s.lanes);
  const tn_value *x = tn_node_input(site->node, 0);
  tn_source_define(source, "X_TYPE", x ? tn_site_format(site, x)->type : 0);
  tn_source_define(source, "INDEX_TYPE",
                   is_gather(site->node) ? tn_node_input(site->node, 1)->info.type : 0);
  tn_source_include(source, "elementwise.cu");
}

// `x` has the output's rank, and a stride for a step along each of its axes.
static void locate(const tn_view *x, int64_t start, const int *order,
                   tn_elementwise_params *params) {
  bool has_aligned_rows = params->index_stride % TN_OCTET == 0;
  for (int axis = 0; axis < x->rank; axis++)
    has_aligned_rows &=
        axis == order[x->rank - 1] ? x->strides[axis] == 1 : x->strides[axis] % TN_OCTET == 0;
  params->x = tn_access_of_view(x, order, x->rank - 1);
  params->start = (uint32_t)start;
  params->is_aligned =
      has_aligned_rows && start % TN_OCTET == 0 && (uintptr_t)x->data % TN_CHUNK_BYTES == 0;
}

static void locate_slice(const tn_call *call, const int *order, tn_elementwise_params *params) {
  const tn_slice_params *p = call->params;
  tn_view x = call->args.in[0];
  int64_t start = 0;
  for (int axis = 0; axis < x.rank; axis++) {
    start += p->starts[axis] * x.strides[axis];
    x.strides[axis] *= call->args.out.dims[axis] > 1 ? p->steps[axis] : 0;
  }
  locate(&x, start, order, params);
}

static void locate_gathered(const tn_call *call, const int *order, tn_elementwise_params *params) {
  const tn_view *data = &call->args.in[0], *indices = &call->args.in[1];
  int first = ((const tn_axis_params *)call->params)->axis, end = first + indices->rank;
  tn_view x = call->args.out, picks = call->args.out;
  x.data = data->data, picks.data = indices->data;
  for (int axis = 0; axis < x.rank; axis++) {
    bool is_picked = axis >= first && axis < end;
    x.strides[axis] = is_picked ? 0 : data->strides[axis < first ? axis : axis - indices->rank + 1];
    picks.strides[axis] = is_picked ? indices->strides[axis - first] : 0;
  }
  params->indices = tn_access_of_view(&picks, order, x.rank - 1);
  params->extent = (uint32_t)data->dims[first];
  params->index_stride = (uint32_t)data->strides[first];
  params->reporter = call->args.reporter;
  locate(&x, 0, order, params);
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  sweep s = sweep_of(&job->site);
  tn_epilogue e = tn_epilogue_of_call(&job->call, s.order);
  tn_elementwise_params params = {.bands = tn_bands_of(e.rows, tn_ceil_div(e.columns, s.lanes),
                                                       s.crosses ? TN_CROSSING_BAND_BITS : 0),
                                  .epilogue = e};
  if (is_gather(job->site.node))
    locate_gathered(&job->call, s.order, &params);
  else if (job->call.args.input_count)
    locate_slice(&job->call, s.order, &params);
  int64_t threads = tn_ceil_div(tn_bands_threads(&params.bands, e.rows),
                                s.lanes == 1 ? TN_SINGLES_PER_THREAD : 1);
  tn_launch *launch =
      tn_launches_add(launches, "elementwise", tn_small_grid(threads), TN_SMALL_BLOCK);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_elementwise = {
    {.name = "elementwise", .variant_count = 1, .fit = fit, .propose = propose},
    write_source,
    configure,
};
