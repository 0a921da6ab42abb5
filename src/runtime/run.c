// A run: check everything, find the memory, and only then launch.
#include "runtime/run.h"

#include "base/nvtx.h"

static size_t input_count(const tn_context *context) { return context->engine->inputs.count; }

static tn_status stage(const tn_run *run, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    const tn_port *port = &run->context->ports[i];
    if (port->bound.buffer && !tn_port_is_direct(port, run->device))
      TN_TRY(tn_port_stage(port, run->context->engine, run->stream));
  }
  return NULL;
}

static tn_addresses addresses_of(const tn_context *context) {
  return (tn_addresses){context->arena ? context->arena->data : NULL, context->addresses,
                        context->addresses + input_count(context),
                        (tn_fault *)context->fault->data};
}

static void mark_outputs_good(const tn_context *context) {
  for (size_t i = input_count(context); i < context->port_count; i++)
    tn_buffer_note_write(context->ports[i].latest, 0);
}

static tn_status launch(const tn_run *run, tn_replay *replay) {
  tn_context *context = run->context;
  tn_addresses addresses = addresses_of(context);
  mark_outputs_good(context);
  TN_TRY(stage(run, 0, input_count(context)));
  if (context->profiler)
    TN_TRY(tn_profiler_time_plan(context->profiler, replay->plan, &addresses, run->stream));
  TN_TRY(context->audit ? tn_audit_run(context->audit, replay->plan, &addresses, run->stream)
                        : tn_replay_run(replay, &addresses, run->stream, run->is_captured));
  return stage(run, input_count(context), context->port_count);
}

// The error that a kernel of this context has raised, if any.
static tn_status read_fault(const void *owner) {
  const tn_context *context = owner;
  return tn_flow_fault(context->engine->flow, (const tn_fault *)context->fault->data);
}

static tn_work work_of(tn_context *context) {
  return (tn_work){context->holds.items, context->holds.count, read_fault, context};
}

// Reports a fault once, after the runs that might still add to it.
static tn_status take_fault(tn_context *context) {
  if (!((const volatile tn_fault *)context->fault->data)->kind) return NULL;
  TN_TRY(tn_context_settle(context));
  tn_status failure = read_fault(context);
  memset(context->fault->data, 0, sizeof(tn_fault));
  return failure;
}

// A caller's graph may be launched at any later time, so its memory stays as long as the context.
static tn_status keep_for_capture(const tn_run *run) {
  tn_context *context = run->context;
  for (size_t i = 0; i < context->holds.count; i++) {
    TN_TRY(TN_PUSH(context->captured, context->holds.items[i].buffer));
    tn_buffer_retain(context->holds.items[i].buffer);
  }
  return NULL;
}

static tn_status wait_for_gpu(const tn_run *run, tn_status status) {
  status = tn_status_first(status, run->device->backend->device->stream_wait(run->stream));
  tn_tracker_poll(&run->device->tracker);
  return status;
}

static tn_status launch_on_gpu(const tn_run *run, tn_replay *replay) {
  tn_tracker *tracker = &run->device->tracker;
  if (run->is_captured) {
    replay->is_captured = true;
    TN_TRY(keep_for_capture(run));
    return launch(run, replay);
  }
  tn_work work = work_of(run->context);
  TN_TRY(tn_tracker_order(tracker, run->stream, &work));
  tn_status status = launch(run, replay);
  return status || run->waits ? wait_for_gpu(run, status)
                              : tn_tracker_add(tracker, run->stream, &work);
}

static tn_status run_plain(tn_run *run) {
  tn_context *context = run->context;
  tn_replay *replay;
  TN_TRY(tn_context_plan(context, &replay));
  TN_TRY(tn_run_check_outputs(run));
  TN_TRY(tn_run_place_plan(run, replay));
  TN_TRY(tn_run_place_ports(run, 0, context->port_count));
  return tn_device_is_gpu(run->device) ? launch_on_gpu(run, replay) : launch(run, replay);
}

static tn_status place_in_order(const tn_run *run, size_t first, size_t end) {
  TN_TRY(tn_run_place_ports(run, first, end));
  tn_work work = work_of(run->context);
  if (!tn_device_is_gpu(run->device) || run->is_captured) return NULL;
  return tn_tracker_order(&run->device->tracker, run->stream, &work);
}

// The outputs' sizes are known only at the end, so that is when their buffers are checked.
static tn_status launch_stages(tn_run *run) {
  tn_context *context = run->context;
  tn_machine *machine = context->machine;
  size_t inputs = input_count(context);
  TN_TRY(place_in_order(run, 0, inputs));
  TN_TRY(stage(run, 0, inputs));
  tn_addresses addresses = addresses_of(context);
  machine->audit = context->audit;
  machine->profiler = context->profiler;
  TN_TRY(tn_machine_run(machine, context->shapes, &addresses, run->stream));
  for (size_t i = inputs; i < context->port_count; i++)
    context->shapes[i] = tn_machine_output(machine, i - inputs)->tensor.shape;
  context->knows_outputs = true;
  TN_TRY(tn_run_check_outputs(run));
  TN_TRY(place_in_order(run, inputs, context->port_count));
  mark_outputs_good(context);
  for (size_t i = inputs; i < context->port_count; i++)
    TN_TRY(tn_item_copy(&machine->store, tn_machine_output(machine, i - inputs),
                        context->addresses[i]));
  return stage(run, inputs, context->port_count);
}

