// The arguments of the kernels that pool whole images: global_pool.cu and excite.cu.
#pragma once

#include "backends/cuda/kernels/params.h"

enum { TN_POOL_THREADS = 512 };  // The most in a block.

// Where a block's terms lie in shared memory, in bytes.
typedef struct {
  uint32_t start, image_step, sum_step, term_step;
} tn_terms;

// A block's short sums, a few for each of its images, with a team of threads for every one.
typedef struct {
  tn_divisor per_image;
  uint32_t count, terms;
  uint32_t team_bits;        // A team has 2 to this power threads, and at most a warp.
  tn_terms values, weights;  // With weights, a term is the product of two octets.
  uint32_t results;          // In shared memory, if they stay there.
} tn_sums;

// A block takes a group of images, a slice of their channels and a part of their pixels. Each
// thread takes one octet of one image, and the pixels are dealt round as many lanes as then fit.
typedef struct {
  const char *x;
  uint32_t pitch, images, channels, pixels;
  float scale;  // From a sum to a mean.
  tn_divisor slices, parts;
  uint32_t group, part_pixels;
  tn_divisor octets;        // In a slice.
  tn_divisor lane_threads;  // The octets of a group.
  tn_sums totals;           // Of each channel, over the lanes.
} tn_pooling;

typedef struct {
  tn_pooling pooling;
  tn_epilogue epilogue;
} tn_global_pool_params;
