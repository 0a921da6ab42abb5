// Depthwise convolutions and pools.
#include "backends/cpu/tactics/tiles.h"
#include "plan/channelwise.h"

static bool is_depthwise(const tn_site *site, tn_product *out_product) {
  return tn_product_of_site(site, out_product) && tn_product_is_depthwise(out_product);
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  tn_product product;
  tn_pool_kind pool;
  bool is_pool = tn_pool_of_site(site, &pool) &&
                 tn_site_format(site, tn_node_input(site->node, 0))->type == TN_FLOAT32;
  return is_pool || is_depthwise(site, &product) ? TN_FITS : TN_UNFIT;
}

static int64_t row_length(const tn_tactic *tactic, int64_t channels) {
  return tn_round_up(channels, tn_tactic_isa(tactic)->lanes);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  tn_product p;
  return is_depthwise(site, &p) ? tn_depthwise_bytes(&p, row_length(tactic, p.groups)) : 0;
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  tn_product p;
  if (is_depthwise(site, &p)) tn_depthwise_pack(&p, row_length(tactic, p.groups), packed);
}

typedef struct {
  const tn_job *job;
  tn_window_kind kind;
  int axes[2];  // Of the window, for y and x. An image of rank 3 is one line.
  tn_line_kernel line_kernel;
} work;

// Along one axis, the taps of a window that lie in the image.
typedef struct {
  int64_t first, count;
  int64_t position;  // Of the first.
  int64_t counted;   // By an average.
} reach;

static reach reach_of(const tn_call *call, int axis, int64_t output) {
  const tn_window *w = call->params;
  int64_t start = output * w->strides[axis] - w->pads_before[axis];
  int64_t size = call->args.in[0].dims[2 + axis], first = tn_window_tap_from(w, axis, start, 0);
  int64_t count = tn_window_tap_from(w, axis, start, size) - first;
  return (reach){
      first, count, count ? start + first * w->dilations[axis] : 0,
      w->counts_padding ? tn_window_tap_from(w, axis, start, size + w->pads_after[axis]) : count};
}

// How many windows, from one that lies wholly in the image on, also do.
static int64_t count_whole(const tn_call *call, int axis, reach first) {
  const tn_window *w = call->params;
  int64_t last = first.position + (first.count - 1) * w->dilations[axis];
  return (call->args.in[0].dims[2 + axis] - 1 - last) / w->strides[axis] + 1;
}

static void slide_windows(const void *context, tn_tile tile, const tn_sink *sink) {
  const work *job = context;
  const tn_call *call = &job->job->call;
  const tn_window *w = call->params;
  const tn_view *x = &call->args.in[0], *out = &call->args.out;
  const int v = job->axes[0], h = job->axes[1];
  const int64_t row = row_length(job->job->choice.tactic, out->dims[1]);
  const float *packed = job->job->packed;
  tn_windows s = {
      .kind = job->kind,
      .advance = w->strides[h] * x->strides[2 + h],
      .channels = tile.columns,
      .steps = {w->dilations[v] * x->strides[2 + v], w->dilations[h] * x->strides[2 + h]},
      .biases = packed ? packed + tile.column : NULL,
      .weight_steps = {w->taps[h] * row, row}};
  tn_cursor at = tn_cursor_at(tile.row, out->dims[2 + v], out->dims[2 + h]);
  for (int64_t done = 0; done < tile.rows; done += s.count, tn_cursor_advance(&at, s.count)) {
    reach down = reach_of(call, v, at.y), across = reach_of(call, h, at.x);
    int64_t left = tn_min(at.width - at.x, tile.rows - done);
    s.count = across.count == w->taps[h] ? tn_min(count_whole(call, h, across), left) : 1;
    s.x = (const float *)x->data + at.image * x->strides[0] + down.position * x->strides[2 + v] +
          across.position * x->strides[2 + h] + tile.column;
    s.taps[0] = across.count ? down.count : 0;
    s.taps[1] = across.count;
    if (packed && s.taps[0])
      s.weights = s.biases + (1 + down.first * w->taps[h] + across.first) * row;
    s.divisor = (float)(down.counted * across.counted);
    s.sink = tn_sink_from(*sink, done, 0);
    tn_job_isa(job->job)->slide(&s);
  }
}

