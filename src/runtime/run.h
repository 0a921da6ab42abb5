// One run, as its two files see it: prepare.c checks the bindings and finds the memory, and run.c
// launches.
#pragma once

#include "runtime/staging.h"

typedef struct {
  tn_context *context;
  tn_device *device;
  void *stream;
  bool is_captured;  // The caller is capturing the stream, so nothing may allocate or wait.
  bool waits;
} tn_run;

// As tn_context_run, for a context that is already entered.
tn_status tn_run_entered(tn_context *context);

tn_status tn_run_check_inputs(tn_run *run);
// The context must have the outputs' shapes.
tn_status tn_run_check_outputs(tn_run *run);

// Gives a range of checked ports their addresses, and holds their buffers.
tn_status tn_run_place_ports(const tn_run *run, size_t first, size_t end);
// Prepares the plan, and holds an arena for it.
tn_status tn_run_place_plan(const tn_run *run, tn_replay *replay);
