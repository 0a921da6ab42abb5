#include "graph/dim.h"

#include <string.h>

// What is known of a term: a lower bound, and the expression that it stands for, if any.
typedef struct {
  int64_t least;
  char symbol;
  tn_dim a, b;
} fact;

#define UNBOUNDED INT64_MIN

void tn_algebra_clear(tn_algebra *algebra) {
  tn_map_clear(&algebra->facts);
  tn_map_clear(&algebra->expressions);
  tn_region_clear(&algebra->region);
  *algebra = (tn_algebra){0};
}

static fact fact_of(const tn_algebra *algebra, int64_t term) {
  const fact *stored = term ? tn_map_get(&algebra->facts, &term, sizeof term) : NULL;
  return stored ? *stored : (fact){.least = term ? UNBOUNDED : 0};
}

// Stores a copy of `value`.
static void remember(tn_algebra *algebra, tn_map *map, const void *key, size_t key_size,
                     const void *value, size_t size) {
  void *stored = tn_region_calloc(&algebra->region, 1, size);
  tn_status status = stored ? tn_map_set(map, key, key_size, memcpy(stored, value, size)) : NULL;
  algebra->is_out_of_memory |= !stored || status;
  tn_status_destroy(status);
}

static void record(tn_algebra *algebra, int64_t term, fact known) {
  remember(algebra, &algebra->facts, &term, sizeof term, &known, sizeof known);
}

static int64_t add_bounds(int64_t a, int64_t b) {
  return a != UNBOUNDED && b != UNBOUNDED && tn_checked_add(a, b, &a) ? a : UNBOUNDED;
}

static int64_t least_of(const tn_algebra *algebra, tn_dim a) {
  return add_bounds(fact_of(algebra, a.term).least, a.value);
}

void tn_dim_note_size(tn_algebra *algebra, tn_dim a) {
  if (!a.term || a.value == INT64_MIN || least_of(algebra, a) >= 0) return;
  fact known = fact_of(algebra, a.term);
  known.least = -a.value;
  record(algebra, a.term, known);
}

bool tn_dim_at_least(const tn_algebra *algebra, tn_dim a, tn_dim b) {
  if (a.term == b.term) return a.value >= b.value;
  if (!b.term) return least_of(algebra, a) >= b.value;
  fact sum = fact_of(algebra, a.term);
  if (sum.symbol != '+' || (sum.a.term != b.term && sum.b.term != b.term)) return false;
  return add_bounds(least_of(algebra, sum.a.term == b.term ? sum.b : sum.a), a.value) >= b.value;
}

static int64_t least_result(char symbol, int64_t a, int64_t b) {
  switch (symbol) {
    case '+': return add_bounds(a, b);
    case '-': return UNBOUNDED;
    case '%': return 0;
    case '<': return tn_min(a, b);
    case '>': return tn_max(a, b);
    default: return a >= 0 && b >= 0 ? 0 : UNBOUNDED;
  }
}

static tn_dim expression(tn_algebra *algebra, char symbol, tn_dim a, tn_dim b) {
  int64_t key[] = {symbol, a.value, a.term, b.value, b.term};
  int64_t least = least_result(symbol, least_of(algebra, a), least_of(algebra, b));
  tn_dim *stored = tn_map_get(&algebra->expressions, key, sizeof key);
  if (stored) {
    // Its operands may have been found to be sizes since it was first met.
    if (least > least_of(algebra, *stored))
      record(algebra, stored->term, (fact){least, symbol, a, b});
    return *stored;
  }
  tn_dim fresh = tn_dim_unknown(algebra);
  remember(algebra, &algebra->expressions, key, sizeof key, &fresh, sizeof fresh);
  record(algebra, fresh.term, (fact){least, symbol, a, b});
  return fresh;
}

static tn_dim commutative(tn_algebra *algebra, char symbol, tn_dim a, tn_dim b) {
  return a.term <= b.term ? expression(algebra, symbol, a, b) : expression(algebra, symbol, b, a);
}

