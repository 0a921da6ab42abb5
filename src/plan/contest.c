#include "plan/contest.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/log.h"
#include "plan/trial.h"

// Compiling a variant costs a hundred times as much as timing a choice, so it has the lower bound.
enum { MOST_VARIANTS = 12, MOST_CHOICES = 64, CHECKED_ELEMENTS = 2048 };
// A choice that the cost model puts this far behind the best is not tried.
static const double HOPELESS = 3;
// Far above rounding in float16, and far below what a wrong index gives.
static const double TOLERANCE = 0.03;

uint64_t tn_contest_key(const tn_plan *plan, size_t step) {
  return tn_hash_int(tn_plan_signature(plan, step),
                     (int64_t)plan->executable->menus[step].kernels[0].key);
}

void tn_contest_shortlist(tn_contest *c, bool timed) {
  tn_choice *choices = c->choices.list.items;
  const tn_kernel *variants[MOST_VARIANTS];
  size_t kept = 0, variant_count = 0, most = timed ? MOST_CHOICES : 1;
  for (size_t i = 0; i < c->choices.list.count && kept < most; i++) {
    if (choices[i].seconds > HOPELESS * choices[0].seconds) break;
    const tn_kernel *kernel = tn_executable_kernel(c->plan->executable, c->step, &choices[i]);
    size_t at = 0;
    while (at < variant_count && variants[at] != kernel) at++;
    if (at == MOST_VARIANTS) continue;
    if (at == variant_count) variants[variant_count++] = kernel;
    choices[kept++] = choices[i];
  }
  c->choices.list.count = kept;
}

static const tn_node *node_of(const tn_contest *c) {
  return c->plan->executable->schedule->steps.items[c->step];
}

static tn_status time_each(tn_contest *c, tn_trial *trial) {
  tn_choice *choices = c->choices.list.items;
  for (size_t i = 0; i < c->choices.list.count; i++) {
    double guess = choices[i].seconds, seconds;
    TN_TRY(tn_trial_time(trial, &choices[i], &seconds));
    choices[i].seconds = seconds;
    tn_log(TN_LOG_VERBOSE, "timed '%s': %.2f us (estimated %.2f) by %s", tn_node_label(node_of(c)),
           1e6 * seconds, 1e6 * guess, tn_choice_phrase(&choices[i]).text);
  }
  qsort(choices, c->choices.list.count, sizeof *choices, tn_choice_compare);
  return NULL;
}

static tn_status drop_the_wrong(tn_contest *c, tn_trial *trial) {
  tn_choice *choices = c->choices.list.items;
  while (c->choices.list.count) {
    tn_verdict verdict;
    TN_TRY(tn_trial_check(trial, choices, &verdict));
    if (!verdict.wrote_outside && verdict.overall <= TOLERANCE) return NULL;
    tn_log(TN_LOG_WARNING, "'%s' does not use %s, which %s on random inputs",
           tn_node_label(node_of(c)), tn_choice_phrase(choices).text,
           verdict.wrote_outside ? "wrote outside its output" : "differs from the reference");
    memmove(choices, choices + 1, --c->choices.list.count * sizeof *choices);
  }
  const tn_backend *backend = c->plan->executable->backend;
  choices[c->choices.list.count++] =
      (tn_choice){.tactic = backend->tactics[backend->tactic_count - 1]};
  return NULL;
}

tn_status tn_contest_hold(tn_contest *c, bool timed) {
  tn_trial *trial;
  TN_TRY(tn_trial_create(c->plan, c->step, CHECKED_ELEMENTS, &trial));
  tn_status status = timed ? time_each(c, trial) : NULL;
  if (!status) status = drop_the_wrong(c, trial);
  tn_trial_destroy(trial);
  return tn_status_annotate(status, "tuning %s", tn_node_phrase(node_of(c)).text);
}
