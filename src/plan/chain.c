// The tuner's last round, in which a contest's finalists run among their neighbours.
#include "base/log.h"
#include "plan/contest.h"
#include "plan/rehearsal.h"

enum { FINALISTS = 10, FOR_EACH_REPEAT = 2, LONGEST_STRETCH = 64, RUNS = 7, PASSES = 2 };
// In seconds. A longer step gains next to nothing from its neighbours.
static const double LONG_STEP = 40e-6, LONG_STRETCH = 250e-6;
// A finalist's time alone is within this of the best, and to win it must save more than noise.
static const double SLOWEST_FINALIST = 1.5, LEAST_GAIN = 0.1e-6;

typedef struct {
  tn_plan *plan;
  tn_rehearsal rehearsal;
  uint64_t *keys;   // By step.
  double *seconds;  // Likewise, as estimated.
} chain;

typedef struct {
  size_t first, end;
} stretch;

// It ends at a general kernel, whose time may depend on data that here means nothing.
static stretch stretch_round(const chain *c, size_t step) {
  stretch s = {step, step + 1};
  size_t count = c->plan->executable->schedule->steps.count;
  for (double seconds = 0; seconds < LONG_STRETCH && s.end - s.first < LONGEST_STRETCH;) {
    bool can_precede = s.first && isfinite(c->seconds[s.first - 1]);
    bool can_follow = s.end < count && isfinite(c->seconds[s.end]);
    if (!can_precede && !can_follow) break;
    // The step's repeats come after it, so the stretch grows mostly that way.
    bool precedes = can_precede && (!can_follow || 4 * (step - s.first) < s.end - step);
    seconds += c->seconds[precedes ? --s.first : s.end++];
  }
  return s;
}

static tn_status assign(const chain *c, const tn_contest *contest, stretch s, size_t choice) {
  for (size_t step = s.first; step < s.end; step++)
    if (c->keys[step] == contest->key)
      TN_TRY(tn_plan_prepare_step(c->plan, step, &contest->choices.list.items[choice]));
  return NULL;
}

static tn_status time_with(const chain *c, const tn_contest *contest, stretch s, size_t choice,
                           double *out_seconds) {
  TN_TRY(assign(c, contest, s, choice));
  return tn_rehearsal_time(&c->rehearsal, s.first, s.end, RUNS, out_seconds);
}

// The arena has room only for the workspace that it was laid out with.
static bool is_finalist(const tn_choice *choice, const tn_choice *holder) {
  return choice->seconds <= SLOWEST_FINALIST * holder->seconds &&
         choice->workspace <= holder->workspace;
}

static tn_status rerun(const chain *c, tn_contest *contest, bool *changed) {
  tn_choice *choices = contest->choices.list.items;
  stretch s = stretch_round(c, contest->step);
  if (contest->choices.list.count < 2 || choices->seconds > LONG_STEP || s.end - s.first < 2)
    return NULL;
  // A step that recurs is worth a longer search.
  size_t best = 0, finalists = FINALISTS - FOR_EACH_REPEAT;
  for (size_t step = s.first; step < s.end; step++)
    finalists += c->keys[step] == contest->key ? FOR_EACH_REPEAT : 0;
  double least = INFINITY, seconds, held;
  for (size_t i = 0; i < contest->choices.list.count && i < finalists; i++) {
    if (!is_finalist(&choices[i], choices)) continue;
    TN_TRY(time_with(c, contest, s, i, &seconds));
    if (seconds < least) least = seconds, best = i;
  }
  // The fastest of many is also the luckiest, so it has to win once more.
  if (best) {
    TN_TRY(time_with(c, contest, s, 0, &held));
    TN_TRY(time_with(c, contest, s, best, &seconds));
  }
  if (best && seconds < held - LEAST_GAIN) {
    tn_choice winner = choices[best];
    choices[best] = *choices;
    *choices = winner;
    *changed = true;
    tn_log(TN_LOG_VERBOSE, "among its neighbours, '%s' gains %.2f us by %s",
           tn_node_label(c->plan->executable->schedule->steps.items[contest->step]),
           1e6 * (held - seconds), tn_choice_phrase(choices).text);
  }
  return assign(c, contest, (stretch){0, c->plan->executable->schedule->steps.count}, 0);
}

static tn_status run_passes(chain *c, tn_contest *contests, size_t count) {
  size_t steps = c->plan->executable->schedule->steps.count;
  TN_TRY(TN_ALLOC(c->keys, steps));
  TN_TRY(TN_ALLOC(c->seconds, steps));
  for (size_t step = 0; step < steps; step++) {
    c->keys[step] = tn_contest_key(c->plan, step);
    c->seconds[step] = c->plan->steps[step].choice.seconds;
  }
  TN_TRY(tn_rehearsal_init(&c->rehearsal, c->plan));
  bool changed = true;
  for (int pass = 0; pass < PASSES && changed; pass++) {
    changed = false;
    for (size_t i = 0; i < count; i++) TN_TRY(rerun(c, &contests[i], &changed));
  }
  return NULL;
}

tn_status tn_contests_rerun_in_chain(tn_plan *plan, tn_contest *contests, size_t count) {
  chain c = {plan};
  tn_status status = run_passes(&c, contests, count);
  tn_rehearsal_clear(&c.rehearsal);
  tn_free(c.keys);
  tn_free(c.seconds);
  return status;
}
