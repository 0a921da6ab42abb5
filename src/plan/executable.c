#include "plan/executable.h"

#include <stdlib.h>

tn_site tn_executable_site(const tn_executable *executable, size_t step) {
  const tn_node *node = executable->schedule->steps.items[step];
  return (tn_site){executable->backend, executable->schedule, node,
                   node->keeps == TN_KEEPS_ALL ? TN_PRECISION_FP32 : executable->depot->precision};
}

static tn_status write_menu(tn_executable *executable, size_t step) {
  enum { MOST_KERNELS = 64 };
  const tn_backend *backend = executable->backend;
  tn_site site = tn_executable_site(executable, step);
  tn_kernel found[MOST_KERNELS], *kept;
  size_t count = 0;
  for (size_t i = 0; i < backend->tactic_count; i++) {
    const tn_tactic *tactic = backend->tactics[i];
    for (int variant = 0; variant < tactic->variant_count; variant++) {
      tn_kernel kernel = {tactic, variant, tactic->fit(&site, variant), 0};
      if (!kernel.fit) continue;
      if (backend->device) {
        tn_text source = {0};
        backend->device->source(&site, tactic, variant, &source);
        TN_TRY(tn_kernel_key(&source, &kernel.key));
      }
      assert(count < MOST_KERNELS);
      found[count++] = kernel;
    }
  }
  TN_TRY(TN_REGION_ALLOC(&executable->region, kept, count));
  memcpy(kept, found, count * sizeof *kept);
  executable->menus[step] = (tn_menu){kept, count};
  return NULL;
}

static tn_status fill(tn_executable *executable, const tn_graph *graph, const tn_excerpt *part) {
  tn_policy policy = executable->backend->policy(executable->backend, executable->depot->precision);
  TN_TRY(tn_schedule_create(graph, part, policy, &executable->schedule));
  size_t steps = executable->schedule->steps.count;
  TN_TRY(TN_REGION_ALLOC(&executable->region, executable->menus, steps));
  for (size_t step = 0; step < steps; step++) TN_TRY(write_menu(executable, step));
  return NULL;
}

tn_status tn_executable_create(tn_depot *depot, const tn_graph *graph, const tn_excerpt *part,
                               size_t first_step, tn_executable **out_executable) {
  tn_executable *executable;
  *out_executable = NULL;
  TN_TRY(TN_ALLOC(executable, 1));
  *executable = (tn_executable){depot, depot->backend, .first_step = first_step};
  tn_status status = fill(executable, graph, part);
  if (status) tn_executable_destroy(executable);
  *out_executable = status ? NULL : executable;
  return status;
}

void tn_executable_destroy(tn_executable *executable) {
  if (!executable) return;
  tn_schedule_destroy(executable->schedule);
  tn_region_clear(&executable->region);
  tn_free(executable);
}

bool tn_executable_is_served_by(const tn_executable *executable, const tn_tuning *tuning) {
  for (size_t step = 0; step < executable->schedule->steps.count; step++) {
    const tn_menu *menu = &executable->menus[step];
    if (!tn_tuning_kernel(tuning, menu->kernels[menu->count - 1].key)) return false;
  }
  return true;
}

tn_status tn_executable_propose(const tn_executable *executable, size_t step, const tn_call *call,
                                bool only_compiled, tn_choices *choices) {
  const tn_menu *menu = &executable->menus[step];
  tn_site site = tn_executable_site(executable, step);
  choices->list.count = 0;
  choices->failure = NULL;
  // Only the general kernel has to cope with empty tensors.
  bool is_empty = !tn_view_count(&call->args.out) ||
                  (call->args.input_count && !tn_view_count(&call->args.in[0]));
  for (size_t i = is_empty ? menu->count - 1 : 0; i < menu->count; i++) {
    const tn_kernel *kernel = &menu->kernels[i];
    if (only_compiled && executable->backend->device &&
        !tn_tuning_kernel(executable->depot->tuning, kernel->key))
      continue;
    tn_choice choice = {kernel->tactic, kernel->variant, .seconds = kernel->tactic->seconds};
    if (kernel->tactic->propose)
      kernel->tactic->propose(&site, call, choice, choices);
    else
      tn_choices_add(choices, choice);
  }
  if (choices->failure) return choices->failure;
  tn_choice *items = choices->list.items;
  qsort(items, choices->list.count, sizeof *items, tn_choice_compare);
  size_t kept = 0;  // Sorting has put a choice that was proposed twice next to itself.
  for (size_t i = 0; i < choices->list.count; i++)
    if (items[i].workspace <= executable->depot->workspace_limit &&
        (!kept || tn_choice_compare(&items[kept - 1], &items[i])))
      items[kept++] = items[i];
  choices->list.count = kept;
  assert(kept);
  return NULL;
}

const tn_kernel *tn_executable_kernel(const tn_executable *executable, size_t step,
                                      const tn_choice *choice) {
  const tn_kernel *kernel = executable->menus[step].kernels;
  while (kernel->tactic != choice->tactic || kernel->variant != choice->variant) kernel++;
  return kernel;
}
