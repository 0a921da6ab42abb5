// The operators that only move elements, as a few boxes of the output, each of which is a strided
// copy from one input.
#pragma once

#include "ops/call.h"

// Enough for a Concat, and for padding round two axes.
enum { TN_MOST_BOXES = 9 };

typedef struct {
  int64_t size;
  int64_t to, from;  // Strides.
} tn_box_axis;

typedef struct {
  const tn_view *source;  // NULL if the box is filled with one number.
  int64_t to, from;       // Where it starts.
  // As few as can be, by increasing `to`, and at least one.
  int rank;
  tn_box_axis axes[2 * TN_MAX_RANK];
} tn_box;

typedef struct {
  int count;
  tn_box items[TN_MOST_BOXES];
  float fill;
} tn_boxes;

// Sorts and joins the axes of a box that is not empty, as tn_box says.
void tn_box_simplify(tn_box *box);
// The axis that is innermost in the input. In the output, that is the first.
int tn_box_input_axis(const tn_box *box);

bool tn_op_moves_boxes(const tn_op *op);
// For a call of such an operator whose output is not empty. False if this one is no few boxes.
bool tn_boxes_of_call(const tn_call *call, tn_boxes *out_boxes);
