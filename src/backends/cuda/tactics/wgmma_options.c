// The ways to launch a variant of "wgmma", and what each is expected to cost.
#include "backends/cuda/tactics/product_cost.h"
#include "backends/cuda/tactics/wgmma.h"

enum {
  STAGES = TN_WGMMA_STAGES,
  RESIDENT = TN_WGMMA_RESIDENT,
  PER_SM = TN_WGMMA_PER_SM,
  TILE_ROWS = TN_WGMMA_TILE_ROWS,
};

typedef tn_wgmma_problem problem;

// The steps of a tile that one block sums, and the slots of the ring that takes.
static int64_t block_steps(const problem *p) { return tn_ceil_div(p->steps, p->shape->split); }
static int64_t block_slots(const problem *p) {
  return block_steps(p) +
         (p->product.residual >= 0 ? tn_ceil_div(p->shape->bn, p->panel_width) : 0);
}

// Mirrors Layout in pipeline.cuh.
static int64_t shared_bytes(const problem *p, int64_t stages, bool is_resident) {
  const tn_wgmma_shape *shape = p->shape;
  int scratch = shape->split > 1                 ? shape->bm * shape->bn * 4
                : shape->mode == TN_WGMMA_STAGED ? shape->groups * shape->teams * 16384
                                                 : 0;
  int64_t rows = stages * (shape->bm + p->extra_rows) +
                 (is_resident ? block_steps(p) : stages) * p->taps * shape->bn;
  return scratch + TN_BLOCK_BYTES * rows + 512;
}

int64_t tn_wgmma_shared_bytes(const problem *p, const int *options) {
  return shared_bytes(p, options[STAGES], options[RESIDENT]);
}

// The last pair's second tile may lie wholly outside.
int64_t tn_wgmma_tiles_m(const problem *p, const int *options) {
  return tn_round_up(tn_ceil_div(p->positions, options[TILE_ROWS]), 1 + p->shape->is_paired);
}

int64_t tn_wgmma_tiles(const problem *p, const int *options) {
  return tn_wgmma_tiles_m(p, options) * p->tiles_n;
}

// With resident weights, all of a block's tiles must have the same outputs.
int64_t tn_wgmma_grid(const problem *p, const int *options) {
  int64_t blocks = tn_wgmma_tiles(p, options) * p->shape->split;
  int64_t most = p->multiprocessors * options[PER_SM];
  if (p->shape->split > 1 || blocks <= most) return blocks;
  return most - most % (options[RESIDENT] ? p->tiles_n : 1 + p->shape->is_paired);
}

// Clusters of more than two blocks can use only about six sevenths of the multiprocessors.
static int64_t usable_multiprocessors(const problem *p) {
  return p->shape->split > 2 ? tn_max(p->multiprocessors * 6 / 7, 1) : p->multiprocessors;
}

// In cycles, to finish a tile: of what its multiprocessor shares, and of the time that it takes.
typedef struct {
  double shared, elapsed;
} finishing;

static finishing finishing_of(const problem *p, double rows) {
  const tn_wgmma_shape *shape = p->shape;
  const tn_program *program = &p->product.rest;
  double columns = (double)tn_round_up(tn_ceil_div(p->packing.outputs, p->tiles_n), 32);
  double results = shape->bm * columns / shape->split, operands = tn_program_operands(program);
  double traffic = ((shape->mode == TN_WGMMA_STAGED ? 0.136 : 0.159) + 0.26 * operands) * 64 /
                   (double)p->panel_width;
  return (finishing){
      results * (traffic * rows / shape->bm + 0.007 * program->count),
      560 + results / shape->groups * (0.029 + 0.025 * program->count + 0.087 * operands)};
}

