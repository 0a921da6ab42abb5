#include "plan/chain.h"

// In seconds. A longer step gains next to nothing from its neighbours.
static const double LONG_STEP = 40e-6, LONG_STRETCH = 250e-6;
// Alone, a finalist is within both of these of the fastest. Neighbours cannot make up for more, but
// the noise in a busy GPU's clock could seem to.
static const double FINALIST_FACTOR = 1.5, FINALIST_MARGIN = 2e-6;

static size_t steps_of(const tn_chain *c) { return c->plan->executable->schedule->steps.count; }

tn_status tn_chain_init(tn_chain *c, tn_plan *plan) {
  *c = (tn_chain){plan};
  TN_TRY(TN_ALLOC(c->keys, steps_of(c)));
  TN_TRY(TN_ALLOC(c->seconds, steps_of(c)));
  for (size_t step = 0; step < steps_of(c); step++) {
    c->keys[step] = tn_contest_key(plan, step);
    c->seconds[step] = plan->steps[step].choice.seconds;
  }
  return tn_rehearsal_init(&c->rehearsal, plan);
}

void tn_chain_clear(tn_chain *c) {
  tn_rehearsal_clear(&c->rehearsal);
  tn_free(c->keys);
  tn_free(c->seconds);
}

// It ends at a general kernel, whose time may depend on data that here means nothing.
tn_stretch tn_chain_stretch(const tn_chain *c, size_t step) {
  tn_stretch s = {step, step + 1};
  size_t count = steps_of(c);
  for (double seconds = 0; seconds < LONG_STRETCH && s.end - s.first < TN_LONGEST_STRETCH;) {
    bool can_precede = s.first && isfinite(c->seconds[s.first - 1]);
    bool can_follow = s.end < count && isfinite(c->seconds[s.end]);
    if (!can_precede && !can_follow) break;
    // The step's repeats come after it, so the stretch grows mostly that way.
    bool precedes = can_precede && (!can_follow || 4 * (step - s.first) < s.end - step);
    seconds += c->seconds[precedes ? --s.first : s.end++];
  }
  return s;
}

tn_status tn_chain_assign(const tn_chain *c, const tn_contest *contest, tn_stretch s,
                          size_t choice) {
  for (size_t step = s.first; step < s.end; step++)
    if (c->keys[step] == contest->key)
      TN_TRY(tn_plan_prepare_step(c->plan, step, &contest->choices.list.items[choice]));
  return NULL;
}

size_t tn_chain_repeats(const tn_chain *c, tn_stretch s, const tn_contest *contest) {
  size_t repeats = 0;
  for (size_t step = s.first; step < s.end; step++) repeats += c->keys[step] == contest->key;
  return repeats;
}

tn_status tn_chain_crown(const tn_chain *c, tn_contest *contest, size_t choice) {
  tn_choice *choices = contest->choices.list.items, winner = choices[choice];
  choices[choice] = *choices;
  *choices = winner;
  return tn_chain_assign(c, contest, (tn_stretch){0, steps_of(c)}, 0);
}

bool tn_contest_is_short(const tn_contest *contest) {
  return contest->choices.list.count > 1 && contest->choices.list.items->seconds <= LONG_STEP;
}

// The arena has room only for the workspace that it was laid out with.
bool tn_contest_has_finalist(const tn_contest *contest, size_t choice) {
  const tn_choice *choices = contest->choices.list.items;
  if (choice >= contest->choices.list.count) return false;
  double fastest = INFINITY;
  for (size_t i = 0; i < contest->choices.list.count; i++)
    fastest = fmin(fastest, choices[i].seconds);
  return choices[choice].seconds <= fmin(FINALIST_FACTOR * fastest, fastest + FINALIST_MARGIN) &&
         choices[choice].workspace <= choices->workspace;
}
