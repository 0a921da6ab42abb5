// What the tactics share that run kernels/patches.cuh: the shapes of patches and of tiles, and
// what they cost.
#pragma once

#include "backends/cuda/kernels/patches.h"
#include "backends/cuda/tactics/effort.h"
#include "backends/cuda/tactics/epilogue.h"

// What one thread computes.
typedef struct {
  int height, width;
} tn_patch_shape;

// A depthwise convolution, and one way to cut it up.
typedef struct {
  tn_sweep y, x;  // The site knows only the taps and the strides.
  int64_t images, channels;
  tn_patch_shape patch;
  int patches_y, patches_x;  // In a tile.
  int threads;
} tn_cut;

// The first options of such a tactic.
enum { TN_CUT_PATCHES_Y, TN_CUT_PATCHES_X, TN_CUT_THREADS, TN_CUT_OPTIONS };

// False unless a thread can hold this filter's weights and this patch in its registers.
bool tn_cut_of_window(const tn_window *window, int rank, tn_patch_shape patch, tn_cut *out_cut);
// Fills in what the call knows. False if it is too large.
bool tn_cut_measure(const tn_call *call, tn_cut *cut);
void tn_cut_take_options(const tn_choice *choice, tn_cut *cut);

// Gives the cut the nth size of tile and block that is worth trying, in the shape that wastes the
// least on halos and edges, and writes that into the options. False after the last.
bool tn_cut_choose(int n, tn_cut *cut, tn_choice *choice);

// For one slice of channels.
int64_t tn_cut_tiles(const tn_cut *cut);
// Of one tile's input.
int64_t tn_cut_pixels(const tn_cut *cut);
// The most of those that can lie inside the image.
int64_t tn_cut_pixels_inside(const tn_cut *cut);
static inline int64_t tn_cut_slices(const tn_cut *cut) {
  return tn_ceil_div(cut->channels, TN_SLICE);
}

// What a thread issues to convolve one slice of a tile, and the registers that it needs for that.
double tn_cut_instructions(const tn_cut *cut, const tn_program *program);
int tn_cut_registers(const tn_cut *cut);

void tn_cut_describe(tn_patch_shape patch, const tn_choice *choice, tn_phrase *phrase);
// The constants of patches.cuh.
void tn_source_cut(tn_text *source, const tn_cut *cut, tn_type type);
tn_tiling tn_tiling_of_cut(const tn_cut *cut, const tn_job *job, int64_t shares);
