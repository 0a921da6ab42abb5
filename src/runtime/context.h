// A context: bindings, plans, and the memory that runs work in.
#pragma once

#include "flow/machine.h"
#include "runtime/binding.h"
#include "runtime/engine.h"

// An input or an output.
typedef struct {
  tn_bound bound;
  tn_footprint footprint;  // In the run that is being queued.
  tn_buffer *staging;      // On the device, for memory that steps cannot use where it is.
  bool has_warned;         // Of samples that the input's buffer may hold beyond its batch.
  // For an output. `latest` is what the last run wrote to; Tenon's own are kept for reuse.
  tn_buffer *latest, *own[2];
  bool is_own_shared;  // The caller has been given `own[0]`.
} tn_port;

struct tn_context {
  tn_engine *engine;
  atomic_flag busy;
  void *stream;

  size_t port_count;
  tn_port *ports;      // The inputs, and then the outputs.
  void **addresses;    // Likewise.
  tn_shape *shapes;    // Likewise. An input's has a negative rank until it is set.
  bool knows_outputs;  // Their shapes are those that go with the inputs'.

  // A plain flow has plans and an arena, and any other a machine.
  tn_replays replays;
  tn_buffer *arena;
  tn_machine *machine;
  tn_audit *audit;        // During tn_context_check.
  tn_profiler *profiler;  // During tn_context_profile.
  // Where kernels report. Every run holds it as written, which keeps the runs in order.
  tn_buffer *fault;
  TN_LIST(tn_hold) holds;         // Of the run that is being queued.
  TN_LIST(tn_buffer *) captured;  // In use by a caller's graphs.
  tn_status failure;              // Of the latest run.
};

// Claims the context for this thread, and enters its device. Calls end with tn_context_leave,
// which logs their status.
tn_status tn_context_enter(tn_context *context);
tn_status tn_context_leave(tn_context *context, tn_status status);

// How many inputs are bound to the buffer.
size_t tn_context_count_readers(const tn_context *context, const tn_buffer *buffer);
tn_status tn_context_check_shapes_are_set(const tn_context *context);
// For a plain flow: the plan for the present input shapes, which may not be prepared yet. Sets the
// outputs' shapes.
tn_status tn_context_plan(tn_context *context, tn_replay **out_replay);
// Waits for the queued runs.
tn_status tn_context_settle(tn_context *context);
