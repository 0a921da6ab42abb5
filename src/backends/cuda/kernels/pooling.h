// The arguments of the kernels that pool whole images: global_pool.cu and excite.cu.
#pragma once

#include "backends/cuda/kernels/params.h"

enum { TN_POOL_THREADS = 1024 };  // The most in a block.

// A block's short sums, a few for each of its images, with a team of threads for every one.
typedef struct {
  tn_divisor per_image;
  uint32_t count, terms;
  uint32_t team_bits;  // A team has 2 to this power threads, and at most a warp.
} tn_sums;

// A block takes a group of images, a slice of their channels and a part of their pixels. Each
// thread takes one octet of one image, and the pixels are dealt round as many lanes as then fit.
typedef struct {
  const char *x;
  uint32_t pitch, images, channels, pixels;
  tn_divisor slices, parts;
  uint32_t group, part_pixels;
  tn_divisor octets;        // In a slice.
  tn_divisor lane_threads;  // The octets of a group.
  uint32_t lane_floats;     // From one lane's results to the next's, in shared memory.
  tn_sums totals;           // Of each channel, over the lanes.
} tn_pooling;

typedef struct {
  tn_pooling pooling;
  tn_epilogue epilogue;
} tn_global_pool_params;
