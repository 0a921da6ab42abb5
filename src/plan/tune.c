#include "plan/tune.h"

#include "base/log.h"
#include "base/system.h"
#include "plan/chain.h"

typedef struct {
  tn_depot *depot;
  const tn_tune_options *options;
  TN_LIST(tn_contest) contests;  // Those that a plan is the first to enter are adjacent.
  tn_map keys;
  tn_order_book book;
  tn_tuning *compiled;  // Every candidate.
  tn_tuning *result;    // Only what is kept.
} tuner;

static tn_status enter_step(tuner *t, tn_plan *plan, size_t step) {
  uint64_t key = tn_contest_key(plan, step);
  if (tn_map_get(&t->keys, &key, sizeof key)) return NULL;
  TN_TRY(tn_map_set(&t->keys, &key, sizeof key, t));
  TN_TRY(TN_PUSH(t->contests, (tn_contest){plan, step, key}));
  tn_contest *c = &t->contests.items[t->contests.count - 1];
  tn_call call;
  tn_plan_call(plan, step, NULL, &call);
  TN_TRY(tn_executable_propose(plan->executable, step, &call, false, &c->choices));
  tn_contest_shortlist(c, t->options->timed);
  for (size_t i = 0; i < c->choices.list.count; i++)
    TN_TRY(
        tn_order_kernel(&t->book, plan->executable, step,
                        tn_executable_kernel(plan->executable, step, &c->choices.list.items[i])));
  return NULL;
}

static tn_status keep(tuner *t, uint64_t key) {
  return tn_tuning_set_kernel(t->result, key, tn_tuning_kernel(t->compiled, key));
}

// Orders the kernels that a segment needs whatever the tuned shapes choose, or keeps them once they
// are compiled.
static tn_status stand_by(tuner *t, const tn_executable *segment, bool are_compiled) {
  for (size_t step = 0; step < segment->schedule->steps.count; step++) {
    const tn_menu *menu = &segment->menus[step];
    for (size_t i = 0; i < menu->count; i++) {
      const tn_kernel *kernel = &menu->kernels[i];
      if (i == menu->count - 1 || (t->options->is_dynamic && kernel->fit == TN_FITS_ANY_SHAPE))
        TN_TRY(are_compiled ? keep(t, kernel->key)
                            : tn_order_kernel(&t->book, segment, step, kernel));
    }
  }
  return NULL;
}

static tn_status record(const tn_contest *c, tn_tuning *tuning) {
  return tn_tuning_set_choice(tuning, tn_plan_signature(c->plan, c->step),
                              tn_choice_id(c->choices.list.items));
}

static tn_status rerun_in_chain(tn_plan *plan, tn_contest *contests, size_t count) {
  tn_chain chain;
  tn_status status = tn_chain_init(&chain, plan);
  if (!status) status = tn_chain_hold_finals(&chain, contests, count);
  if (!status) status = tn_chain_try_pairs(&chain, contests, count);
  tn_chain_clear(&chain);
  return status;
}

// Decides the contests from `first` up to `end`, which are those of one plan.
static tn_status decide(tuner *t, size_t first, size_t end) {
  tn_contest *contests = t->contests.items;
  bool has_rivals = false;
  for (size_t i = first; i < end; i++) {
    has_rivals |= contests[i].choices.list.count > 1;
    if (contests[i].choices.list.count > 1) TN_TRY(tn_contest_hold(&contests[i], true));
    TN_TRY(record(&contests[i], t->compiled));
    TN_TRY(tn_progress_report(&t->options->progress, "tuning", i + 1, t->contests.count));
  }
  tn_plan *plan = contests[first].plan;
  if (!has_rivals || plan->executable->schedule->steps.count < 2) return NULL;
  TN_TRY(tn_plan_prepare(plan));
  TN_TRY(rerun_in_chain(plan, contests + first, end - first));
  for (size_t i = first; i < end; i++) {
    const uint64_t *checked =
        tn_tuning_choice(t->compiled, tn_plan_signature(plan, contests[i].step));
    if (*checked != tn_choice_id(contests[i].choices.list.items))
      TN_TRY(tn_contest_hold(&contests[i], false));
  }
  return NULL;
}

static tn_status decide_all(tuner *t) {
  double start = tn_system_seconds();
  const tn_contest *contests = t->contests.items;
  for (size_t first = 0, end = 0; first < t->contests.count; first = end) {
    while (end < t->contests.count && contests[end].plan == contests[first].plan) end++;
    TN_TRY(decide(t, first, end));
  }
  for (size_t i = 0; i < t->contests.count; i++) TN_TRY(record(&contests[i], t->result));
  tn_log(TN_LOG_VERBOSE, "tuned %zu kinds of step in %.2f s", t->contests.count,
         tn_system_seconds() - start);
  return NULL;
}

static tn_status tune(tuner *t) {
  const tn_tune_options *options = t->options;
  const tn_backend *backend = t->depot->backend;
  TN_TRY(tn_tuning_create(backend->target, "", &t->compiled));
  TN_TRY(tn_tuning_create(backend->target, options->timed ? backend->model : "", &t->result));
  tn_depot_reset(t->depot, t->compiled);
  for (size_t i = 0; i < options->plans.count; i++)
    for (size_t step = 0; step < options->plans.items[i]->executable->schedule->steps.count; step++)
      TN_TRY(enter_step(t, options->plans.items[i], step));
  for (size_t i = 0; i < options->segments.count; i++)
    TN_TRY(stand_by(t, options->segments.items[i], false));
  TN_TRY(tn_compile_orders(&t->book, t->depot, &options->progress, t->compiled));
  for (size_t i = 0; i < options->segments.count; i++)
    TN_TRY(stand_by(t, options->segments.items[i], true));
  TN_TRY(keep(t, t->depot->copy_key));
  if (options->timed) TN_TRY(decide_all(t));
  for (size_t i = 0; i < t->contests.count; i++) {
    const tn_contest *c = &t->contests.items[i];
    TN_TRY(keep(t, tn_executable_kernel(c->plan->executable, c->step, c->choices.list.items)->key));
  }
  return NULL;
}

tn_status tn_tune(tn_depot *depot, const tn_tune_options *options, tn_tuning **out_tuning) {
  tuner t = {.depot = depot, .options = options};
  tn_status status = tune(&t);
  for (size_t i = 0; i < t.contests.count; i++) tn_free(t.contests.items[i].choices.list.items);
  tn_depot_reset(depot, NULL);
  tn_free(t.contests.items);
  tn_map_clear(&t.keys);
  tn_order_book_clear(&t.book);
  tn_tuning_destroy(t.compiled);
  if (status) tn_tuning_destroy(t.result);
  *out_tuning = status ? NULL : t.result;
  return status;
}