static tn_dim term_of(tn_dim a) { return (tn_dim){0, a.term}; }

static tn_dim overflow(tn_algebra *algebra) {
  algebra->overflowed = true;
  return tn_dim_of(1);
}

tn_dim tn_dim_add(tn_algebra *algebra, tn_dim a, tn_dim b) {
  tn_dim sum = a.term && b.term ? commutative(algebra, '+', term_of(a), term_of(b))
                                : term_of(a.term ? a : b);
  return tn_checked_add(a.value, b.value, &sum.value) ? sum : overflow(algebra);
}

static tn_dim subtract_terms(tn_algebra *algebra, tn_dim a, tn_dim b) {
  if (a.term == b.term) return tn_dim_of(0);
  if (!b.term) return a;
  fact sum = fact_of(algebra, a.term);
  if (sum.symbol == '+' && sum.a.term == b.term) return sum.b;
  if (sum.symbol == '+' && sum.b.term == b.term) return sum.a;
  return expression(algebra, '-', a, b);
}

tn_dim tn_dim_sub(tn_algebra *algebra, tn_dim a, tn_dim b) {
  tn_dim difference = subtract_terms(algebra, term_of(a), term_of(b));
  return __builtin_sub_overflow(a.value, b.value, &difference.value) ? overflow(algebra)
                                                                     : difference;
}

// A product in the one form that makes equal ones the same term: its unknown factors are sorted.
enum { MOST_FACTORS = 8 };
typedef struct {
  int64_t coefficient;
  int count;
  tn_dim factors[2 * MOST_FACTORS];
} product;

static void insert_factor(product *p, tn_dim factor) {
  int at = p->count++;
  for (; at && (p->factors[at - 1].term == factor.term ? p->factors[at - 1].value > factor.value
                                                       : p->factors[at - 1].term > factor.term);
       at--)
    p->factors[at] = p->factors[at - 1];
  p->factors[at] = factor;
}

static product factorize(const tn_algebra *algebra, tn_dim a) {
  product p = {.coefficient = 1};
  while (a.term && !a.value && p.count < MOST_FACTORS - 1) {
    fact known = fact_of(algebra, a.term);
    if (known.symbol != '*') break;
    insert_factor(&p, known.b);
    a = known.a;
  }
  if (a.term)
    insert_factor(&p, a);
  else
    p.coefficient = a.value;
  return p;
}

static tn_dim multiply_out(tn_algebra *algebra, const product *p) {
  tn_dim result = tn_dim_of(p->coefficient);
  for (int i = 0; i < p->count && p->coefficient; i++)
    result = tn_dim_is(result, 1) ? p->factors[i] : expression(algebra, '*', result, p->factors[i]);
  return result;
}

// False if `p` lacks one of the unknown factors of `divisor`.
static bool remove_factors(product *p, const product *divisor) {
  int kept = 0, found = 0;
  for (int i = 0; i < p->count; i++) {
    if (found < divisor->count && tn_dim_same(p->factors[i], divisor->factors[found]))
      found++;
    else
      p->factors[kept++] = p->factors[i];
  }
  p->count = kept;
  return found == divisor->count;
}

tn_dim tn_dim_mul(tn_algebra *algebra, tn_dim a, tn_dim b) {
  product p = factorize(algebra, a), other = factorize(algebra, b);
  if (!tn_checked_mul(p.coefficient, other.coefficient, &p.coefficient)) return overflow(algebra);
  for (int i = 0; i < other.count; i++) insert_factor(&p, other.factors[i]);
  return multiply_out(algebra, &p);
}

bool tn_dim_divide_exactly(tn_algebra *algebra, tn_dim a, tn_dim b, tn_dim *out_quotient) {
  product p = factorize(algebra, a), divisor = factorize(algebra, b);
  if (divisor.coefficient <= 0 || p.coefficient % divisor.coefficient ||
      !remove_factors(&p, &divisor))
    return false;
  p.coefficient /= divisor.coefficient;
  *out_quotient = multiply_out(algebra, &p);
  return true;
}

