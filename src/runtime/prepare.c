// What a run does before it launches: check the bindings, and find the memory.
#include "base/log.h"
#include "runtime/report.h"
#include "runtime/run.h"

static tn_status check_inputs_are_bound(const tn_context *context) {
  tn_text missing = {0};
  for (size_t i = 0; i < context->engine->inputs.count; i++) {
    const tn_bound *bound = &context->ports[i].bound;
    if (bound->buffer) continue;
    tn_text_add(&missing, "%s '%s' (%s %s)", missing.size ? "," : "nothing is bound to input",
                bound->info->name, tn_type_name(bound->info->type),
                tn_port_phrase(bound->info).text);
  }
  return missing.size || missing.failed ? tn_text_to_error(&missing, TN_INVALID_ARGUMENT) : NULL;
}

static tn_batch batch_of(const tn_context *context) {
  for (size_t i = 0; i < context->engine->inputs.count; i++) {
    const tn_tensor_info *info = context->ports[i].bound.info;
    if (info->shape.rank && info->shape.dims[0] == TN_DYNAMIC)
      return (tn_batch){info->name, context->shapes[i].dims[0]};
  }
  return (tn_batch){0};
}

static tn_status check_overlaps(const tn_context *context, size_t output) {
  const tn_port *port = &context->ports[output];
  for (size_t i = 0; i < output; i++) {
    const tn_port *other = &context->ports[i];
    if (other->bound.buffer && port->footprint.start < other->footprint.end &&
        other->footprint.start < port->footprint.end)
      return tn_error(
          TN_INVALID_ARGUMENT, "output '%s' overlaps %s '%s' in memory; give each output its own",
          port->bound.info->name, tn_bound_role(&other->bound), other->bound.info->name);
  }
  return NULL;
}

static tn_status check_ports(tn_run *run, size_t first, size_t end) {
  tn_context *context = run->context;
  for (size_t i = first; i < end; i++) {
    tn_port *port = &context->ports[i];
    if (!port->bound.buffer) continue;
    TN_TRY(tn_bound_fit(&port->bound, &context->shapes[i], batch_of(context), &port->footprint));
    tn_status status = port->bound.is_output ? NULL : tn_buffer_check_failure(port->bound.buffer);
    if (status) return tn_failure_annotate(status, "input '%s'", port->bound.info->name);
    if (port->bound.is_output) TN_TRY(check_overlaps(context, i));
    run->waits |= tn_device_is_gpu(run->device) && tn_port_needs_host(port, run->device);
  }
  if (run->is_captured && run->waits)
    return tn_error(TN_INVALID_ARGUMENT,
                    "the stream is being captured, so ordinary host memory cannot be bound");
  return NULL;
}

// A run on the first few of a caller's samples looks like a success. Tenon knows what its own
// copies wrote; of other memory it knows only the size, and room to spare is no mistake.
static tn_status check_all_is_read(tn_context *context, size_t input) {
  tn_port *port = &context->ports[input];
  const tn_tensor_info *info = port->bound.info;
  const tn_shape *shape = &context->shapes[input];
  tn_contents contents = tn_bound_contents(&port->bound, shape);
  int64_t batch = shape->rank ? shape->dims[0] : 1;
  if (contents.batch <= batch || (port->has_warned && !contents.is_copied) ||
      tn_context_count_readers(context, port->bound.buffer) > 1)
    return NULL;
  bool is_fixed = !info->shape.rank || info->shape.dims[0] != TN_DYNAMIC;
  const char *remedy = is_fixed ? "The engine's batch is fixed: lift that with --free-batch"
                                : "Set the input's shape to that batch";
  const char *evidence =
      contents.is_copied ? "the last copy to its buffer wrote" : "its buffer has";
  tn_status surplus = tn_error(
      TN_INVALID_ARGUMENT,
      "input '%s' reads %zu bytes (%s %s), but %s %zu. That is a batch of %" PRId64
      ", and all after the first %" PRId64
      " would be ignored. %s, or give this shape in the binding if the rest is not meant to be "
      "read.",
      info->name, port->footprint.dense_bytes, tn_type_name(info->type),
      tn_shape_phrase(shape).text, evidence, contents.bytes, contents.batch, batch, remedy);
  if (contents.is_copied) return surplus;
  tn_log(TN_LOG_WARNING, "%s", tn_status_message(surplus));
  tn_status_destroy(surplus);
  port->has_warned = true;
  return NULL;
}

