// Convolutions and matrix products in float16 on Hopper, by kernels/hopper/product.cu.
#include "backends/cuda/pack.h"
#include "backends/cuda/tensor_map.h"

// The options. PER_SM bounds the grid; a block then takes tile after tile.
enum { STAGES, RESIDENT, PER_SM, TILE_ROWS };

enum { SM_SHARED_BYTES = 228 * 1024, RESERVED_BYTES = 1024 };  // The latter for each block.

// The kernel's macros.
typedef struct {
  int bm, bn, groups, teams, split;
  bool staged;
  tn_fit fit;
} tile_shape;

static const tile_shape shapes[] = {
    // Small layers: many tiles, or a split sum, to occupy the GPU.
    {64, 32, 1, 1, 1, false, TN_FITS},
    {64, 32, 1, 1, 2, false, TN_FITS},
    {64, 32, 1, 1, 4, false, TN_FITS},
    {64, 64, 1, 1, 1, false, TN_FITS_ANY_SHAPE},
    {64, 64, 1, 1, 2, false, TN_FITS},
    {64, 64, 1, 1, 4, false, TN_FITS_ANY_SHAPE},
    {64, 64, 1, 1, 8, false, TN_FITS},
    {64, 128, 1, 1, 1, false, TN_FITS_ANY_SHAPE},
    {64, 128, 1, 1, 2, false, TN_FITS},
    {64, 128, 1, 1, 4, false, TN_FITS},
    {128, 64, 2, 1, 1, false, TN_FITS},
    {128, 64, 2, 1, 4, false, TN_FITS},
    // Large layers: stores hidden behind another team's arithmetic.
    {128, 64, 1, 2, 1, false, TN_FITS},
    {128, 64, 1, 2, 1, true, TN_FITS_ANY_SHAPE},
    {128, 128, 1, 2, 1, false, TN_FITS},
    {128, 128, 1, 2, 1, true, TN_FITS_ANY_SHAPE},
    {64, 256, 1, 2, 1, false, TN_FITS},
    {128, 256, 2, 1, 1, true, TN_FITS},
};

// Up to 64 sums a thread, the registers are capped so that two blocks fit on a multiprocessor.
static int min_blocks(const tile_shape *shape) {
  return shape->bm / shape->groups * shape->bn <= 64 * 128 ? 2 : 1;
}

static int threads_of(const tile_shape *shape) { return 128 * shape->groups * shape->teams + 32; }

// Mirrors Layout in pipeline.cuh.
static int64_t shared_bytes(const tile_shape *shape, int64_t stages, int64_t weight_slots) {
  int scratch = shape->split > 1 ? shape->bm * shape->bn * 4
                                 : shape->staged * shape->groups * shape->teams * 16384;
  return scratch + TN_BLOCK_BYTES * (stages * shape->bm + weight_slots * shape->bn) + 512;
}

static bool read_product(const tn_site *site, tn_product *product) {
  if (!tn_product_of_site(site, product)) return false;
  tn_product_take_residual(site, TN_FLOAT16, product);
  return true;
}

static tn_fit fit(const tn_site *site, int variant) {
  const tile_shape *shape = &shapes[variant];
  const tn_value *output = tn_node_output(site->node);
  tn_product product;
  if (tn_gpu_of(site->backend)->arch != 90 || !read_product(site, &product) ||
      product.type != TN_FLOAT16 || !product.weights || product.groups > 1 ||
      !tn_epilogue_fits(site))
    return TN_UNFIT;
  tn_packing packing = tn_packing_of(&product, true);
  bool can_stage = tn_site_format(site, output)->type == TN_FLOAT16 &&
                   tn_site_has_rows(site, output, product.order);
  // Each tap takes whole k-blocks here, which wastes most of the work on a first layer.
  bool is_thin = packing.k_blocks > 4 * tn_packing_of(&product, false).k_blocks;
  if (is_thin || packing.padded_outputs % shape->bn || shape->split > packing.k_blocks ||
      (shape->staged && !can_stage))
    return TN_UNFIT;
  return shape->fit;
}

typedef struct {
  tn_product product;
  tn_packing packing;
  const tile_shape *shape;
  int64_t multiprocessors, tiles_n;
  int64_t blocks;  // The k-blocks of a tile that one block sums,
  int64_t steps;   // and the slots of the ring that takes, with the residual's.
} problem;

static bool read_problem(const tn_site *site, const tn_call *call, int variant, problem *p) {
  if (!read_product(site, &p->product) || !tn_product_measure(call, &p->product)) return false;
  p->packing = tn_packing_of(&p->product, true);
  p->shape = &shapes[variant];
  p->multiprocessors = tn_gpu_of(site->backend)->multiprocessors;
  p->tiles_n = tn_ceil_div(p->product.outputs, p->shape->bn);
  p->blocks = tn_ceil_div(p->packing.k_blocks, p->shape->split);
  p->steps = p->blocks + (p->product.residual >= 0 ? tn_ceil_div(p->shape->bn, 64) : 0);
  return true;
}

