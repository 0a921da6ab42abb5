// Pools, and depthwise convolutions of any form, by kernels/window.cu.
#include "backends/cuda/kernels/window.h"

#include "backends/cuda/tactics/effort.h"
#include "backends/cuda/tactics/epilogue.h"
#include "plan/channelwise.h"

typedef struct {
  const char *kind;  // As window.cu names it.
  bool is_depthwise;
  tn_product product;  // For a pool, only its taps, order and program.
} window_step;

static bool read_site(const tn_site *site, window_step *w) {
  *w = (window_step){.kind = "DEPTHWISE", .is_depthwise = true};
  if (tn_product_of_site(site, &w->product)) return tn_product_is_depthwise(&w->product);
  tn_pool_kind pool;
  if (!tn_pool_of_site(site, &pool) || pool.is_global) return false;
  const tn_node *node = site->node;
  const tn_window *window = node->params;
  const tn_info *output = &tn_node_output(node)->info;
  *w = (window_step){.kind = pool.is_max              ? "MAXIMUM"
                             : window->counts_padding ? "AVERAGE_WITH_PADDING"
                                                      : "AVERAGE"};
  w->product.y.taps = output->rank == 4 ? window->taps[0] : 1;
  w->product.x.taps = window->taps[output->rank - 3];
  memcpy(w->product.order, tn_format_with_innermost(0, output, 1, false).order,
         sizeof w->product.order);
  if (node->program) w->product.rest = *node->program;
  return true;
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  window_step w;
  return read_site(site, &w) && tn_epilogue_fits(site) && tn_product_taps(&w.product) < 1 << 20
             ? TN_FITS_ANY_SHAPE
             : TN_UNFIT;
}

static tn_effort effort_of(const window_step *w, const tn_call *call) {
  const tn_view *image = &call->args.in[0], *out = &call->args.out;
  int64_t taps = tn_product_taps(&w->product), pixels = tn_view_count(out) / out->dims[1];
  int64_t elements = tn_view_count(image) + tn_view_count(out);
  return (tn_effort){.blocks = tn_small_grid(pixels * tn_ceil_div(out->dims[1], TN_OCTET)),
                     .threads = TN_SMALL_BLOCK,
                     .registers = 64,
                     .instructions = (double)(80 + taps * (w->is_depthwise ? 50 : 20)) +
                                     24.0 * w->product.rest.count,
                     .round_trips = (double)tn_ceil_div(taps, w->is_depthwise ? 5 : 25),
                     .bytes = (double)elements * (double)tn_type_size((tn_type)image->type)};
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  window_step w;
  tn_sweep y, x;
  tn_sweeps_of_call(call, &y, &x);
  if (!read_site(site, &w) || !tn_call_is_small(call) || !tn_sweep_is_small(&y) ||
      !tn_sweep_is_small(&x))
    return;
  tn_effort effort = effort_of(&w, call);
  choice.seconds = tn_effort_seconds(tn_gpu_of(site->backend), &effort);
  tn_choices_add(choices, choice);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  window_step w;
  return read_site(site, &w) && w.is_depthwise
             ? tn_depthwise_bytes(&w.product, tn_round_up(w.product.groups, TN_OCTET))
             : 0;
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  window_step w;
  if (read_site(site, &w))
    tn_depthwise_pack(&w.product, tn_round_up(w.product.groups, TN_OCTET), packed);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  (void)variant;
  window_step w;
  read_site(site, &w);
  tn_source_epilogue(source, site, &w.product.rest, w.product.order, TN_OCTET);
  tn_source_define(source, "X_TYPE", tn_site_format(site, tn_node_input(site->node, 0))->type);
  tn_source_define(source, "TAPS_Y", w.product.y.taps);
  tn_source_define(source, "TAPS_X", w.product.x.taps);
  tn_text_add(source, "#define KIND %s\n", w.kind);
  tn_source_include(source, "window.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_view *image = &job->call.args.in[0];
  window_step w;
  tn_sweep y, x;
  read_site(&job->site, &w);
  tn_sweeps_of_call(&job->call, &y, &x);
  tn_epilogue epilogue = tn_epilogue_of_call(&job->call, w.product.order);
  int64_t octets = tn_ceil_div(epilogue.columns, TN_OCTET);
  tn_launch *launch =
      tn_launches_add(launches, "window", tn_small_grid(octets * epilogue.rows), TN_SMALL_BLOCK);
  tn_window_params params = {.x = image->data,
                             .weights = job->packed,
                             .pitch = (uint32_t)tn_view_row_pitch(image, 1),
                             .octets = tn_divisor_of(octets),
                             .rows = tn_axis_of(&y),
                             .columns = tn_axis_of(&x),
                             .pad_bottom = (int)y.pad_after,
                             .pad_right = (int)x.pad_after,
                             .epilogue = epilogue};
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_window = {
    {.name = "window",
     .variant_count = 1,
     .fit = fit,
     .propose = propose,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