tn_status tn_run_check_inputs(tn_run *run) {
  TN_TRY(check_inputs_are_bound(run->context));
  TN_TRY(tn_context_check_shapes_are_set(run->context));
  size_t inputs = run->context->engine->inputs.count;
  TN_TRY(check_ports(run, 0, inputs));
  for (size_t i = 0; i < inputs; i++) TN_TRY(check_all_is_read(run->context, i));
  return NULL;
}

tn_status tn_run_check_outputs(tn_run *run) {
  return check_ports(run, run->context->engine->inputs.count, run->context->port_count);
}

// Replaces a buffer that is absent or does not fit. Queued runs keep the old one for as long as
// they need it.
static tn_status renew(const tn_run *run, tn_buffer **buffer, size_t bytes, bool fits) {
  if (fits) return NULL;
  if (run->is_captured) return tn_refuse_to_allocate();
  tn_buffer_destroy(*buffer);
  *buffer = NULL;
  return tn_buffer_allocate(run->device, TN_PLACE_DEVICE, bytes, buffer);
}

static tn_status grow(const tn_run *run, tn_buffer **buffer, size_t bytes) {
  return renew(run, buffer, bytes, *buffer && (*buffer)->size >= bytes);
}

static bool is_unshared(tn_buffer *buffer) { return buffer && atomic_load(&buffer->refs) == 1; }

// Leaves in `own[0]` a buffer that the caller does not have. Two take turns, since callers often
// keep one result until they have the next.
static tn_status find_own_output(const tn_run *run, tn_port *port, size_t bytes) {
  tn_buffer **own = port->own;
  if (port->is_own_shared && !is_unshared(own[0])) {
    tn_buffer *spare = own[1];
    own[1] = own[0];
    own[0] = is_unshared(spare) ? spare : NULL;
    if (!own[0]) tn_buffer_destroy(spare);
  }
  port->is_own_shared = false;
  return renew(run, &own[0], bytes, own[0] && own[0]->size == bytes);
}

static tn_status hold(tn_context *context, tn_buffer *buffer, bool writes) {
  return TN_PUSH(context->holds, (tn_hold){buffer, writes});
}

static tn_status place_port(const tn_run *run, size_t index) {
  tn_context *context = run->context;
  tn_port *port = &context->ports[index];
  tn_buffer *buffer = port->bound.buffer;
  tn_buffer_destroy(port->latest);
  port->latest = NULL;
  if (!buffer) {
    TN_TRY(find_own_output(
        run, port,
        (size_t)tn_shape_count(&context->shapes[index]) * tn_type_size(port->bound.info->type)));
    buffer = port->own[0];
    context->addresses[index] = buffer->data;
  } else if (tn_port_is_direct(port, run->device)) {
    context->addresses[index] = port->footprint.view.data;
  } else {
    TN_TRY(grow(run, &port->staging, port->footprint.dense_bytes));
    TN_TRY(hold(context, port->staging, false));
    context->addresses[index] = port->staging->data;
  }
  if (tn_buffer_gpu(buffer) != run->device) TN_TRY(tn_buffer_settle(buffer, port->bound.is_output));
  if (port->bound.is_output) port->latest = tn_buffer_retain(buffer);
  return hold(context, buffer, port->bound.is_output);
}

tn_status tn_run_place_ports(const tn_run *run, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) TN_TRY(place_port(run, i));
  tn_report_ports(run->context, first, end);
  return NULL;
}

tn_status tn_run_place_plan(const tn_run *run, tn_replay *replay) {
  tn_context *context = run->context;
  if (!replay->is_prepared) {
    if (run->is_captured) return tn_refuse_to_allocate();
    TN_TRY(tn_replay_prepare(replay));
    tn_report_new_plan(context, replay->plan);
  }
  tn_status status = grow(run, &context->arena, replay->plan->arena_bytes);
  if (status) return tn_failure_annotate(status, "making room for the activations");
  return hold(context, context->arena, false);
}
