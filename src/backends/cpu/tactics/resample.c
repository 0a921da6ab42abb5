// Nearest and linear resizes, and pixel shuffles, of images of rank 3 or 4. The workspace says
// where each of the output's lines and columns lies in the input.
#include "backends/cpu/tactics/tiles.h"
#include "ops/image/resize.kernel.h"
#include "ops/tensor/blocks.kernel.h"

static bool is_shuffle(const tn_op *op) {
  return op == &tn_op_depth_to_space || op == &tn_op_pixel_shuffle;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  const tn_op *op = site->node->op;
  if (!is_shuffle(op) && op->portable.run != tn_op_resize.portable.run) return TN_UNFIT;
  const tn_value *x = tn_node_input(site->node, 0);
  return (x->info.rank == 3 || x->info.rank == 4) && tn_site_format(site, x)->type == TN_FLOAT32
             ? TN_FITS
             : TN_UNFIT;
}

typedef struct {
  const tn_job *job;
  int order[TN_MAX_RANK];  // With the channels last.
  int64_t height, width;
  int64_t step;  // In the input, from one of the output's channels to the next.
  bool blends;
  tn_between *ys, *xs;
} work;

static bool read_call(const tn_call *call, work *w) {
  const tn_view *x = &call->args.in[0], *out = &call->args.out;
  int channel_axis = 1;
  if (is_shuffle(call->op)) {
    const tn_shuffle_params *p = call->params;
    if (p->run != 1 && p->run != out->dims[1]) return false;
    w->step = x->strides[1] * (p->run == 1 ? p->blocks[0] * p->blocks[1] : 1);
  } else {
    const tn_resize_params *p = call->params;
    // Models from TensorFlow may resize with the channels last.
    if (p->scales[1] != 0) channel_axis = x->rank - 1;
    w->step = x->strides[channel_axis];
    w->blends = p->mode != TN_NEAREST;
    if (p->scales[0] != 0 || p->scales[channel_axis] != 0 ||
        (w->blends && (p->mode != TN_LINEAR || p->excludes_outside)))
      return false;
  }
  for (int axis = 0, count = 0; axis < x->rank; axis++)
    w->order[axis == channel_axis ? x->rank - 1 : count++] = axis;
  w->height = x->rank == 4 ? out->dims[w->order[1]] : 1;
  w->width = out->dims[w->order[x->rank - 2]];
  // An axis that stays as it is must not meet its neighbours, not even with a weight of 0.
  for (int i = 1; w->blends && i < x->rank - 1; i++)
    if (((const tn_resize_params *)call->params)->scales[w->order[i]] == 0) return false;
  return true;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  (void)site;
  work w = {0};
  if (!read_call(call, &w)) return;
  choice.workspace = (size_t)(w.height + w.width) * sizeof(tn_between);
  tn_choices_add(choices, choice);
}

static tn_between shuffled(const tn_call *call, int axis, int64_t output) {
  const tn_shuffle_params *p = call->params;
  const tn_view *x = &call->args.in[0];
  int64_t position = output + p->crops[axis - 2], block = p->blocks[axis - 2];
  int64_t cell = position % block * (axis == 2 ? p->blocks[1] : 1);
  return (tn_between){position / block * x->strides[axis] + cell * p->run * x->strides[1]};
}

static tn_between resized(const tn_call *call, int axis, int64_t output) {
  const tn_resize_params *p = call->params;
  int64_t size = call->args.in[0].dims[axis], stride = call->args.in[0].strides[axis];
  if (p->scales[axis] == 0) return (tn_between){output * stride};
  float source = tn_resize_source(p->coordinates, (float)output, p->scales[axis], (float)size,
                                  (float)call->args.out.dims[axis]);
  float first = p->mode == TN_NEAREST ? tn_resize_round(p->rounding, source, p->scales[axis])
                                      : floorf(source);
  return (tn_between){tn_pixel_clamped((int64_t)first, size) * stride,
                      tn_pixel_clamped((int64_t)first + 1, size) * stride, source - first};
}

static void pick(const work *w, const float *line, const tn_between *xs, int64_t count,
                 int64_t channels, const tn_sink *sink) {
  enum { FEWEST_FOR_CALL = 8 };
  for (int64_t i = 0; i < count; i++) {
    const float *from = line + xs[i].before;
    float *to = sink->data + i * sink->pitch;
    if (w->step == 1 && channels >= FEWEST_FOR_CALL)
      memcpy(to, from, (size_t)channels * sizeof *to);
    else
      for (int64_t c = 0; c < channels; c++) to[c] = from[c * w->step];
  }
}

static void compute(const void *context, tn_tile tile, const tn_sink *sink) {
  const work *w = context;
  const tn_view *x = &w->job->call.args.in[0];
  tn_cursor at = tn_cursor_at(tile.row, w->height, w->width);
  // Channels that lie apart are blended one by one.
  const int64_t run = w->step == 1 ? tile.columns : 1;
  for (int64_t done = 0, count; done < tile.rows; done += count, tn_cursor_advance(&at, count)) {
    count = tn_min(at.width - at.x, tile.rows - done);
    const float *image = (const float *)x->data + at.image * x->strides[0] + tile.column * w->step;
    for (int64_t c = 0; c < tile.columns; c += w->blends ? run : tile.columns) {
      tn_sink to = tn_sink_from(*sink, done, c);
      if (w->blends)
        tn_job_isa(w->job)->blend(image + c * w->step, w->ys[at.y], w->xs + at.x, count, run, &to);
      else
        pick(w, image + w->ys[at.y].before, w->xs + at.x, count, tile.columns, &to);
    }
  }
}

static void run(const tn_job *job) {
  const tn_call *call = &job->call;
  const int rank = call->args.out.rank;
  work w = {job, .ys = job->workspace};
  if (!read_call(call, &w)) return;
  w.xs = w.ys + w.height;
  tn_between (*locate)(const tn_call *, int, int64_t) = is_shuffle(call->op) ? shuffled : resized;
  for (int64_t y = 0; y < w.height; y++)
    w.ys[y] = rank == 4 ? locate(call, w.order[1], y) : (tn_between){0};
  for (int64_t x = 0; x < w.width; x++) w.xs[x] = locate(call, w.order[rank - 2], x);
  tn_epilogue e;
  tn_epilogue_init(&e, job, w.order, 1, call->program);
  tn_run_tiles(&e, tn_tiling_by_size(&e, TN_TASK_ELEMENTS), compute, &w);
}

const tn_cpu_tactic tn_cpu_resample = {
    {.name = "resample", .variant_count = 1, .fit = fit, .propose = propose}, run};
