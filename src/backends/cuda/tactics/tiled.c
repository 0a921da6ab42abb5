// Convolutions and matrix products by kernels/tiled.cu. The tactic "mma" uses the tensor cores, in
// float16 or TF32; "fma" is for strict float32, and for GPUs that lack them.
#include "backends/cuda/tactics/pack.h"
#include "backends/cuda/tactics/product_cost.h"
#include "ops/image/conv_merged.kernel.h"

enum { SPLITS };  // The one option: blocks that share a tile's sum, through the workspace.

typedef struct {
  int bm, bn, warp_m, warp_n;
  tn_fit fit;
} tile_shape;

static const tile_shape shapes[] = {
    {32, 64, 16, 32, TN_FITS},  {64, 64, 32, 32, TN_FITS_ANY_SHAPE}, {128, 32, 32, 32, TN_FITS},
    {128, 64, 64, 32, TN_FITS}, {128, 128, 64, 32, TN_FITS},
};

static int stage_bytes(const tile_shape *shape) { return (shape->bm + shape->bn) * TN_BLOCK_BYTES; }

// Before sm_80, copies are not asynchronous, so a third stage would gain nothing.
static int stages_of(const tn_gpu *gpu, const tile_shape *shape) {
  return (int)tn_min(gpu->arch >= 80 ? 3 : 2, gpu->block_shared_bytes / stage_bytes(shape));
}

static bool uses_tensor_cores(const tn_site *site, const tn_product *product) {
  int arch = tn_gpu_of(site->backend)->arch;
  return product->type == TN_FLOAT16 ? arch >= 75
                                     : arch >= 80 && site->precision != TN_PRECISION_FP32;
}

static tn_fit fit(const tn_site *site, int variant, bool tensor_cores) {
  tn_product product;
  const tile_shape *shape = &shapes[variant];
  if (!tn_product_of_site(site, &product) || tn_product_is_depthwise(&product) ||
      !tn_packing_suits_tile(&product, shape->bn) || !tn_epilogue_fits(site) ||
      uses_tensor_cores(site, &product) != tensor_cores ||
      stages_of(tn_gpu_of(site->backend), shape) < 2)
    return TN_UNFIT;
  return product.weights && shape->bn > 64 && product.groups * product.outputs <= 64 ? TN_UNFIT
                                                                                     : shape->fit;
}

static tn_fit fit_mma(const tn_site *site, int variant) { return fit(site, variant, true); }
static tn_fit fit_fma(const tn_site *site, int variant) { return fit(site, variant, false); }

typedef struct {
  tn_product product;
  tn_packing packing;
  const tile_shape *shape;
  int64_t tiles_m, tiles_n, tiles;
  size_t right_bytes;  // Of the workspace, for weights that are packed at each run.
} problem;

static bool read_problem(const tn_site *site, const tn_call *call, int variant, problem *p) {
  tn_product *product = &p->product;
  if (!tn_product_of_site(site, product) || !tn_product_measure(call, product)) return false;
  p->packing = tn_packing_of(product, false);
  p->shape = &shapes[variant];
  p->tiles_m = tn_ceil_div(product->pixels / product->batches, p->shape->bm);
  p->tiles_n = tn_ceil_div(p->packing.outputs, p->shape->bn);
  p->tiles = product->batches * p->tiles_m * p->tiles_n;
  p->right_bytes =
      product->weights ? 0 : (size_t)product->batches * tn_packing_weight_bytes(p->packing);
  return true;
}

