// Convolutions and matrix products in float16 or TF32 on Hopper, by kernels/hopper/product.cu.
#include "backends/cuda/tactics/wgmma.h"

#include "backends/cuda/tactics/product_cost.h"
#include "backends/cuda/tactics/tensor_map.h"
#include "ops/image/conv_merged.kernel.h"

#define DIRECT TN_WGMMA_DIRECT
#define STAGED TN_WGMMA_STAGED
#define SLIDING TN_WGMMA_SLIDING

static const tn_wgmma_shape shapes[] = {
    // Small layers: many tiles, or a split sum, to occupy the GPU.
    {64, 32, 1, 1, 1, DIRECT, TN_FITS_ANY_SHAPE},
    {64, 32, 1, 1, 2, DIRECT, TN_FITS},
    {64, 32, 1, 1, 4, DIRECT, TN_FITS},
    {64, 32, 1, 1, 8, DIRECT, TN_FITS},
    {64, 64, 1, 1, 1, DIRECT, TN_FITS_ANY_SHAPE},
    {64, 64, 1, 1, 2, DIRECT, TN_FITS},
    {64, 64, 1, 1, 4, DIRECT, TN_FITS_ANY_SHAPE},
    {64, 64, 1, 1, 8, DIRECT, TN_FITS},
    {64, 128, 1, 1, 1, DIRECT, TN_FITS_ANY_SHAPE},
    {64, 128, 1, 1, 2, DIRECT, TN_FITS},
    {128, 64, 2, 1, 1, DIRECT, TN_FITS_ANY_SHAPE},
    {128, 128, 2, 1, 1, DIRECT, TN_FITS},
    {128, 128, 2, 1, 2, DIRECT, TN_FITS},
    // Large layers: stores hidden behind another team's arithmetic.
    {128, 32, 1, 2, 1, DIRECT, TN_FITS_ANY_SHAPE},
    {128, 64, 1, 2, 1, DIRECT, TN_FITS},
    {128, 64, 1, 2, 1, STAGED, TN_FITS_ANY_SHAPE},
    {64, 128, 1, 2, 1, STAGED, TN_FITS},
    {128, 128, 1, 2, 1, DIRECT, TN_FITS},
    {128, 128, 1, 2, 1, STAGED, TN_FITS_ANY_SHAPE},
    {64, 256, 1, 2, 1, DIRECT, TN_FITS},
    {128, 256, 2, 1, 1, STAGED, TN_FITS},
    // A row of taps slides over one load of pixels.
    {64, 32, 1, 1, 1, SLIDING, TN_FITS},
    {64, 32, 1, 1, 2, SLIDING, TN_FITS},
    {64, 32, 1, 1, 4, SLIDING, TN_FITS},
    {64, 64, 1, 1, 1, SLIDING, TN_FITS_ANY_SHAPE},
    {128, 32, 2, 1, 1, SLIDING, TN_FITS},
    {128, 64, 2, 1, 1, SLIDING, TN_FITS_ANY_SHAPE},
    {128, 64, 2, 1, 2, SLIDING, TN_FITS},
    {128, 128, 2, 1, 1, SLIDING, TN_FITS},
    {256, 64, 2, 1, 1, SLIDING, TN_FITS},
    {128, 32, 1, 2, 1, SLIDING, TN_FITS_ANY_SHAPE},
    {128, 64, 1, 2, 1, SLIDING, TN_FITS_ANY_SHAPE},
    {128, 128, 1, 2, 1, SLIDING, TN_FITS_ANY_SHAPE},
    // A transformer's few tokens. Its widths are often multiples of 96.
    {64, 96, 1, 1, 1, DIRECT, TN_FITS},
    {64, 96, 1, 1, 2, DIRECT, TN_FITS},
    {64, 96, 1, 1, 3, DIRECT, TN_FITS},
    {64, 96, 1, 1, 4, DIRECT, TN_FITS},
    {64, 96, 1, 1, 6, DIRECT, TN_FITS},
    {64, 128, 1, 1, 4, DIRECT, TN_FITS},
    {128, 32, 2, 1, 1, DIRECT, TN_FITS},
    {128, 64, 2, 1, 4, DIRECT, TN_FITS},
    // Large matrices: two blocks share the loads of their weights.
    {128, 128, 1, 2, 1, STAGED, TN_FITS, .is_paired = true},
};

