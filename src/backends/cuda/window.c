// Depthwise convolutions and pools, by kernels/window.cu.
#include "backends/cuda/epilogue.h"

enum { BLOCK_OCTETS };  // The one option, of global pools.

typedef struct {
  const char *kind;  // As window.cu names it.
  bool is_global, is_depthwise;
  tn_product product;  // For a pool, only its taps, order and program.
} window_step;

static bool read_site(const tn_site *site, window_step *w) {
  *w = (window_step){.kind = "DEPTHWISE", .is_depthwise = true};
  if (tn_product_of_site(site, &w->product)) return tn_product_is_depthwise(&w->product);
  tn_pool_kind pool;
  if (!tn_pool_of_site(site, &pool)) return false;
  const tn_node *node = site->node;
  const tn_window *window = node->params;
  const tn_info *output = &tn_node_output(node)->info;
  *w = (window_step){.kind = pool.is_max              ? "MAXIMUM"
                             : window->counts_padding ? "AVERAGE_WITH_PADDING"
                                                      : "AVERAGE",
                     .is_global = pool.is_global};
  w->product.y.taps = pool.is_global ? 0 : output->rank == 4 ? window->taps[0] : 1;
  w->product.x.taps = pool.is_global ? 0 : window->taps[output->rank - 3];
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

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  window_step w;
  tn_sweep y, x;
  tn_sweeps_of_call(call, &y, &x);
  if (!read_site(site, &w) || !tn_call_is_small(call) || !tn_sweep_is_small(&y) ||
      !tn_sweep_is_small(&x))
    return;
  if (!w.is_global) {
    tn_choices_add(choices, choice);
    return;
  }
  // Wide blocks read whole cache lines; narrow ones are more, and so fill a GPU at a small batch.
  const int64_t *dims = call->args.in[0].dims, octets = tn_ceil_div(dims[1], TN_OCTET);
  for (int wide = 1; wide <= 32 && wide < 2 * octets; wide *= 2) {
    int64_t blocks = dims[0] * tn_ceil_div(octets, wide);
    int64_t loads = tn_ceil_div(y.size * x.size * wide, TN_SMALL_BLOCK);
    int64_t waves = tn_ceil_div(blocks, 4 * (int64_t)tn_gpu_of(site->backend)->multiprocessors);
    choice.options[BLOCK_OCTETS] = wide;
    choice.seconds =
        1e-6 * (1 + (double)waves * (1 + 0.15 * (double)loads * (wide == 1 ? 1.5 : 1)));
    tn_choices_add(choices, choice);
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  if (choice->options[BLOCK_OCTETS])
    tn_phrase_add(phrase, " global octets%d", choice->options[BLOCK_OCTETS]);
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
  int wide = job->choice.options[BLOCK_OCTETS];
  // For a global pool, the blocks for an image; otherwise the threads for a pixel.
  int64_t pieces = tn_ceil_div(epilogue.columns, TN_OCTET * tn_max(wide, 1));
  int64_t count = pieces * epilogue.rows;
  tn_launch *launch = tn_launches_add(launches, "window",
                                      w.is_global ? count : tn_small_grid(count), TN_SMALL_BLOCK);
  tn_window_params params = {.x = image->data,
                             .weights = job->packed,
                             .pitch = (uint32_t)tn_view_row_pitch(image, 1),
                             .octets = tn_divisor_of(pieces),
                             .rows = tn_axis_of(&y),
                             .columns = tn_axis_of(&x),
                             .pad_bottom = (int)y.pad_after,
                             .pad_right = (int)x.pad_after,
                             .block_octets = wide,
                             .epilogue = epilogue};
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_window = {
    {.name = "window",
     .variant_count = 1,
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
