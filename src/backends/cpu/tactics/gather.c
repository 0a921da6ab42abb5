// Gathers of reals, where each index takes a slice that is worth a copy of its own.
#include "backends/cpu/tactics/move.h"
#include "ops/tensor/index.kernel.h"

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  return site->node->op == &tn_op_gather && tn_site_holds_floats(site, tn_node_output(site->node))
             ? TN_FITS
             : TN_UNFIT;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  enum { SMALLEST_SLICE = 16 };
  (void)site;
  if (tn_view_count(&call->args.out) >= SMALLEST_SLICE * tn_view_count(&call->args.in[1]))
    tn_choices_add(choices, choice);
}

typedef struct {
  const tn_job *job;
  int axis;
  tn_box slice;
  tn_pool *pool;  // For each slice.
} work;

static void copy_slice(void *context, int64_t n) {
  const work *w = context;
  const tn_kernel_args *args = &w->job->call.args;
  const tn_view *data = &args->in[0], *indices = &args->in[1];
  tn_box box = w->slice;
  int64_t offset = 0;
  for (int a = indices->rank - 1; a >= 0; n /= indices->dims[a--]) {
    offset += n % indices->dims[a] * indices->strides[a];
    box.to += n % indices->dims[a] * args->out.strides[w->axis + a];
  }
  int64_t position = tn_position_of(args, tn_load_int(indices, offset), data->dims[w->axis]);
  box.from = position * data->strides[w->axis];
  if (position >= 0) tn_box_copy(w->job, &box, 0, w->pool);
}

static void run(const tn_job *job) {
  const tn_view *data = &job->call.args.in[0], *out = &job->call.args.out;
  tn_pool *pool = job->site.backend->pool;
  work w = {job, ((const tn_axis_params *)job->call.params)->axis, {.source = data}};
  for (int a = 0; a < data->rank; a++) {
    if (a == w.axis) continue;
    int out_axis = a < w.axis ? a : a + out->rank - data->rank;
    w.slice.axes[w.slice.rank++] =
        (tn_box_axis){data->dims[a], out->strides[out_axis], data->strides[a]};
  }
  tn_box_simplify(&w.slice);
  // The threads share out the slices if there are enough, and otherwise each slice.
  int64_t count = tn_view_count(&job->call.args.in[1]);
  bool are_few = count < tn_pool_threads(pool) || tn_view_count(out) <= TN_TASK_ELEMENTS;
  w.pool = are_few ? pool : NULL;
  tn_pool_run(are_few ? NULL : pool, count, copy_slice, &w);
  tn_run_program(job, job->call.program);
}

const tn_cpu_tactic tn_cpu_gather = {
    {.name = "gather", .variant_count = 1, .fit = fit, .propose = propose}, run};