typedef tn_wgmma_problem problem;

static bool can_slide(const tn_product *product) {
  enum { MOST_TAPS = 7, LONGEST_REACH = 16 };
  const tn_sweep *x = &product->x;
  return x->taps > 1 && x->taps <= MOST_TAPS && x->stride == 1 &&
         (x->taps - 1) * x->dilation <= LONGEST_REACH && !product->shortcut;
}

static bool read_site(const tn_site *site, int variant, problem *p) {
  tn_product *product = &p->product;
  p->shape = &shapes[variant];
  bool slides = p->shape->mode == SLIDING;
  if (!tn_product_of_site(site, product) || !product->weights ||
      (product->type == TN_FLOAT32 && site->precision == TN_PRECISION_FP32) ||
      tn_product_is_depthwise(product) || (slides && !can_slide(product)))
    return false;
  if (!slides) tn_product_take_residual(site, product->type, product);
  p->packing = tn_packing_of(product, true);
  p->taps = slides ? product->x.taps : 1;
  p->reach = (p->taps - 1) * product->x.dilation;
  p->extra_rows = tn_product_scales_pixels(product) ? TN_GATE_ROWS : tn_round_up(p->reach, 8);
  p->panel_width = TN_BLOCK_BYTES / (int64_t)tn_type_size(product->type);
  p->depth = tn_min(
      tn_ceil_div(tn_max(p->packing.channels, product->shortcut_channels), p->panel_width / 4), 4);
  p->steps = p->packing.k_blocks / p->taps;
  return true;
}

static tn_fit fit(const tn_site *site, int variant) {
  const tn_value *output = tn_node_output(site->node);
  problem p;
  if (tn_gpu_of(site->backend)->arch != 90 || !read_site(site, variant, &p) ||
      !tn_epilogue_fits(site))
    return TN_UNFIT;
  const tn_wgmma_shape *shape = p.shape;
  bool can_stage = tn_site_format(site, output)->type == p.product.type &&
                   tn_site_has_rows(site, output, p.product.order);
  // Each tap takes whole k-blocks here, which wastes most of the loads on a first layer.
  bool is_thin = p.packing.k_blocks > 4 * tn_packing_of(&p.product, false).k_blocks;
  bool is_half_empty = shape->bn > 32 && p.packing.outputs <= shape->bn / 2;
  bool is_ragged = shape->bn == 96 && (p.packing.outputs % 96 || p.product.groups > 1);
  if (is_thin || is_half_empty || is_ragged || shape->split > p.steps ||
      (shape->mode == STAGED && !can_stage) || !tn_packing_suits_tile(&p.product, shape->bn))
    return TN_UNFIT;
  return shape->bn == 32 && p.packing.outputs > 32 ? TN_FITS : shape->fit;
}

// A sliding tile runs through the padded lines of the image. The padding before a line also serves
// after the one above.
static void widen_lines(problem *p) {
  tn_sweep *x = &p->product.x;
  int64_t shared = tn_min(tn_min(x->pad_before, x->pad_after), p->reach);
  *x = (tn_sweep){x->size,
                  x->out_size + p->reach - shared,
                  .taps = 1,
                  .stride = 1,
                  x->dilation,
                  x->pad_before,
                  x->pad_after - shared};
}

