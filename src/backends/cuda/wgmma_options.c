// The ways to launch a variant of "wgmma", and what each is expected to cost.
#include "backends/cuda/wgmma.h"

enum {
  STAGES = TN_WGMMA_STAGES,
  RESIDENT = TN_WGMMA_RESIDENT,
  PER_SM = TN_WGMMA_PER_SM,
  TILE_ROWS = TN_WGMMA_TILE_ROWS,
};

enum { SM_SHARED_BYTES = 228 * 1024, RESERVED_BYTES = 1024 };  // The latter for each block.

typedef tn_wgmma_problem problem;

// The steps of a tile that one block sums, and the slots of the ring that takes.
static int64_t block_steps(const problem *p) { return tn_ceil_div(p->steps, p->shape->split); }
static int64_t block_slots(const problem *p) {
  return block_steps(p) + (p->product.residual >= 0 ? tn_ceil_div(p->shape->bn, 64) : 0);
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

int64_t tn_wgmma_tiles(const problem *p, const int *options) {
  return tn_ceil_div(p->positions, options[TILE_ROWS]) * p->tiles_n;
}

// With resident weights, all of a block's tiles must have the same outputs.
int64_t tn_wgmma_grid(const problem *p, const int *options) {
  int64_t blocks = tn_wgmma_tiles(p, options) * p->shape->split;
  int64_t most = p->multiprocessors * options[PER_SM];
  if (p->shape->split > 1 || blocks <= most) return blocks;
  return options[RESIDENT] ? most - most % p->tiles_n : most;
}

// Clusters of more than two blocks can use only about six sevenths of the multiprocessors.
static int64_t usable_multiprocessors(const problem *p) {
  return p->shape->split > 2 ? tn_max(p->multiprocessors * 6 / 7, 1) : p->multiprocessors;
}

// In cycles of a multiprocessor, with constants fitted to timings on an H100. A step goes at the
// pace of the slowest of the tensor cores, their reads of shared memory, the loads from L2, and the
// latency that the ring cannot hide.
static double estimate(const problem *p, const int *options) {
  const double row_load = TN_BLOCK_BYTES / 53.0;
  const tn_wgmma_shape *shape = p->shape;
  int64_t grid = tn_wgmma_grid(p, options), work = tn_wgmma_tiles(p, options) * shape->split;
  double together = (double)tn_ceil_div(grid, usable_multiprocessors(p));
  double rounds = (double)tn_ceil_div(work, grid), steps = (double)block_steps(p);
  double rows = options[TILE_ROWS], weight_rows = (double)(p->taps * shape->bn);

  // The first weights load while the previous kernel still runs, the more so if there is room for
  // both.
  double early_steps = options[RESIDENT] ? steps : fmin(steps, options[STAGES]);
  bool leaves_room = together * (double)tn_wgmma_shared_bytes(p, options) < SM_SHARED_BYTES / 2.0;
  double start = 2400 + 560 * (together - 1) +
                 together * early_steps * weight_rows * row_load * (leaves_room ? 0.3 : 0.7);

  double late_share = options[RESIDENT] ? 0 : 1 - early_steps / (steps * rounds);
  double math =
      (double)(p->taps * p->depth) * shape->bm / 64 * fmax(shape->bn / 2.0, 20 + shape->bn / 4.0);
  double step = fmax(together * fmax(math, (rows + weight_rows * late_share) * row_load),
                     1250.0 / options[STAGES]);
  double sum = steps * step + together * ((double)block_slots(p) - steps) * rows * row_load;
  double store = rows * shape->bn / (shape->mode == TN_WGMMA_STAGED ? 19.5 : 17.0) / shape->split;
  bool hides_stores = shape->teams > 1 || together > 1;
  double tiles =
      hides_stores ? rounds * fmax(sum, together * store) + store : rounds * (sum + store + 320);
  double reduce = shape->split > 1 ? 520 + together * shape->bm * shape->bn / 4.4 : 0;
  return (start + tiles + reduce) / 1.7e9;
}

// A half or a third of the shared memory leaves room for a second block, or for the next step's.
static void propose_share(const problem *p, int share, tn_choice choice, tn_choices *choices) {
  const tn_wgmma_shape *shape = p->shape;
  int *options = choice.options;
  int64_t tiles = tn_wgmma_tiles(p, options), slots = block_slots(p);
  int64_t fixed = shared_bytes(p, 0, options[RESIDENT]);
  int64_t room = SM_SHARED_BYTES / share - RESERVED_BYTES - fixed;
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
  if (p->product.is_gated && tn_product_images_in(&p->product, rows) > TN_GATE_ROWS) return;
  for (int share = 1; share <= 3; share++)
    for (choice.options[RESIDENT] = 0; choice.options[RESIDENT] <= 1; choice.options[RESIDENT]++)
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
