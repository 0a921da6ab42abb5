#pragma once

#include "backends/cuda/kernels/spread.h"

enum { TN_LAUNCHED_BOXES = 9 };

typedef struct {
  tn_access access;  // Its strides may have wrapped round from negative ones.
  int is_half;
  int is_aligned;  // A whole piece is one octet in memory.
} tn_box_side;

typedef struct {
  tn_box_side to, from;  // Without data in `from`, the box is filled.
  tn_divisor outer[TN_OUTER_AXES];
  uint32_t rows, columns;
  uint32_t spacing;  // Of a piece's eight columns.
  uint32_t first_block;
  tn_bands bands;
} tn_box_launch;

typedef struct {
  float fill;
  uint32_t count;
  tn_box_launch boxes[TN_LAUNCHED_BOXES];
} tn_move_params;
