// The tuner's last rounds, in which a contest's finalists run among their neighbours.
#pragma once

#include "plan/contest.h"
#include "plan/rehearsal.h"

enum { TN_LONGEST_STRETCH = 64 };
// To win, a choice must save more seconds than this, which is noise.
#define TN_LEAST_GAIN 0.1e-6

// A plan whose steps can be given other choices, and timed together.
typedef struct {
  tn_plan *plan;
  tn_rehearsal rehearsal;
  uint64_t *keys;   // By step.
  double *seconds;  // Likewise, as estimated.
} tn_chain;

// Consecutive steps.
typedef struct {
  size_t first, end;
} tn_stretch;

// The plan must have been prepared with its contests' first choices. Clear it even if this fails.
tn_status tn_chain_init(tn_chain *chain, tn_plan *plan);
void tn_chain_clear(tn_chain *chain);

// The steps that are timed with one.
tn_stretch tn_chain_stretch(const tn_chain *chain, size_t step);
size_t tn_chain_repeats(const tn_chain *chain, tn_stretch stretch, const tn_contest *contest);
// Gives a choice to those of the contest's steps that are in the stretch.
tn_status tn_chain_assign(const tn_chain *chain, const tn_contest *contest, tn_stretch stretch,
                          size_t choice);
// Puts a choice first, and gives it to all the contest's steps.
tn_status tn_chain_crown(const tn_chain *chain, tn_contest *contest, size_t choice);

// Whether it has rivals, and a step so short that its neighbours matter.
bool tn_contest_is_short(const tn_contest *contest);
bool tn_contest_has_finalist(const tn_contest *contest, size_t choice);

// finals.c: for each contest in turn, ranks its first few choices by the time of its stretch. What
// a step costs depends on what can start beside it, and on what the cache holds.
tn_status tn_chain_hold_finals(const tn_chain *chain, tn_contest *contests, size_t count);
// pairs.c: then tries the choices of steps that recur together, two steps at a time.
tn_status tn_chain_try_pairs(const tn_chain *chain, tn_contest *contests, size_t count);