// In cycles of a multiprocessor, which takes its blocks' k-blocks at the pace of the slowest of its
// arithmetic, its loads, and the latency that its resident blocks cannot hide.
static double estimate(const tn_site *site, const tn_call *call, const problem *p, int64_t splits) {
  const tn_gpu *gpu = tn_gpu_of(site->backend);
  const tile_shape *shape = p->shape;
  double depth = TN_BLOCK_BYTES / (double)tn_type_size(p->product.type);
  double area = shape->bm * shape->bn;
  double rate = !uses_tensor_cores(site, &p->product) ? 80
                : p->product.type == TN_FLOAT16       ? 600
                                                      : 300;
  double k_block = fmax(area * depth / rate, stage_bytes(shape) / 24.0);
  double blocks = (double)tn_ceil_div(p->tiles * splits, gpu->multiprocessors);
  double together = fmin(blocks, fmin(4, gpu->block_shared_bytes / (3.0 * stage_bytes(shape))));
  double k_blocks = (double)tn_ceil_div(p->packing.k_blocks, splits);
  double block =
      k_blocks * fmax(k_block, 510 / together) + area * (0.08 + 0.011 * p->product.rest.count);
  double busy = TN_SLOWEST(blocks * block, 1.1 * tn_memory_cycles(call, &p->product));
  double reduce = splits > 1 ? 260 + 340 * (double)splits + 0.44 * blocks * area : 0;
  return (2900 + busy + reduce) / TN_CYCLES_A_SECOND;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  problem p;
  if (!tn_call_is_small(call) || !read_problem(site, call, choice.variant, &p) ||
      !tn_sweep_is_small(&p.product.y) || !tn_sweep_is_small(&p.product.x) ||
      p.right_bytes > INT32_MAX || p.packing.k_blocks > 1 << 24)
    return;
  int64_t most_blocks = 4 * (int64_t)tn_gpu_of(site->backend)->multiprocessors;
  for (int64_t splits = 1; splits == 1 || (splits <= 64 && 2 * splits <= p.packing.k_blocks &&
                                           splits * p.tiles <= most_blocks);
       splits *= 2) {
    size_t partials =
        splits > 1 ? (size_t)(splits * p.product.pixels * p.packing.padded_outputs) : 0;
    choice.options[SPLITS] = (int)splits;
    choice.workspace = p.right_bytes + partials * sizeof(float);
    choice.seconds = estimate(site, call, &p, splits);
    tn_choices_add(choices, choice);
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " %dx%d", shapes[choice->variant].bm, shapes[choice->variant].bn);
  if (choice->options[SPLITS] > 1) tn_phrase_add(phrase, " split%d", choice->options[SPLITS]);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  return tn_packed_size(site, false);
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  tn_pack(site, false, tactic == &tn_cuda_mma.base, packed);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  const tile_shape *shape = &shapes[variant];
  tn_product product;
  tn_product_of_site(site, &product);
  tn_source_product(source, site, &product);
  tn_source_define(source, "SHORTCUT", product.shortcut != NULL);
  tn_source_define(source, "X_TYPE", product.type);
  tn_source_define(source, "TENSOR_CORES", uses_tensor_cores(site, &product));
  tn_source_define(source, "BM", shape->bm);
  tn_source_define(source, "BN", shape->bn);
  tn_source_define(source, "WARP_M", shape->warp_m);
  tn_source_define(source, "WARP_N", shape->warp_n);
  tn_source_define(source, "STAGES", stages_of(tn_gpu_of(site->backend), shape));
  if (!product.weights)
    tn_source_define(source, "RIGHT_TYPE",
                     tn_site_format(site, tn_node_input(site->node, 1))->type);
  tn_source_include(source, "tiled.cu");
}

static void add_second_input(const tn_call *call, const tn_product *product,
                             tn_tiled_params *params) {
  const tn_view *second =
      &call->args.in[product->prologue == TN_GATES ? TN_CONV_GATE : TN_SHORTCUT_IMAGE];
  tn_product shortcut = tn_product_shortcut(product, call);
  params->second = second->data;
  params->second_pitch = (uint32_t)tn_view_row_pitch(second, 1);
  params->shortcut_channels = (uint32_t)shortcut.channels;
  params->shortcut_rows = tn_axis_of(&shortcut.y);
  params->shortcut_columns = tn_axis_of(&shortcut.x);
}