// A multiprocessor is kept busy by its tensor cores, its loads or its stores; by the latency that
// the ring cannot hide; by a team's own chain of steps; or by the cache that all of them read. The
// constants are cycles, fitted to timings on an H100.
static double estimate(const problem *p, const int *options) {
  const tn_wgmma_shape *shape = p->shape;
  int64_t grid = tn_wgmma_grid(p, options), work = tn_wgmma_tiles(p, options) * shape->split;
  double together = (double)tn_ceil_div(grid, usable_multiprocessors(p));
  double tiles = (double)tn_ceil_div(work, usable_multiprocessors(p));
  double rounds = (double)tn_ceil_div(work, grid), stages = options[STAGES];
  double steps = (double)block_steps(p), slots = (double)block_slots(p);
  double rows = options[TILE_ROWS], weight_rows = (double)(p->taps * shape->bn);

  // The first weights load while the previous kernel still runs, but all blocks share the cache.
  double early_steps = options[RESIDENT] ? steps : fmin(steps, stages);
  double start = 2100 + 220 * together + 0.0216 * (double)grid * early_steps * weight_rows;

  double late_steps = options[RESIDENT] ? 0 : steps - early_steps / rounds;
  double late_rows = late_steps * weight_rows / (1 + shape->is_paired);
  double load = 1.53 * slots * rows + 0.58 * late_rows;
  double cache = 0.0184 * (double)work * (slots * rows + late_rows);
  double wgmmas = (double)(p->taps * p->depth) * shape->bm / 64;
  double math = steps * (wgmmas * fmax(0.362 * shape->bn, 18 + 0.115 * shape->bn) +
                         3.8 * tn_product_scales_pixels(&p->product) * shape->bm);
  double ring = stages < slots * rounds ? slots * (580 + load / steps) / (stages - 1) : 0;
  finishing finish = finishing_of(p, rows);
  double chain =
      ceil(rounds / shape->teams) * (TN_SLOWEST(math + 15 * steps, load) + finish.elapsed);
  double busy = TN_SLOWEST(tiles * math, tiles * load, tiles * finish.shared, rounds * ring, chain,
                           cache, p->memory_cycles);
  double reduce = shape->split > 1 ? 330 + 0.22 * together * shape->bm * shape->bn : 0;
  return (start + busy + reduce) / TN_CYCLES_A_SECOND;
}

// A half or a third of the shared memory leaves room for a second block, or for the next step's.
static void propose_share(const problem *p, int share, tn_choice choice, tn_choices *choices) {
  const tn_wgmma_shape *shape = p->shape;
  int *options = choice.options;
  int64_t tiles = tn_wgmma_tiles(p, options), slots = block_slots(p);
  int64_t fixed = shared_bytes(p, 0, options[RESIDENT]);
  int64_t room = tn_hopper_block_bytes(share) - fixed;
  int64_t stages = tn_min(room / (shared_bytes(p, 1, options[RESIDENT]) - fixed), TN_HOPPER_STAGES);
  int64_t most = shape->split > 1 ? 1
                                  : tn_min(tn_min(share, tn_wgmma_min_blocks(shape)),
                                           tn_ceil_div(tiles, p->multiprocessors));
  for (options[PER_SM] = 1; options[PER_SM] <= most; options[PER_SM]++) {
    int64_t grid = tn_wgmma_grid(p, options);
    int64_t each = grid ? tn_ceil_div(tiles * shape->split, grid) : 0;
    bool is_wasteful = each > 8 && options[PER_SM] < share;
    bool is_resident_anyway = !options[RESIDENT] && each == 1 && stages >= slots;
    // The consumers hold one slot while they wait for the next, so one would never do for two, and
    // two do only for long steps.
    int64_t fewest = tn_min(p->taps > 1 ? 2 : 3, slots * each);
    if (!grid || stages < fewest || is_wasteful || is_resident_anyway) continue;
    options[STAGES] = (int)tn_min(stages, slots * each);
    choice.seconds = estimate(p, options);
    tn_choices_add(choices, choice);
  }
}

static void propose_rows(const problem *p, int64_t rows, tn_choice choice, tn_choices *choices) {
  choice.options[TILE_ROWS] = (int)rows;
  int64_t tiles = tn_wgmma_tiles(p, choice.options);
  if (p->shape->split > 1 && tiles * p->shape->split > 2 * p->multiprocessors) return;
  if (p->shape->teams > 1 && tiles <= p->multiprocessors) return;
  if (p->product.prologue == TN_GATES && tn_product_images_in(&p->product, rows) > TN_GATE_ROWS)
    return;
  for (int share = 1; share <= 3; share++)
    for (choice.options[RESIDENT] = 0; choice.options[RESIDENT] <= !p->shape->is_paired;
         choice.options[RESIDENT]++)
      propose_share(p, share, choice, choices);
}

void tn_wgmma_propose(const problem *p, tn_choice choice, tn_choices *choices) {
  int64_t fewest = tn_ceil_div(p->positions, p->shape->bm), columns = p->tiles_n * p->shape->split;
  if (p->shape->mode == TN_WGMMA_STAGED || fewest * columns > 2 * p->multiprocessors) {
    propose_rows(p, p->shape->bm, choice, choices);
    return;
  }
  // Short tiles spread a small layer over more multiprocessors, and keep the copy engine off rows
  // that do not exist.
  int64_t counts[] = {fewest, p->multiprocessors / columns, usable_multiprocessors(p) / columns,
                      2 * p->multiprocessors / columns};
  for (size_t i = 0; i < TN_COUNT(counts); i++)
    if (counts[i] >= fewest && counts[i] <= 2 * fewest &&
        (counts[i] * columns <= p->multiprocessors || fewest * columns > p->multiprocessors))
      propose_rows(p, tn_ceil_div(p->positions, counts[i]), choice, choices);
}
