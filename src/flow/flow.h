// A flow is an engine's graph on a back end, cut into stages wherever the host has to see a value:
// for a shape that depends on data, for a branch or a loop, or for an operator that runs on the
// host; and also at each plugin. Most graphs are one segment, and then the flow is plain.
#pragma once

#include "flow/plugin.h"
#include "plan/tune.h"

typedef struct {
  // A segment's nodes with the values that enter and leave it, or else one node for the host.
  tn_excerpt part;
  tn_executable *segment;   // NULL for the host.
  tn_plugin_stage *plugin;  // If the node is a plugin's.
  size_t partner;           // For a marker: the stage of the next one or, from the last, the first.
  size_t loop;              // The stage that opens the innermost loop round it, or SIZE_MAX.
  bool is_conditional;      // It lies in a region, so a run may leave it out.
  TN_LIST(const tn_value *) spent;  // What no later stage needs.
} tn_stage;

typedef struct {
  tn_depot depot;
  tn_graph *graph;  // Lowered, and with its nodes in the order of the stages.
  TN_LIST(tn_stage) stages;
  bool is_plain;
  bool is_queued;  // Only plugins on the GPU divide it, so the host never waits between its stages.
  size_t plugin_count;
  size_t loop_limit;  // Iterations that a Loop may make each time that it is entered, or 0.
} tn_flow;

// Touches no device. `backend` and `graph` must outlive the result.
tn_status tn_flow_create(const tn_backend *backend, const tn_graph *graph, tn_precision precision,
                         size_t workspace_limit, tn_flow **out_flow);
// Needs the back end entered, once anything has been loaded.
void tn_flow_destroy(tn_flow *flow);

// The steps of all its segments together.
size_t tn_flow_segment_steps(const tn_flow *flow);

// Whether a cache has enough to run every shape.
bool tn_flow_is_served_by(const tn_flow *flow, const tn_tuning *tuning);

typedef struct {
  const tn_shape *shapes;  // `profile_count` lists, each with a shape for every input.
  size_t profile_count;
  bool timed;
  tn_progress progress;
} tn_flow_profiles;

// As tn_tune, for the segments whose shapes follow from the profiles.
tn_status tn_flow_tune(tn_flow *flow, const tn_flow_profiles *profiles, tn_tuning **out_tuning);

// In plugin_start.c. Both need the back end entered, and the depot with its tuning.
tn_status tn_flow_start_plugins(tn_flow *flow);
// As tn_plugin_stage_try, for each, at the first profile's shapes or else at made-up ones.
tn_status tn_flow_try_plugins(const tn_flow *flow, const tn_flow_profiles *profiles);

// The error that a kernel has raised, if any, with its node's name.
tn_status tn_flow_fault(const tn_flow *flow, const tn_fault *reported);

// For partition.c: reorders the graph's nodes, and lists the stages without their executables.
tn_status tn_flow_partition(tn_flow *flow);
