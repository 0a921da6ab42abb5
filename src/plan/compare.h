// How far a tensor on the host is from its reference, which lies alike but may be of a wider type.
#pragma once

#include "plan/format.h"

// Beyond this, rounding errors alone may take a value out of float16's range.
enum { TN_SAFE_IN_FLOAT16 = 60000 };

// Of one element. Infinite if only one of the two is a number, or if an integer is wrong.
double tn_distance(const tn_view *got, const tn_view *want, int64_t offset);

// These leave out what lies between rows.

// Relative, in the 2-norm, to the reference or to elements of size `least`, whichever is more. For
// integers: the share that are wrong.
double tn_relative_error(const tn_view *got, const tn_view *want, tn_rows rows, double least);
// The largest magnitude among the finite elements.
double tn_largest(const tn_view *view, tn_rows rows);
bool tn_has_infinity(const tn_view *view, tn_rows rows);

// A hash of the other tensors in the block of one that lies at `offset`, to show a write into them.
uint64_t tn_hash_neighbours(const char *block, const tn_format *format, const tn_info *info,
                            int64_t offset);
