#include "plan/replay.h"

#include "base/nvtx.h"

static void drop_graph(tn_replay *replay) {
  if (replay->graph) replay->plan->executable->backend->device->graph_destroy(replay->graph);
  replay->graph = NULL;
}

tn_status tn_replay_prepare(tn_replay *replay) {
  if (!replay->is_prepared) TN_TRY(tn_plan_prepare(replay->plan));
  replay->is_prepared = true;
  return NULL;
}

static tn_status launch_each(const tn_plan *plan, const tn_addresses *addresses, void *stream) {
  const tn_backend *backend = plan->executable->backend;
  for (size_t step = 0; step < plan->executable->schedule->steps.count; step++) {
    // What follows a fault on the CPU would only compute on elements that were never written.
    if (!backend->device && addresses->fault->kind) break;
    tn_job job;
    tn_plan_job(plan, step, addresses, &job);
    tn_nvtx_push(tn_node_label(job.site.node));
    tn_status status = backend->launch(&job, stream);
    tn_nvtx_pop();
    TN_TRY(status);
  }
  return NULL;
}

// Notes the addresses, and says whether they differ from the last ones.
static bool note_ports(tn_replay *replay, const tn_addresses *addresses) {
  const tn_graph *graph = replay->plan->executable->schedule->graph;
  size_t inputs = graph->inputs.count;
  bool changed = false;
  for (size_t i = 0; i < inputs + graph->outputs.count; i++) {
    void *now = i < inputs ? addresses->inputs[i] : addresses->outputs[i - inputs];
    changed |= replay->ports[i] != now;
    replay->ports[i] = now;
  }
  return changed;
}

static tn_status bring_up_to_date(tn_replay *replay, const tn_addresses *addresses) {
  const tn_plan *plan = replay->plan;
  const tn_schedule *schedule = plan->executable->schedule;
  const tn_device_ops *device = plan->executable->backend->device;
  if (!replay->ports)
    TN_TRY(TN_ALLOC(replay->ports, schedule->graph->inputs.count + schedule->graph->outputs.count));
  if (replay->arena != addresses->arena) drop_graph(replay);
  replay->arena = addresses->arena;
  bool have_moved = note_ports(replay, addresses);
  if (!replay->graph) {
    TN_TRY(device->graph_create(&replay->graph));
    return tn_plan_add_to_graph(plan, 0, schedule->steps.count, addresses, replay->graph);
  }
  for (size_t step = 0; have_moved && step < schedule->steps.count; step++) {
    if (!plan->steps[step].is_boundary) continue;
    tn_job job;
    tn_plan_job(plan, step, addresses, &job);
    TN_TRY(device->graph_update(replay->graph, step, &job));
  }
  return NULL;
}

tn_status tn_replay_run(tn_replay *replay, const tn_addresses *addresses, void *stream,
                        bool one_by_one) {
  const tn_device_ops *device = replay->plan->executable->backend->device;
  // A graph has no ranges inside it, so this is where a profiler learns the kernels' nodes.
  one_by_one |= !replay->has_run && tn_nvtx_is_attached();
  replay->has_run = true;
  if (!device || one_by_one) return launch_each(replay->plan, addresses, stream);
  tn_status status = bring_up_to_date(replay, addresses);
  if (status) drop_graph(replay);
  return status ? status : device->graph_launch(replay->graph, stream);
}

void tn_replay_clear(tn_replay *replay) {
  drop_graph(replay);
  tn_plan_destroy(replay->plan);
  tn_free(replay->ports);
}