static bool read_problem(const tn_site *site, const tn_call *call, int variant, problem *p) {
  if (!read_site(site, variant, p) || !tn_product_measure(call, &p->product)) return false;
  p->multiprocessors = tn_gpu_of(site->backend)->multiprocessors;
  p->tiles_n = tn_ceil_div(p->packing.outputs, p->shape->bn);
  p->out_width = p->product.x.out_size;
  p->memory_cycles = tn_memory_cycles(call, &p->product);
  if (p->taps > 1) widen_lines(p);
  p->positions = p->product.pixels / p->out_width * p->product.x.out_size;
  return true;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  problem p;
  if (!tn_call_is_small(call) || !read_problem(site, call, choice.variant, &p)) return;
  tn_product shortcut = tn_product_shortcut(&p.product, call);
  if (p.shape->is_paired && !tn_product_is_pointwise(&p.product)) return;
  if (tn_map_can_sweep(&p.product) && tn_map_can_sweep(&shortcut) && p.positions < 1 << 30 &&
      p.packing.k_blocks < 1 << 24)
    tn_wgmma_propose(&p, choice, choices);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  static const char *const modes[] = {"", " staged", " sliding"};
  const tn_wgmma_shape *shape = &shapes[choice->variant];
  const int *options = choice->options;
  tn_phrase_add(phrase, " %dx%d%s%s", shape->bm, shape->bn, shape->teams > 1 ? " teams" : "",
                modes[shape->mode]);
  if (shape->is_paired) tn_phrase_add(phrase, " paired");
  if (shape->split > 1) tn_phrase_add(phrase, " split%d", shape->split);
  tn_phrase_add(phrase, " stages%d%s", options[TN_WGMMA_STAGES],
                options[TN_WGMMA_RESIDENT] ? " resident" : "");
  if (options[TN_WGMMA_PER_SM] > 1) tn_phrase_add(phrase, " x%d", options[TN_WGMMA_PER_SM]);
  if (options[TN_WGMMA_TILE_ROWS] < shape->bm)
    tn_phrase_add(phrase, " rows%d", options[TN_WGMMA_TILE_ROWS]);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  return tn_packed_size(site, true);
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  tn_pack(site, true, true, packed);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  problem p;
  if (!read_site(site, variant, &p)) return;
  tn_source_product(source, site, &p.product);
  tn_source_define(source, "X_TYPE", p.product.type);
  tn_source_define(source, "BM", p.shape->bm);
  tn_source_define(source, "BN", p.shape->bn);
  tn_source_define(source, "GROUPS", p.shape->groups);
  tn_source_define(source, "TEAMS", p.shape->teams);
  tn_source_define(source, "SPLIT", p.shape->split);
  tn_source_define(source, "PAIRED", p.shape->is_paired);
  tn_source_define(source, "STAGED", p.shape->mode == STAGED);
  tn_source_define(source, "TAPS", p.taps);
  tn_source_define(source, "EXTRA_ROWS", p.extra_rows);
  tn_source_define(source, "DEPTH", p.depth);
  tn_source_define(source, "MIN_BLOCKS", tn_wgmma_min_blocks(p.shape));
  tn_source_include(source, "hopper/product.cu");
}

// Also sets what depends on the maps' boxes.
static tn_status map_inputs(const tn_job *job, const problem *p, tn_hopper_params *params) {
  const tn_call *call = &job->call;
  const tn_view *in = call->args.in;
  int rows = params->tile_rows + (int)p->reach, gates = 0;
  if (p->product.prologue == TN_GATES) {
    gates = (int)tn_product_images_in(&p->product, rows);
    TN_TRY(tn_map_matrix(&in[TN_CONV_GATE], 1, gates, false, &params->second));
  }
  if (p->product.prologue == TN_RECTIFIES) {
    gates = 2;
    tn_view norm = tn_view_dense(p->product.type, &(tn_shape){2, {gates, p->packing.norm_pitch}},
                                 (char *)job->packed + tn_packing_norm_offset(p->packing));
    TN_TRY(tn_map_matrix(&norm, 1, gates, false, &params->second));
  }
  if (p->product.shortcut) {
    tn_product shortcut = tn_product_shortcut(&p->product, call);
    params->shortcut_rows = tn_axis_of(&shortcut.y);
    params->shortcut_columns = tn_axis_of(&shortcut.x);
    TN_TRY(tn_map_im2col(&shortcut, in[TN_SHORTCUT_IMAGE].data, rows, &params->second));
  }
  params->input_bytes = (rows + gates) * TN_BLOCK_BYTES;
  return params->im2col
             ? tn_map_im2col(&p->product, in->data, rows, &params->x)
             : tn_map_matrix(in, call->op->convolves ? 1 : in->rank - 1, rows, true, &params->x);
}

