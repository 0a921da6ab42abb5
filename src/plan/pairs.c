// Steps that recur together, as those of a transformer's blocks do. They compete for room on the
// multiprocessors, so two of them may gain by changing together where neither gains alone.
#include "base/log.h"
#include "plan/chain.h"

enum { MOST_MEMBERS = 8, FEWEST_REPEATS = 5, RIVALS = 20, RUNS = 7, REMATCHES = 2 };
static const double NEAR = 1.01;

// A choice for each member.
typedef struct {
  size_t choices[MOST_MEMBERS];
  double seconds;
} cast;

typedef struct {
  const tn_chain *chain;
  tn_stretch stretch;
  tn_contest *members[MOST_MEMBERS];
  size_t count;
  cast best;
} cycle;

// Keeps the least of the cast's times: the same graph, made again, can be a few percent slower.
static tn_status time_cast(const cycle *y, cast *c, int runs) {
  double seconds;
  for (size_t i = 0; i < y->count; i++)
    TN_TRY(tn_chain_assign(y->chain, y->members[i], y->stretch, c->choices[i]));
  TN_TRY(tn_rehearsal_time(&y->chain->rehearsal, y->stretch.first, y->stretch.end, runs, &seconds));
  c->seconds = fmin(c->seconds, seconds);
  return NULL;
}

// Most rivals are dismissed after one run. The winner of so many is also the luckiest, so it has to
// win again.
static tn_status challenge(cycle *y, cast rival) {
  cast holder = y->best;
  rival.seconds = INFINITY;
  TN_TRY(time_cast(y, &rival, 1));
  if (rival.seconds > NEAR * holder.seconds) return NULL;
  rival.seconds = INFINITY;
  TN_TRY(time_cast(y, &rival, RUNS));
  if (rival.seconds > holder.seconds - TN_LEAST_GAIN) return NULL;
  holder.seconds = rival.seconds = INFINITY;
  for (int i = 0; i < REMATCHES; i++) {
    TN_TRY(time_cast(y, &holder, RUNS));
    TN_TRY(time_cast(y, &rival, RUNS));
  }
  bool wins = rival.seconds < holder.seconds - TN_LEAST_GAIN;
  if (wins)
    tn_log(TN_LOG_VERBOSE, "two steps that change together gain %.2f us",
           1e6 * (holder.seconds - rival.seconds));
  y->best = wins ? rival : holder;
  return NULL;
}

static tn_status try_pair(cycle *y, size_t first, size_t second) {
  for (size_t n = 0; n < (size_t)RIVALS * RIVALS; n++) {
    cast rival = y->best;
    rival.choices[first] = n / RIVALS;
    rival.choices[second] = n % RIVALS;
    if (tn_contest_has_finalist(y->members[first], n / RIVALS) &&
        tn_contest_has_finalist(y->members[second], n % RIVALS))
      TN_TRY(challenge(y, rival));
  }
  return NULL;
}

tn_status tn_chain_try_pairs(const tn_chain *c, tn_contest *contests, size_t count) {
  cycle y = {c, .best.seconds = INFINITY};
  for (size_t i = 0; i < count && y.count < MOST_MEMBERS; i++) {
    if (!tn_contest_is_short(&contests[i])) continue;
    tn_stretch s = y.count ? y.stretch : tn_chain_stretch(c, contests[i].step);
    if (tn_chain_repeats(c, s, &contests[i]) < FEWEST_REPEATS) continue;
    y.stretch = s;
    y.members[y.count++] = &contests[i];
  }
  // Neighbours first.
  for (size_t gap = 1; gap < y.count; gap++)
    for (size_t i = 0; i + gap < y.count; i++) TN_TRY(try_pair(&y, i, i + gap));
  for (size_t i = 0; i < y.count; i++) TN_TRY(tn_chain_crown(c, y.members[i], y.best.choices[i]));
  return NULL;
}
