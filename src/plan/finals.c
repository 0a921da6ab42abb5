// One contest at a time, among its neighbours.
#include "base/log.h"
#include "plan/chain.h"

enum { FINALISTS = 10, FOR_EACH_REPEAT = 2, RUNS = 7, PASSES = 2 };

static tn_status time_with(const tn_chain *c, const tn_contest *contest, tn_stretch s,
                           size_t choice, double *out_seconds) {
  TN_TRY(tn_chain_assign(c, contest, s, choice));
  return tn_rehearsal_time(&c->rehearsal, s.first, s.end, RUNS, out_seconds);
}

// Sorts the first `count` choices, but for the holder, by their times in the chain.
static void rank(tn_choice *choices, double *times, size_t count) {
  for (size_t i = 2; i < count; i++)
    for (size_t at = i; at > 1 && times[at] < times[at - 1]; at--) {
      tn_choice choice = choices[at];
      double seconds = times[at];
      choices[at] = choices[at - 1], times[at] = times[at - 1];
      choices[at - 1] = choice, times[at - 1] = seconds;
    }
}

static tn_status rerun(const tn_chain *c, tn_contest *contest, bool *changed) {
  tn_choice *choices = contest->choices.list.items;
  tn_stretch s = tn_chain_stretch(c, contest->step);
  if (!tn_contest_is_short(contest) || s.end - s.first < 2) return NULL;
  // A step that recurs is worth a longer search.
  size_t finalists = FINALISTS + FOR_EACH_REPEAT * (tn_chain_repeats(c, s, contest) - 1);
  if (finalists > contest->choices.list.count) finalists = contest->choices.list.count;
  double times[FINALISTS + FOR_EACH_REPEAT * TN_LONGEST_STRETCH] = {0};
  for (size_t i = 0; i < finalists; i++) {
    times[i] = INFINITY;
    if (tn_contest_has_finalist(contest, i)) TN_TRY(time_with(c, contest, s, i, &times[i]));
  }
  rank(choices, times, finalists);
  // The fastest of many is also the luckiest, so it has to win once more.
  bool leads = times[1] < times[0];
  for (size_t i = 0; leads && i < 2; i++) TN_TRY(time_with(c, contest, s, i, &times[i]));
  bool wins = times[1] < times[0] - TN_LEAST_GAIN;
  if (wins)
    tn_log(TN_LOG_VERBOSE, "among its neighbours, '%s' gains %.2f us by %s",
           tn_node_label(c->plan->executable->schedule->steps.items[contest->step]),
           1e6 * (times[0] - times[1]), tn_choice_phrase(&choices[1]).text);
  *changed |= wins;
  return tn_chain_crown(c, contest, wins);
}

tn_status tn_chain_hold_finals(const tn_chain *c, tn_contest *contests, size_t count) {
  bool changed = true;
  for (int pass = 0; pass < PASSES && changed; pass++) {
    changed = false;
    for (size_t i = 0; i < count; i++) TN_TRY(rerun(c, &contests[i], &changed));
  }
  return NULL;
}