static tn_tiled_params params_of(const tn_job *job, const problem *p) {
  const tn_product *product = &p->product;
  tn_tiled_params params = {.x = job->call.args.in[0].data,
                            .weights = job->workspace,
                            .partials = (float *)((char *)job->workspace + p->right_bytes),
                            .pitch = (uint32_t)product->pitch,
                            .channels = (uint32_t)(product->groups * product->channels),
                            .padded_outputs = (uint32_t)p->packing.padded_outputs,
                            .batch_pixels = (uint32_t)(product->pixels / product->batches),
                            .rows = tn_axis_of(&product->y),
                            .columns = tn_axis_of(&product->x),
                            .tap_chunks = tn_divisor_of(p->packing.tap_chunks),
                            .taps_x = tn_divisor_of(product->x.taps),
                            .tiles_m = tn_divisor_of(p->tiles_m),
                            .tiles_n = tn_divisor_of(p->tiles_n),
                            .chunks = (uint32_t)(p->packing.tap_chunks * tn_product_taps(product)),
                            .groups = tn_groups_of(product),
                            .own_blocks = (uint32_t)p->packing.own_blocks,
                            .k_blocks = (uint32_t)p->packing.k_blocks,
                            .splits = (uint32_t)job->choice.options[SPLITS],
                            .batches = (uint32_t)product->batches,
                            .epilogue = tn_epilogue_of_call(&job->call, product->order)};
  if (product->prologue == TN_GATES || product->shortcut)
    add_second_input(&job->call, product, &params);
  if (product->prologue == TN_RECTIFIES) {
    params.second = (const char *)job->packed + tn_packing_norm_offset(p->packing);
    params.second_pitch = (uint32_t)p->packing.norm_pitch;
  }
  if (product->weights) {
    params.bias = job->packed;
    params.weights = (char *)job->packed + tn_packing_bias_bytes(p->packing);
  } else {
    tn_view right = tn_product_right_operand(&job->call);
    params.right = tn_access_of_view(&right, product->order, right.rank - 2);
    tn_divisors_of_view(&right, product->order, right.rank - 2, params.right_outer);
    params.right_depth_stride = (uint32_t)right.strides[right.rank - 2];
  }
  return params;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  problem p;
  if (!read_problem(&job->site, &job->call, job->choice.variant, &p))
    return tn_choice_refusal(&job->choice);
  const tile_shape *shape = p.shape;
  tn_tiled_params params = params_of(job, &p);
  if (p.right_bytes)
    tn_launches_add(launches, "pack", tn_small_grid((int64_t)p.right_bytes / TN_CHUNK_BYTES),
                    TN_SMALL_BLOCK);
  tn_launch *launch = tn_launches_add(
      launches, "tiled", p.tiles, 32 * (shape->bm / shape->warp_m) * (shape->bn / shape->warp_n));
  int64_t stages = tn_min(stages_of(tn_gpu_of(job->site.backend), shape),
                          tn_ceil_div(params.k_blocks, params.splits));
  launch->splits = params.splits;
  launch->shared_bytes = (uint32_t)(stages * stage_bytes(shape));
  if (params.splits > 1)
    tn_launches_add(launches, "reduce",
                    tn_small_grid(p.product.pixels * params.padded_outputs / TN_OCTET),
                    TN_SMALL_BLOCK);
  for (int i = 0; i < launches->count; i++) TN_LAUNCH_WITH(&launches->items[i], params);
  return NULL;
}

#define TILED(id)                      \
  {{.name = #id,                       \
    .variant_count = TN_COUNT(shapes), \
    .fit = fit_##id,                   \
    .propose = propose,                \
    .describe = describe,              \
    .packed_size = packed_size,        \
    .pack = pack},                     \
   write_source,                       \
   configure}

const tn_cuda_tactic tn_cuda_mma = TILED(mma), tn_cuda_fma = TILED(fma);