tn_dim tn_dim_div(tn_algebra *algebra, tn_dim a, tn_dim b) {
  tn_dim quotient;
  if (tn_dim_divide_exactly(algebra, a, b, &quotient)) return quotient;
  if (a.term || b.term) return expression(algebra, '/', a, b);
  return tn_dim_of(a.value / b.value - (a.value % b.value < 0));
}

tn_dim tn_dim_mod(tn_algebra *algebra, tn_dim a, int64_t b) {
  a.value = a.value % b + (a.value % b < 0 ? b : 0);
  if (factorize(algebra, term_of(a)).coefficient % b == 0) return tn_dim_of(a.value);
  return expression(algebra, '%', a, tn_dim_of(b));
}

tn_dim tn_dim_min(tn_algebra *algebra, tn_dim a, tn_dim b) {
  if (tn_dim_at_least(algebra, a, b)) return b;
  return tn_dim_at_least(algebra, b, a) ? a : commutative(algebra, '<', a, b);
}

tn_dim tn_dim_max(tn_algebra *algebra, tn_dim a, tn_dim b) {
  if (tn_dim_at_least(algebra, a, b)) return a;
  return tn_dim_at_least(algebra, b, a) ? b : commutative(algebra, '>', a, b);
}

tn_dim tn_dim_unless_zero(tn_algebra *algebra, tn_dim a, tn_dim b) {
  if (tn_dim_is(a, 0)) return b;
  // Where all the unknown factors of `a` are in `b`, that is 0 whenever `a` is.
  product in_a = factorize(algebra, a), in_b = factorize(algebra, b);
  bool is_a = least_of(algebra, a) > 0 || tn_dim_is(b, 0) || remove_factors(&in_b, &in_a);
  return is_a ? a : expression(algebra, '?', a, b);
}

tn_dim tn_dim_steps(tn_algebra *algebra, tn_dim from, tn_dim to, int64_t step) {
  if (tn_dim_at_least(algebra, from, to)) return tn_dim_of(0);
  tn_dim span = tn_dim_max(algebra, tn_dim_sub(algebra, to, from), tn_dim_of(0)), count;
  if (tn_dim_divide_exactly(algebra, span, tn_dim_of(step), &count)) return count;
  return span.term ? expression(algebra, '^', span, tn_dim_of(step))
                   : tn_dim_of(tn_ceil_div(span.value, step));
}

tn_dim tn_dim_product(tn_algebra *algebra, const tn_dim *dims, int count) {
  tn_dim result = tn_dim_of(1);
  for (int i = 0; i < count; i++) result = tn_dim_mul(algebra, result, dims[i]);
  return result;
}

// Whether `a` is the result wherever the two broadcast at all. That is so if it already is such a
// result of `b`, or if `b` is `a` held to a limit, as is a slice of a table of positions.
static bool covers(const tn_algebra *algebra, tn_dim a, tn_dim b) {
  fact wide = fact_of(algebra, a.value ? 0 : a.term), held = fact_of(algebra, b.value ? 0 : b.term);
  return tn_dim_is(b, 1) ||
         (wide.symbol == '|' && (tn_dim_same(wide.a, b) || tn_dim_same(wide.b, b))) ||
         (held.symbol == '<' && tn_dim_known(held.a) && held.a.value > 0 && tn_dim_same(held.b, a));
}

bool tn_dim_broadcast(tn_algebra *algebra, tn_dim a, tn_dim b, tn_dim *out_dim) {
  if (tn_dim_same(a, b) || covers(algebra, a, b))
    *out_dim = a;
  else if (covers(algebra, b, a))
    *out_dim = b;
  else if (a.term && b.term)
    *out_dim = commutative(algebra, '|', a, b);
  else if (a.term || b.term)
    *out_dim = a.term ? b : a;
  else
    return false;
  return true;
}
