// Integers that may be symbolic. Equal expressions get the same term, so comparing two dimensions
// proves that they agree for every input shape.
#pragma once

#include "base/map.h"

// `value`, plus an unknown quantity unless `term` is 0.
typedef struct {
  int64_t value;
  int64_t term;
} tn_dim;

// Hands out terms. Zero is a fresh one, and arithmetic on constants allocates nothing in it.
typedef struct {
  int64_t terms;
  tn_map expressions, facts;
  tn_region region;
  bool overflowed;  // Set by arithmetic, and cleared by whoever reports it.
  // Something could not be remembered, so less can be proved. Inference refuses to go on, since an
  // engine must not depend on how much memory was free.
  bool is_out_of_memory;
} tn_algebra;

void tn_algebra_clear(tn_algebra *algebra);

static inline tn_dim tn_dim_of(int64_t value) { return (tn_dim){value, 0}; }
static inline tn_dim tn_dim_unknown(tn_algebra *algebra) { return (tn_dim){0, ++algebra->terms}; }

static inline bool tn_dim_known(tn_dim a) { return !a.term; }
static inline bool tn_dim_is(tn_dim a, int64_t value) { return !a.term && a.value == value; }
// Whether they are certainly equal, and certainly unequal. Neither may hold.
static inline bool tn_dim_same(tn_dim a, tn_dim b) {
  return a.term == b.term && a.value == b.value;
}
static inline bool tn_dim_differ(tn_dim a, tn_dim b) {
  return a.term == b.term && a.value != b.value;
}

// Records that `a` is the size of an axis, and so is not negative.
void tn_dim_note_size(tn_algebra *algebra, tn_dim a);
// Whether a >= b is certain, taking it that sums and products of sizes do not overflow.
bool tn_dim_at_least(const tn_algebra *algebra, tn_dim a, tn_dim b);

tn_dim tn_dim_add(tn_algebra *algebra, tn_dim a, tn_dim b);
tn_dim tn_dim_sub(tn_algebra *algebra, tn_dim a, tn_dim b);
tn_dim tn_dim_mul(tn_algebra *algebra, tn_dim a, tn_dim b);
// Rounds down. A known `b` must be positive.
tn_dim tn_dim_div(tn_algebra *algebra, tn_dim a, tn_dim b);
// False, and no quotient, unless `b` certainly divides `a`.
bool tn_dim_divide_exactly(tn_algebra *algebra, tn_dim a, tn_dim b, tn_dim *out_quotient);
// What tn_dim_div leaves over. `b` must be positive.
tn_dim tn_dim_mod(tn_algebra *algebra, tn_dim a, int64_t b);
tn_dim tn_dim_min(tn_algebra *algebra, tn_dim a, tn_dim b);
tn_dim tn_dim_max(tn_algebra *algebra, tn_dim a, tn_dim b);
// `a`, or `b` where `a` is 0.
tn_dim tn_dim_unless_zero(tn_algebra *algebra, tn_dim a, tn_dim b);
// How many of `from`, `from + step`, ... are below `to`. `step` must be positive.
tn_dim tn_dim_steps(tn_algebra *algebra, tn_dim from, tn_dim to, int64_t step);
tn_dim tn_dim_product(tn_algebra *algebra, const tn_dim *dims, int count);
// The extent to which the two broadcast. False if they certainly cannot.
bool tn_dim_broadcast(tn_algebra *algebra, tn_dim a, tn_dim b, tn_dim *out_dim);