static int64_t tile_count(const problem *p, const int *options) {
  return tn_ceil_div(p->product.pixels, options[TILE_ROWS]) * p->tiles_n;
}

// With resident weights, all of a block's tiles must have the same outputs.
static int64_t grid_size(const problem *p, const int *options) {
  int64_t blocks = tile_count(p, options) * p->shape->split;
  int64_t most = p->multiprocessors * options[PER_SM];
  if (p->shape->split > 1 || blocks <= most) return blocks;
  return options[RESIDENT] ? most - most % p->tiles_n : most;
}

// Clusters of more than two blocks can use only about six sevenths of the multiprocessors.
static int64_t usable_multiprocessors(const problem *p) {
  return p->shape->split > 2 ? tn_max(p->multiprocessors * 6 / 7, 1) : p->multiprocessors;
}

static int64_t launch_shared_bytes(const problem *p, const int *options) {
  return shared_bytes(p->shape, options[STAGES], options[RESIDENT] ? p->blocks : options[STAGES]);
}

// In cycles of a multiprocessor, with constants fitted to timings on an H100. A k-block goes at the
// pace of the slowest of the tensor cores, their reads of shared memory, the loads from L2, and the
// latency that the ring cannot hide.
static double estimate(const problem *p, const int *options) {
  const double row_load = TN_BLOCK_BYTES / 53.0;
  const tile_shape *shape = p->shape;
  int64_t grid = grid_size(p, options), work = tile_count(p, options) * shape->split;
  double together = (double)tn_ceil_div(grid, usable_multiprocessors(p));
  double rounds = (double)tn_ceil_div(work, grid);
  double rows = options[TILE_ROWS];
  double blocks = (double)p->blocks;

  // The first weights load while the previous kernel still runs, the more so if there is room for
  // both.
  double early_blocks = options[RESIDENT] ? blocks : fmin(blocks, options[STAGES]);
  bool leaves_room = together * (double)launch_shared_bytes(p, options) < SM_SHARED_BYTES / 2.0;
  double start = 2400 + 560 * (together - 1) +
                 together * early_blocks * shape->bn * row_load * (leaves_room ? 0.3 : 0.7);

  double late_share = options[RESIDENT] ? 0 : 1 - early_blocks / (blocks * rounds);
  double math = shape->bm / 16.0 * fmax(shape->bn / 2.0, 20 + shape->bn / 4.0);
  double k_block = fmax(together * fmax(math, (rows + shape->bn * late_share) * row_load),
                        1250.0 / options[STAGES]);
  double sum = blocks * k_block + together * (double)(p->steps - p->blocks) * rows * row_load;
  double store = rows * shape->bn / (shape->staged ? 19.5 : 17.0) / shape->split;
  bool hides_stores = shape->teams > 1 || together > 1;
  double tiles =
      hides_stores ? rounds * fmax(sum, together * store) + store : rounds * (sum + store + 320);
  double reduce = shape->split > 1 ? 520 + together * shape->bm * shape->bn / 4.4 : 0;
  return (start + tiles + reduce) / 1.7e9;
}

// A half or a third of the shared memory leaves room for a second block, or for the next step's.
static void propose_share(const problem *p, int share, tn_choice choice, tn_choices *choices) {
  const tile_shape *shape = p->shape;
  int *options = choice.options;
  int64_t tiles = tile_count(p, options), resident = options[RESIDENT];
  int64_t room =
      SM_SHARED_BYTES / share - RESERVED_BYTES - shared_bytes(shape, 0, resident * p->blocks);
  int64_t stages = tn_min(room / (TN_BLOCK_BYTES * (shape->bm + !resident * (int64_t)shape->bn)),
                          TN_HOPPER_STAGES);
  int64_t most = shape->split > 1 ? 1
                                  : tn_min(tn_min(share, min_blocks(shape)),
                                           tn_ceil_div(tiles, p->multiprocessors));
  for (options[PER_SM] = 1; options[PER_SM] <= most; options[PER_SM]++) {
    int64_t grid = grid_size(p, options), each = grid ? tn_ceil_div(tiles * shape->split, grid) : 0;
    bool is_wasteful = each > 8 && options[PER_SM] < share;
    bool is_resident_anyway = !resident && each == 1 && stages >= p->steps;
    // The consumers hold one slot while they wait for the next, so one would never do for two.
    if (!grid || stages < tn_min(3, p->steps * each) || is_wasteful || is_resident_anyway) continue;
    options[STAGES] = (int)tn_min(stages, p->steps * each);
    choice.seconds = estimate(p, options);
    tn_choices_add(choices, choice);
  }
}

