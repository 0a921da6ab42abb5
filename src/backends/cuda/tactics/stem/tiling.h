// How a Stem is cut into tiles for kernels/stem/mma.cu, and what that costs.
#pragma once

#include "backends/cuda/tactics/stem/common.h"

// The constants of one variant, as mma.cu describes them.
typedef struct {
  int threads, resident, slabs, groups, loads;
  tn_fit fit;
} tn_stem_shape;

typedef struct {
  const tn_gpu *gpu;
  const tn_stem_shape *shape;
  const tn_call *call;
  bool pools;
} tn_stem_problem;

// See tn_stem_launch.
typedef struct {
  tn_stem_tiles cut;
  int64_t groups, splits, jobs, blocks, pass_rows;
  int64_t taps_at, patch_at, sums_at, shared_bytes, patch_pitch, sums_pitch;
} tn_stem_tiling;

static inline int64_t tn_stem_steps(const tn_window *conv) {
  return tn_ceil_div(conv->taps[0] * conv->taps[1], TN_STEM_STEP_TAPS);
}

static inline int64_t tn_stem_group_bytes(const tn_window *conv) {
  return TN_STEM_BIAS_BYTES + tn_stem_steps(conv) * TN_STEM_STEP_BYTES;
}

// With half as much again as a block can fetch, for the padding of the rows.
static inline int64_t tn_stem_plane_bytes(const tn_stem_shape *shape) {
  return (int64_t)shape->threads * shape->loads * TN_STEM_PAIR_BYTES * 3 / 2;
}

// For tiles of this many pixels of the output, by `groups` of its channels. False if a block cannot
// hold one.
bool tn_stem_tile(const tn_stem_problem *problem, int64_t height, int64_t width, int64_t groups,
                  tn_stem_tiling *out_tiling);
double tn_stem_seconds(const tn_stem_problem *problem, const tn_stem_tiling *tiling);
