#include "backends/cuda/tactics/stem/tiling.h"

#include "ops/image/window.h"

static int64_t area(const int64_t *pair) { return pair[0] * pair[1]; }

// A warp reads four taps of eight pixels at once. With this pitch, the taps that start a row of the
// window fall in the banks after those of the taps that end the row before.
static int64_t patch_pitch(const tn_window *conv, int64_t width) {
  enum { BANKS = 32 };
  int64_t wanted = (tn_window_reach(conv, 1) + 7 * conv->strides[1]) % BANKS;
  return (width + (wanted + BANKS - width % BANKS) % BANKS) * TN_STEM_PAIR_BYTES;
}

static void lay_out(const tn_stem_problem *problem, tn_stem_tiling *t) {
  const tn_window *conv = problem->call->params;
  t->patch_pitch = patch_pitch(conv, t->cut.patch[1]);
  // An odd number of pixels puts neighbouring groups in different banks.
  t->sums_pitch = problem->pools ? (area(t->cut.sums) | 1) * TN_STEM_SUMS_BYTES : 0;
  t->taps_at = t->groups * tn_stem_group_bytes(conv);
  t->patch_at = t->taps_at + TN_STEM_TAPS * (int64_t)sizeof(uint32_t);
  t->sums_at = tn_round_up(
      t->patch_at + tn_stem_plane_bytes(problem->shape) + t->cut.patch[0] * t->patch_pitch, 128);
  t->shared_bytes = t->sums_at + t->groups * t->sums_pitch;
}

bool tn_stem_tile(const tn_stem_problem *problem, int64_t height, int64_t width, int64_t groups,
                  tn_stem_tiling *out_tiling) {
  const tn_stem_shape *shape = problem->shape;
  tn_stem_tiling t = {tn_stem_tiles_of(problem->call, height, width), groups};
  t.pass_rows = shape->threads / t.cut.patch[1];
  if (t.cut.patch[0] > t.pass_rows * shape->loads) return false;
  lay_out(problem, &t);
  if (t.cut.patch[0] * t.patch_pitch > tn_stem_plane_bytes(shape) ||
      t.shared_bytes > problem->gpu->block_shared_bytes)
    return false;

  t.splits = tn_ceil_div(problem->call->args.out.dims[1], TN_STEM_GROUP) / groups;
  t.jobs = tn_ceil_div(area(t.cut.sums), 16 * (int64_t)shape->slabs) * (groups / shape->groups);
  // The system takes a kibibyte for each block.
  int64_t room = tn_max(problem->gpu->block_shared_bytes / (t.shared_bytes + 1024), 1);
  int64_t places = problem->gpu->multiprocessors * tn_min(shape->resident, room);
  t.blocks = tn_clamp(places / t.splits, 1, t.cut.count);
  *out_tiling = t;
  return t.splits <= UINT16_MAX;
}

// Of one tile, in cycles of a multiprocessor.
typedef struct {
  double busy;     // If other blocks fill its gaps.
  double latency;  // If it is alone.
} tile_cost;

static double memory_cycles(const tn_stem_problem *problem, const tn_stem_tiling *t) {
  const tn_view *x = &problem->call->args.in[0], *out = &problem->call->args.out;
  double in_bytes = (double)(x->dims[1] * (int64_t)tn_type_size((tn_type)x->type));
  double out_bytes = (double)(tn_min(t->groups * TN_STEM_GROUP, out->dims[1]) *
                              (int64_t)tn_type_size((tn_type)out->type));
  double own = (double)(x->dims[2] * x->dims[3]) / (double)(area(t->cut.tiles) * t->splits);
  // A row of a patch takes whole lines, but what neighbours read too comes from the cache.
  double read = (double)(t->cut.patch[0] * (t->cut.patch[1] + 48));
  return ((own + read / 6) * in_bytes + (double)area(t->cut.tile) * out_bytes) / 13;
}

static tile_cost cost_of(const tn_stem_problem *problem, const tn_stem_tiling *t) {
  const tn_stem_params *p = problem->call->params;
  const tn_stem_shape *shape = problem->shape;
  double steps = (double)tn_stem_steps(&p->conv), slabs = shape->slabs, groups = shape->groups;
  double jobs = (double)t->jobs, rounds = (double)tn_ceil_div(t->jobs, shape->threads / 32);
  double items = problem->pools ? (double)(area(t->cut.tile) * t->groups * 4) : 0;

  // Instructions of one warp, and what a job keeps the tensor cores and shared memory busy for.
  double multiply = steps * (8 * slabs + 2 * groups + 4 * slabs * groups);
  double job = 40 + multiply + 2 * slabs * (20 + groups * (problem->pools ? 10 : 70));
  double item = 70 + 5 * (double)area(p->pool.taps), fetch = 100 + 20.0 * shape->loads;
  double tensor = 6.4 * 4 * slabs * groups * steps, banks = steps * (5 * slabs + 8 * groups);

  double issue = (jobs * job + items / 32 * item + shape->threads / 32.0 * fetch) / 4;
  double shared = jobs * banks + items / 8 * ((double)area(p->pool.taps) + 4);
  double pool_rounds = ceil(items / shape->threads);
  return (tile_cost){fmax(fmax(1.3 * issue, memory_cycles(problem, t)),
                          1.5 * fmax(shared, ceil(jobs / 4) * tensor)),
                     200 + rounds * fmax(tensor + 2 * (job - multiply), 2 * job) + 2 * fetch +
                         3 * pool_rounds * item};
}

double tn_stem_seconds(const tn_stem_problem *problem, const tn_stem_tiling *tiling) {
  tile_cost tile = cost_of(problem, tiling);
  int64_t tiles = tiling->cut.count, multiprocessors = problem->gpu->multiprocessors;
  double of_multiprocessor = (double)tn_ceil_div(tiles * tiling->splits, multiprocessors);
  double of_block = (double)tn_ceil_div(tiles, tiling->blocks);
  double together = (double)tn_ceil_div(tiling->blocks * tiling->splits, multiprocessors);
  double weights = together * (double)tiling->taps_at / 40;
  return (2500 + weights + hypot(of_multiprocessor * tile.busy, 0.7 * of_block * tile.latency)) /
         1.7e9;
}