static void propose_rows(const problem *p, int64_t rows, tn_choice choice, tn_choices *choices) {
  choice.options[TILE_ROWS] = (int)rows;
  int64_t tiles = tile_count(p, choice.options);
  if (p->shape->split > 1 && tiles * p->shape->split > 2 * p->multiprocessors) return;
  if (p->shape->teams > 1 && tiles <= p->multiprocessors) return;
  for (int share = 1; share <= 3; share++)
    for (choice.options[RESIDENT] = 0; choice.options[RESIDENT] <= 1; choice.options[RESIDENT]++)
      propose_share(p, share, choice, choices);
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  problem p;
  if (!tn_call_is_small(call) || !read_problem(site, call, choice.variant, &p) ||
      !tn_map_can_sweep(&p.product.y) || !tn_map_can_sweep(&p.product.x) ||
      p.packing.k_blocks > 1 << 24)
    return;
  int64_t pixels = p.product.pixels;
  int64_t fewest = tn_ceil_div(pixels, p.shape->bm);
  int64_t columns = p.tiles_n * p.shape->split;
  if (p.shape->staged || fewest * columns > 2 * p.multiprocessors) {
    propose_rows(&p, p.shape->bm, choice, choices);
    return;
  }
  // Short tiles spread a small layer over more multiprocessors, and keep the copy engine off rows
  // that do not exist.
  int64_t counts[] = {fewest, p.multiprocessors / columns, usable_multiprocessors(&p) / columns};
  for (size_t i = 0; i < TN_COUNT(counts); i++)
    if (counts[i] >= fewest && counts[i] <= 2 * fewest)
      propose_rows(&p, tn_ceil_div(pixels, counts[i]), choice, choices);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  const tile_shape *shape = &shapes[choice->variant];
  const int *options = choice->options;
  tn_phrase_add(phrase, " %dx%d%s%s", shape->bm, shape->bn, shape->teams > 1 ? " teams" : "",
                shape->staged ? " staged" : "");
  if (shape->split > 1) tn_phrase_add(phrase, " split%d", shape->split);
  tn_phrase_add(phrase, " stages%d%s", options[STAGES], options[RESIDENT] ? " resident" : "");
  if (options[PER_SM] > 1) tn_phrase_add(phrase, " x%d", options[PER_SM]);
  if (options[TILE_ROWS] < shape->bm) tn_phrase_add(phrase, " rows%d", options[TILE_ROWS]);
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  return tn_packed_size(site, true);
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  tn_pack(site, true, false, packed);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  const tile_shape *shape = &shapes[variant];
  tn_product product;
  read_product(site, &product);
  tn_source_epilogue(source, site, &product.rest, product.order, TN_OCTET);
  tn_source_define(source, "BM", shape->bm);
  tn_source_define(source, "BN", shape->bn);
  tn_source_define(source, "GROUPS", shape->groups);
  tn_source_define(source, "TEAMS", shape->teams);
  tn_source_define(source, "SPLIT", shape->split);
  tn_source_define(source, "STAGED", shape->staged);
  tn_source_define(source, "MIN_BLOCKS", min_blocks(shape));
  tn_source_include(source, "hopper/product.cu");
}

static tn_status map_tensors(const tn_call *call, const problem *p, tn_hopper_params *params) {
  enum { WARP_ROWS = 16 };
  const tn_view *x = &call->args.in[0];
  int axis = p->product.order[call->args.out.rank - 1], rows = params->tile_rows;
  if (params->has_residual)
    TN_TRY(tn_map_matrix(&call->operands[p->product.residual], axis, rows, &params->residual));
  if (p->shape->staged)
    TN_TRY(tn_map_matrix(&call->args.out, axis, WARP_ROWS, &params->staged_out));
  return params->im2col
             ? tn_map_im2col(&p->product, x->data, rows, &params->x)
             : tn_map_matrix(x, call->op == &tn_op_conv ? 1 : x->rank - 1, rows, &params->x);
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  problem p;
  if (!read_problem(&job->site, &job->call, job->choice.variant, &p))
    return tn_choice_refusal(&job->choice);
  const int *options = job->choice.options;
  tn_launch *launch =
      tn_launches_add(launches, "hopper", grid_size(&p, options), threads_of(p.shape));
  launch->shared_bytes = (uint32_t)launch_shared_bytes(&p, options);
  tn_hopper_params params = {
      .weights = (const char *)job->packed + tn_packing_bias_bytes(p.packing),
      .bias = job->packed,
      .padded_outputs = (int)p.packing.padded_outputs,
      .tiles_m = (int)tn_ceil_div(p.product.pixels, options[TILE_ROWS]),
      .tiles_n = tn_divisor_of(p.tiles_n),
      .tap_blocks = tn_divisor_of(p.packing.k_blocks / tn_product_taps(&p.product)),
      .taps_x = tn_divisor_of(p.product.x.taps),
      .rows = tn_axis_of(&p.product.y),
      .columns = tn_axis_of(&p.product.x),
      .k_blocks = (int)p.packing.k_blocks,
      .im2col = !tn_product_is_pointwise(&p.product),
      .has_residual = p.product.residual >= 0,
      .stages = options[STAGES],
      .resident = options[RESIDENT],
      .reverse = job->position % 2 == 1,
      .tile_rows = options[TILE_ROWS],
      .epilogue = tn_epilogue_of_call(&job->call, p.product.order)};
  TN_TRY(map_tensors(&job->call, &p, &params));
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