static tn_status map_results(const tn_call *call, const problem *p, tn_hopper_params *params) {
  enum { WARP_ROWS = 16 };
  int axis = p->product.order[call->args.out.rank - 1];
  if (params->has_residual)
    TN_TRY(tn_map_matrix(&call->operands[p->product.residual], axis, params->tile_rows, false,
                         &params->residual));
  if (p->shape->mode != STAGED) return NULL;
  return tn_map_matrix(&call->args.out, axis, WARP_ROWS, false, &params->staged_out);
}

// A block works that out for one tile only, and each block of a cluster must be left a step.
static bool can_skip_padding(const problem *p, const int *options) {
  const tn_product *product = &p->product;
  return product->y.dilation > 1 && !product->shortcut && !p->shape->is_paired &&
         p->steps / product->y.taps >= p->shape->split &&
         tn_wgmma_grid(p, options) == tn_wgmma_tiles(p, options) * p->shape->split;
}

static tn_hopper_params params_of(const tn_job *job, const problem *p) {
  const int *options = job->choice.options;
  const tn_product *product = &p->product;
  int64_t tiles = tn_wgmma_tiles(p, options), tiles_m = tn_wgmma_tiles_m(p, options);
  bool pixels_first = p->packing.outputs > p->positions && !options[TN_WGMMA_RESIDENT] &&
                      tiles > tn_wgmma_grid(p, options);
  return (tn_hopper_params){
      .weights = (const char *)job->packed + tn_packing_bias_bytes(p->packing),
      .bias = job->packed,
      .padded_outputs = (int)p->packing.padded_outputs,
      .tiles = (int)tiles,
      .tiles_m = (int)tiles_m,
      .positions = (int)p->positions,
      .out_width = (int)p->out_width,
      .pixels_first = pixels_first,
      .inner_tiles = tn_divisor_of(pixels_first ? tiles_m >> p->shape->is_paired : p->tiles_n),
      .tap_blocks = tn_divisor_of(p->packing.own_blocks / p->taps / tn_product_taps(product)),
      .row_steps = tn_divisor_of(product->x.taps),
      .image_pixels = tn_divisor_of(product->pixels / product->images),
      .groups = tn_groups_of(product),
      .rows = tn_axis_of(&product->y),
      .columns = tn_axis_of(&product->x),
      .steps = (int)p->steps,
      .own_steps = (int)(p->packing.own_blocks / p->taps),
      .im2col = p->taps > 1 || !tn_product_is_pointwise(product),
      .has_residual = product->residual >= 0,
      .skips_padding = can_skip_padding(p, options),
      .stages = options[TN_WGMMA_STAGES],
      .resident = options[TN_WGMMA_RESIDENT],
      .reverse = job->position % 2 == 1,
      .tile_rows = options[TN_WGMMA_TILE_ROWS],
      .epilogue = tn_epilogue_of_call(&job->call, product->order)};
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  problem p;
  if (!read_problem(&job->site, &job->call, job->choice.variant, &p))
    return tn_choice_refusal(&job->choice);
  tn_hopper_params params = params_of(job, &p);
  TN_TRY(map_inputs(job, &p, &params));
  TN_TRY(map_results(&job->call, &p, &params));
  tn_launch *launch = tn_launches_add(launches, "hopper", tn_wgmma_grid(&p, job->choice.options),
                                      128 * p.shape->groups * p.shape->teams + 32);
  launch->shared_bytes = (uint32_t)tn_wgmma_shared_bytes(&p, job->choice.options);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_wgmma = {
    {.name = "wgmma",
     .variant_count = TN_COUNT(shapes),
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};
