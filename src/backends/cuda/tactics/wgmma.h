// What the two files of the tactic "wgmma" share.
#pragma once

#include "backends/cuda/tactics/pack.h"

// The options. PER_SM bounds the grid; a block then takes tile after tile.
enum { TN_WGMMA_STAGES, TN_WGMMA_RESIDENT, TN_WGMMA_PER_SM, TN_WGMMA_TILE_ROWS };

// A variant: the macros of kernels/hopper/product.cu.
typedef struct {
  int bm, bn, groups, teams, split;
  enum { TN_WGMMA_DIRECT, TN_WGMMA_STAGED, TN_WGMMA_SLIDING } mode;
  tn_fit fit;
  bool is_paired;
} tn_wgmma_shape;

typedef struct {
  // Known from the site.
  const tn_wgmma_shape *shape;
  tn_product product;
  tn_packing packing;
  int64_t taps;         // That one load of pixels serves.
  int64_t reach;        // From the first of them to the last.
  int64_t extra_rows;   // In a slot after the tile's own: for that reach, or for the gates.
  int64_t panel_width;  // The elements in 128 bytes.
  int64_t depth;        // Of a k-block's four quarters, those that ever have channels.
  int64_t steps;        // Of a tile's whole sum.

  // Known from the call. When sliding, the product's `x` is widened to the positions of a line.
  int64_t multiprocessors, tiles_n, positions, out_width;
  double memory_cycles;
} tn_wgmma_problem;

// Up to 64 sums a thread, the registers are capped so that two blocks fit on a multiprocessor.
static inline int tn_wgmma_min_blocks(const tn_wgmma_shape *shape) {
  return shape->bm / shape->groups * shape->bn <= 64 * 128 ? 2 : 1;
}

// For wgmma_options.c.
int64_t tn_wgmma_tiles_m(const tn_wgmma_problem *p, const int *options);
int64_t tn_wgmma_tiles(const tn_wgmma_problem *p, const int *options);
int64_t tn_wgmma_grid(const tn_wgmma_problem *p, const int *options);
int64_t tn_wgmma_shared_bytes(const tn_wgmma_problem *p, const int *options);
void tn_wgmma_propose(const tn_wgmma_problem *p, tn_choice choice, tn_choices *choices);