// Leaves the run queued, or else waits for it.
static tn_status end_stages(tn_run *run, tn_status status) {
  if (run->is_captured) return status ? status : keep_for_capture(run);
  tn_work work = work_of(run->context);
  run->waits |= status != NULL;
  if (!run->waits) return tn_tracker_add(&run->device->tracker, run->stream, &work);
  if (tn_device_is_gpu(run->device)) status = wait_for_gpu(run, status);
  // A fault comes first, since it may well be what made a later stage fail.
  return tn_status_first(take_fault(run->context), status);
}

static tn_status run_in_stages(tn_run *run) {
  tn_context *context = run->context;
  tn_store *store = &context->machine->store;
  if (run->is_captured && !store->flow->is_queued)
    return tn_error(TN_INVALID_ARGUMENT,
                    "the stream is being captured, but this engine has to wait for values in the "
                    "middle of a run, which a CUDA graph cannot do");
  TN_TRY(tn_check_shared_axes(context->engine->flow->graph, context->shapes));
  context->knows_outputs = false;
  run->waits |= !store->flow->is_queued;
  store->is_captured = run->is_captured;
  store->was_captured |= run->is_captured;
  tn_status status = end_stages(run, launch_stages(run));
  tn_machine_finish(context->machine, run->waits);
  return status;
}

static tn_status attempt(tn_context *context, const tn_stream *stream, bool waits) {
  tn_run run = {context, context->engine->device, stream ? stream->handle : context->stream, false,
                waits};
  const tn_device_ops *gpu = run.device->backend->device;
  TN_TRY(tn_stream_check(stream, run.device));
  run.is_captured = gpu && stream && gpu->stream_is_capturing(run.stream);
  if (gpu && !run.is_captured) {
    tn_tracker_poll(&run.device->tracker);
    tn_status earlier = take_fault(context);
    if (earlier) return tn_failure_annotate(earlier, "an earlier run failed");
  }
  TN_TRY(tn_run_check_inputs(&run));
  context->holds.count = 0;
  TN_TRY(TN_PUSH(context->holds, (tn_hold){context->fault, true}));
  TN_TRY(context->machine ? run_in_stages(&run) : run_plain(&run));
  return !gpu || run.waits ? take_fault(context) : NULL;
}

// A caller who ignores a failure must meet it again, not stale outputs. A buffer that also holds an
// input is left readable.
static tn_status remember(tn_context *context, tn_status status) {
  tn_status_destroy(context->failure);
  context->failure = tn_status_clone(status);
  for (size_t i = input_count(context); status && i < context->port_count; i++) {
    tn_buffer *buffer = context->ports[i].bound.buffer;
    if (buffer && !tn_context_count_readers(context, buffer)) tn_buffer_set_failure(buffer, status);
  }
  return status;
}

tn_status tn_run_entered(tn_context *context) {
  return remember(context, attempt(context, NULL, true));
}

static tn_status enter_and_run(tn_context *context, const tn_stream *stream, bool waits) {
  TN_TRY(tn_context_enter(context));
  tn_nvtx_push("tenon run");
  tn_status status = remember(context, attempt(context, stream, waits));
  tn_nvtx_pop();
  return tn_context_leave(context, tn_status_annotate(status, "cannot run"));
}

tn_status tn_context_run(tn_context *context) {
  TN_REQUIRE(context);
  return enter_and_run(context, NULL, true);
}

tn_status tn_context_enqueue(tn_context *context, tn_stream *stream) {
  TN_REQUIRE(context);
  return enter_and_run(context, stream, false);
}

tn_status tn_context_wait(tn_context *context) {
  TN_REQUIRE(context);
  TN_TRY(tn_context_enter(context));
  tn_status status = tn_context_settle(context);
  if (!status) status = take_fault(context);
  if (status) remember(context, status);
  return tn_context_leave(context, tn_status_annotate(status, "a queued run failed"));
}

static tn_status get_output(tn_context *context, const char *name, tn_buffer **out_buffer) {
  const tn_tensor_info *info;
  TN_TRY(tn_ports_find(&context->engine->outputs, name, &info));
  if (context->failure) {
    tn_status failure = tn_status_clone(context->failure);
    return tn_failure_annotate(failure, "the latest run failed");
  }
  tn_port *port = &context->ports[input_count(context) + info->index];
  if (!port->latest) return tn_error(TN_INVALID_ARGUMENT, "the context has not run yet");
  port->is_own_shared |= port->latest == port->own[0];
  *out_buffer = tn_buffer_retain(port->latest);
  return NULL;
}

tn_status tn_context_get_output(tn_context *context, const char *name, tn_buffer **out_buffer) {
  TN_REQUIRE_OUT(out_buffer);
  TN_REQUIRE(context);
  TN_TRY(tn_context_enter(context));
  tn_status status = get_output(context, name, out_buffer);
  return tn_context_leave(context, tn_status_annotate(status, "cannot give an output"));
}
