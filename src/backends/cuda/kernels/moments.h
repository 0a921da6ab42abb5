#pragma once

#include "backends/cuda/kernels/spread.h"

// Octets that a thread has in flight.
enum { TN_MOMENTS_BATCH = 4 };

typedef struct {
  const char *x;
  float *out;
  // Of the elements and of their squares: [image][channel][split][2].
  double *sums;
  uint32_t x_strides[4], out_strides[2];
  uint32_t images, channels, pixels, splits;
  uint32_t middle;  // The offset of a pixel that is far from the edges.
  tn_divisor width, octets, groups;
  float epsilon;
  tn_teams teams;
} tn_moments_launch_params;