static void convolve_lines(const void *context, tn_tile tile, const tn_sink *sink) {
  const work *job = context;
  const tn_call *call = &job->job->call;
  const tn_window *w = call->params;
  const tn_view *x = &call->args.in[0], *out = &call->args.out;
  const int v = job->axes[0], h = job->axes[1];
  tn_line l = {.line_step = w->dilations[v] * x->strides[2 + v],
               .width = x->dims[2 + h],
               .pitch = x->strides[2 + h],
               .channels = tile.columns,
               .biases = (const float *)job->job->packed + tile.column,
               .weight_pitch = row_length(job->job->choice.tactic, out->dims[1])};
  tn_cursor at = tn_cursor_at(tile.row, out->dims[2 + v], out->dims[2 + h]);
  for (int64_t done = 0; done < tile.rows; done += l.count, tn_cursor_advance(&at, l.count)) {
    reach down = reach_of(call, v, at.y);
    l.x = (const float *)x->data + at.image * x->strides[0] + down.position * x->strides[2 + v] +
          tile.column;
    l.lines = down.count;
    l.start = at.x * w->strides[h] - w->pads_before[h];
    l.count = tn_min(at.width - at.x, tile.rows - done);
    l.weights = l.biases + (l.lines ? 1 + down.first * w->taps[h] : 0) * l.weight_pitch;
    l.sink = tn_sink_from(*sink, done, 0);
    job->line_kernel(&l);
  }
}

static tn_tiling tiling_of(const tn_epilogue *e, int64_t line) {
  enum { WIDEST = 128 };  // The weights and a few lines of the image stay in the cache.
  int64_t threads = tn_pool_threads(e->job->site.backend->pool);
  // A pool of a whole image has only its channels to share out.
  bool is_small =
      e->out.rows < threads && tn_view_count(&e->job->call.args.in[0]) > 4L * TN_TASK_ELEMENTS;
  tn_tiling tiling =
      tn_tiling_by_size(e, is_small ? tn_min(e->out.columns / threads, WIDEST) : WIDEST);
  if (line <= 2 * tiling.rows) tiling.rows = tn_round_up(tiling.rows, line);
  return tiling;
}

static void run(const tn_job *job) {
  const tn_call *call = &job->call;
  bool is_line = call->args.out.rank == 3;
  work w = {job, TN_WINDOW_DEPTHWISE, {is_line, !is_line}};
  const tn_program *program = call->program;
  tn_product product;
  tn_pool_kind pool;
  if (is_depthwise(&job->site, &product)) {
    tn_product_take_residual(&job->site, TN_FLOAT32, &product);
    program = &product.rest;
    if (product.x.dilation == 1)
      w.line_kernel = tn_job_isa(job)->find_line_kernel(product.x.taps, product.x.stride);
  } else {
    w.kind = tn_pool_of_site(&job->site, &pool) && pool.is_max ? TN_WINDOW_MAX : TN_WINDOW_AVERAGE;
    product.residual = -1;
  }
  const tn_info *output = &tn_node_output(job->site.node)->info;
  tn_epilogue e;
  tn_epilogue_init(&e, job, tn_format_with_innermost(0, output, 1, false).order, 1, program);
  tn_epilogue_fill_sink(&e, product.residual);
  tn_run_tiles(&e, tiling_of(&e, call->args.out.dims[2 + w.axes[1]]),
               w.line_kernel ? convolve_lines : slide_windows, &w);
}

const tn_cpu_tactic tn_cpu_window = {
    {.name = "window", .variant_count = 1, .fit = fit, .packed_size = packed_size, .pack = pack},
    run};
