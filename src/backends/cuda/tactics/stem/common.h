// What the tactics for the operator Stem share.
#pragma once

#include "backends/cuda/kernels/stem/params.h"
#include "backends/cuda/tactics/epilogue.h"
#include "ops/image/stem.h"

bool tn_stem_fits(const tn_site *site);
// Whether every position, also in a tile that reaches past the end, fits in 31 bits.
bool tn_stem_is_small(const tn_call *call);

// [outputs, channels, height, width]
const int64_t *tn_stem_weight_dims(const tn_site *site);
float tn_stem_bias(const tn_site *site, int64_t output);
// As float16. Taps count row by row.
uint16_t tn_stem_weight(const tn_site *site, int64_t output, int64_t channel, int64_t tap);

// Each pair is a height and a width; see tn_stem_axis.
typedef struct {
  int64_t tile[2], sums[2], patch[2], tiles[2];
  int64_t count;  // Of tiles, in all images.
} tn_stem_tiles;

tn_stem_tiles tn_stem_tiles_of(const tn_call *call, int64_t height, int64_t width);

// The next larger size of tile, of those that are the least to cover `size` in some number.
static inline int64_t tn_stem_next_tile(int64_t size, int64_t tile) {
  return tile < size ? tn_ceil_div(size, tn_ceil_div(size, tile) - 1) : size + 1;
}

// Begins a source, with the epilogue and the constants of picture.cuh.
void tn_stem_source(const tn_site *site, tn_text *source);
// The members that both kernels read.
tn_stem_launch tn_stem_launch_of(const tn_job *job, const tn_stem_tiles *tiles, int64_t pass_rows);
