// Steps that recur together, as those of a transformer's blocks do. They compete for room on the
// multiprocessors, so two or three of them may gain by changing together where none gains alone.
// The search therefore starts again from random changes.
#include "base/log.h"
#include "plan/chain.h"

enum { MOST_MEMBERS = 8, FEWEST_REPEATS = 5, RIVALS = 16, RESTARTS = 12, SHAKEN = 3 };
enum { RUNS = 3, FINAL_RUNS = 15 };

typedef struct {
  const tn_chain *chain;
  tn_stretch stretch;
  tn_contest *members[MOST_MEMBERS];
  size_t count;
  uint64_t dice;
} cycle;

// A choice for each member.
typedef struct {
  size_t choices[MOST_MEMBERS];
  double seconds;
} cast;

static size_t roll(cycle *y, size_t sides) {
  y->dice = y->dice * 6364136223846793005u + 1442695040888963407u;
  return (size_t)(y->dice >> 33) % sides;
}

static size_t rivals_of(const tn_contest *contest) {
  return (size_t)tn_min((int64_t)contest->choices.list.count, RIVALS);
}

static tn_status time_cast(const cycle *y, cast *c, int runs) {
  for (size_t i = 0; i < y->count; i++)
    TN_TRY(tn_chain_assign(y->chain, y->members[i], y->stretch, c->choices[i]));
  return tn_rehearsal_time(&y->chain->rehearsal, y->stretch.first, y->stretch.end, runs,
                           &c->seconds);
}

// Changes a few members at random, and then gives each in turn its best choice.
static tn_status shake(cycle *y, cast *c) {
  for (int i = 0; i < SHAKEN; i++) {
    size_t member = roll(y, y->count), choice = roll(y, rivals_of(y->members[member]));
    if (tn_contest_has_finalist(y->members[member], choice)) c->choices[member] = choice;
  }
  TN_TRY(time_cast(y, c, RUNS));
  for (size_t i = 0, first = roll(y, y->count); i < y->count; i++) {
    size_t member = (first + i) % y->count, held = c->choices[member];
    for (size_t choice = 0; choice < rivals_of(y->members[member]); choice++) {
      if (choice == held || !tn_contest_has_finalist(y->members[member], choice)) continue;
      cast other = *c;
      other.choices[member] = choice;
      TN_TRY(time_cast(y, &other, RUNS));
      if (other.seconds < c->seconds) *c = other;
    }
  }
  return NULL;
}

tn_status tn_chain_restart(const tn_chain *c, tn_contest *contests, size_t count) {
  cycle y = {c};
  for (size_t i = 0; i < count && y.count < MOST_MEMBERS; i++) {
    tn_stretch s = y.count ? y.stretch : tn_chain_stretch(c, contests[i].step);
    if (!tn_contest_is_short(&contests[i]) || tn_chain_repeats(c, s, &contests[i]) < FEWEST_REPEATS)
      continue;
    y.stretch = s;
    y.members[y.count++] = &contests[i];
  }
  if (y.count < 2) return NULL;
  cast best = {0};
  for (int i = 0; i < RESTARTS; i++) {
    cast found = best;
    TN_TRY(shake(&y, &found));
    TN_TRY(time_cast(&y, &best, FINAL_RUNS));
    TN_TRY(time_cast(&y, &found, FINAL_RUNS));
    tn_log(TN_LOG_VERBOSE, "a new start takes %.1f us, against %.1f", 1e6 * found.seconds,
           1e6 * best.seconds);
    if (found.seconds < best.seconds - TN_LEAST_GAIN) best = found;
  }
  for (size_t i = 0; i < y.count; i++) TN_TRY(tn_chain_crown(c, y.members[i], best.choices[i]));
  return NULL;
}
