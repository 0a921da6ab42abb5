// When a node's output can be another way of looking at its input's memory.
#pragma once

#include "plan/format.h"

// The same memory, as the output of a Transpose sees it or, if `backwards`, as its input does.
tn_format tn_format_transposed(tn_format format, const tn_node *node, bool backwards);
// The same memory with another shape. False unless the axes that change are adjacent in it.
bool tn_format_reshaped(const tn_format *format, const tn_info *from, const tn_info *to,
                        tn_format *out_format);
// Whether two formats of the same memory cut it into the same rows.
bool tn_format_keeps_rows(const tn_format *a, const tn_info *a_info, const tn_format *b,
                          const tn_info *b_info);

// A slice or a concatenation along one axis, on which all its sizes and places are known multiples
// of TN_ROW_ALIGNMENT. If that axis is the innermost, the parts are aligned stretches of the
// whole's rows.
typedef struct {
  int axis;
  int64_t start;  // Of a slice.
} tn_cut;

bool tn_cut_of_node(const tn_node *node, tn_cut *out_cut);
// Whether the node has a cut, along the innermost axis of this format.
bool tn_node_cuts_rows(const tn_node *node, const tn_format *format);
