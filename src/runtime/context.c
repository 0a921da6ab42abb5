// A context's life, its shapes and its bindings. Runs are in run.c.
#include "runtime/context.h"

#include "flow/forecast.h"

static const tn_backend *backend_of(const tn_context *context) {
  return context->engine->device->backend;
}

static tn_status fill(tn_context *context) {
  const tn_engine *engine = context->engine;
  const tn_backend *backend = backend_of(context);
  size_t inputs = engine->inputs.count, count = inputs + engine->outputs.count;
  TN_TRY(TN_ALLOC(context->ports, count));
  context->port_count = count;
  TN_TRY(TN_ALLOC(context->addresses, count));
  TN_TRY(TN_ALLOC(context->shapes, count));
  if (!engine->flow->is_plain) TN_TRY(tn_machine_create(engine->flow, &context->machine));
  for (size_t i = 0; i < count; i++) {
    const tn_tensor_info *info =
        i < inputs ? &engine->inputs.infos[i] : &engine->outputs.infos[i - inputs];
    context->ports[i].bound = (tn_bound){.info = info, .is_output = i >= inputs};
    if (i < inputs)
      context->shapes[i] = tn_port_is_static(info) ? info->shape : (tn_shape){.rank = -1};
  }
  TN_TRY(tn_backend_enter(backend));
  tn_status status =
      tn_buffer_allocate(engine->device, TN_PLACE_PINNED, sizeof(tn_fault), &context->fault);
  if (!status) memset(context->fault->data, 0, sizeof(tn_fault));
  if (!status && backend->device) status = backend->device->stream_create(&context->stream);
  tn_backend_leave(backend);
  return status;
}

tn_status tn_context_create(tn_engine *engine, tn_context **out_context) {
  TN_REQUIRE_OUT(out_context);
  TN_REQUIRE(engine);
  tn_context *context;
  tn_status status = TN_ALLOC(context, 1);
  if (!status) {
    tn_refs_retain(&engine->refs);
    context->engine = engine;
    status = fill(context);
  }
  if (status) tn_context_destroy(context);
  *out_context = status ? NULL : context;
  return tn_api_result(tn_status_annotate(status, "cannot make a context"));
}

tn_status tn_context_settle(tn_context *context) {
  return context->fault ? tn_buffer_settle(context->fault, true) : NULL;
}

static void clear_port(tn_port *port) {
  tn_buffer *held[] = {port->bound.buffer, port->staging, port->latest, port->own[0], port->own[1]};
  for (size_t i = 0; i < TN_COUNT(held); i++) tn_buffer_destroy(held[i]);
}

void tn_context_destroy(tn_context *context) {
  if (!context) return;
  const tn_backend *backend = backend_of(context);
  tn_status_destroy(tn_context_settle(context));
  bool entered = tn_backend_enter_quietly(backend);
  tn_replays_clear(&context->replays);
  tn_machine_destroy(context->machine);
  if (context->stream) backend->device->stream_destroy(context->stream);
  if (entered) tn_backend_leave(backend);
  for (size_t i = 0; i < context->port_count; i++) clear_port(&context->ports[i]);
  for (size_t i = 0; i < context->captured.count; i++)
    tn_buffer_destroy(context->captured.items[i]);
  tn_buffer_destroy(context->arena);
  tn_buffer_destroy(context->fault);
  tn_status_destroy(context->failure);
  void *lists[] = {context->ports, context->addresses, context->shapes, context->holds.items,
                   context->captured.items};
  for (size_t i = 0; i < TN_COUNT(lists); i++) tn_free(lists[i]);
  tn_engine_destroy(context->engine);
  tn_free(context);
}

tn_status tn_context_enter(tn_context *context) {
  if (atomic_flag_test_and_set(&context->busy))
    return tn_api_result(
        tn_error(TN_BUSY, "the context is busy in another thread; give each thread its own"));
  tn_status status = tn_backend_enter(backend_of(context));
  if (status) atomic_flag_clear(&context->busy);
  return tn_api_result(status);
}

tn_status tn_context_leave(tn_context *context, tn_status status) {
  tn_backend_leave(backend_of(context));
  atomic_flag_clear(&context->busy);
  return tn_api_result(status);
}

size_t tn_context_count_readers(const tn_context *context, const tn_buffer *buffer) {
  size_t readers = 0;
  for (size_t i = 0; i < context->engine->inputs.count; i++)
    readers += context->ports[i].bound.buffer == buffer;
  return readers;
}

tn_status tn_context_check_shapes_are_set(const tn_context *context) {
  for (size_t i = 0; i < context->engine->inputs.count; i++)
    if (context->shapes[i].rank < 0) return tn_bound_refuse_no_shape(&context->ports[i].bound);
  return NULL;
}

tn_status tn_context_plan(tn_context *context, tn_replay **out_replay) {
  const tn_flow *flow = context->engine->flow;
  tn_feed feed = {context->shapes};
  if (!(*out_replay = tn_replays_find(&context->replays, &feed))) {
    TN_TRY(tn_check_shared_axes(flow->graph, context->shapes));
    const tn_executable *segment = flow->stages.items[0].segment;
    size_t room = tn_replays_room_for(segment);
    if (tn_replays_are_full(&context->replays, room)) TN_TRY(tn_context_settle(context));
    TN_TRY(tn_replays_add(&context->replays, room, segment, &feed, out_replay));
  }
  size_t inputs = context->engine->inputs.count;
  for (size_t i = inputs; i < context->port_count && !context->knows_outputs; i++)
    context->shapes[i] = tn_plan_output_shape((*out_replay)->plan, i - inputs);
  context->knows_outputs = true;
  return NULL;
}

static void note_shape(tn_context *context, size_t input, const tn_shape *shape) {
  context->knows_outputs &= tn_shape_equal(&context->shapes[input], shape);
  context->shapes[input] = *shape;
}

static tn_status set_shape(tn_context *context, const char *name, const tn_shape *shape) {
  const tn_tensor_info *info;
  TN_TRY(tn_ports_find(&context->engine->inputs, name, &info));
  TN_TRY(tn_engine_check_shape(context->engine, info->index, shape));
  note_shape(context, info->index, shape);
  return NULL;
}

tn_status tn_context_set_input_shape(tn_context *context, const char *name, const tn_shape *shape) {
  TN_REQUIRE(context);
  TN_REQUIRE(shape);
  TN_TRY(tn_context_enter(context));
  tn_status status = set_shape(context, name, shape);
  return tn_context_leave(context, tn_status_annotate(status, "cannot set a shape"));
}

static tn_status forecast_shape(const tn_context *context, size_t output, tn_shape *out_shape) {
  const tn_flow *flow = context->engine->flow;
  tn_forecast forecast;
  tn_status status = tn_forecast_init(&forecast, flow, context->shapes);
  if (!status) *out_shape = tn_forecast_shape(&forecast, flow->graph->outputs.items[output]);
  tn_forecast_deinit(&forecast);
  return status;
}

static tn_status get_shape(tn_context *context, const char *name, tn_shape *out_shape) {
  const tn_tensor_info *info;
  tn_replay *replay;
  TN_TRY(tn_ports_find(&context->engine->outputs, name, &info));
  if (!context->knows_outputs) {
    TN_TRY(tn_context_check_shapes_are_set(context));
    if (context->machine) return forecast_shape(context, info->index, out_shape);
    TN_TRY(tn_context_plan(context, &replay));
  }
  *out_shape = context->shapes[context->engine->inputs.count + info->index];
  return NULL;
}

tn_status tn_context_get_output_shape(tn_context *context, const char *name, tn_shape *out_shape) {
  TN_REQUIRE(out_shape);
  *out_shape = (tn_shape){0};
  TN_REQUIRE(context);
  TN_TRY(tn_context_enter(context));
  tn_status status = get_shape(context, name, out_shape);
  return tn_context_leave(context, tn_status_annotate(status, "cannot tell an output's shape"));
}

// Where the tensor's shape is already certain, a short buffer is refused now instead of by the run.
static tn_status check_binding(const tn_context *context, const tn_binding *binding,
                               tn_bound *bound) {
  const tn_tensor_info *info = bound->info;
  TN_TRY(tn_bound_read(binding, context->engine->device, bound));
  bool is_stated = bound->stated.rank >= 0;
  if (is_stated && !bound->is_output)
    TN_TRY(tn_engine_check_shape(context->engine, info->index, &bound->stated));
  if (!is_stated && !tn_port_is_static(info)) return NULL;
  tn_footprint footprint;
  return tn_bound_fit(bound, tn_port_is_static(info) ? &info->shape : &bound->stated, (tn_batch){0},
                      &footprint);
}

static tn_status bind(tn_context *context, bool is_output, const char *name,
                      const tn_binding *binding) {
  const tn_engine *engine = context->engine;
  tn_bound bound = {.is_output = is_output};
  TN_TRY(tn_ports_find(is_output ? &engine->outputs : &engine->inputs, name, &bound.info));
  if (binding) TN_TRY(check_binding(context, binding, &bound));
  size_t index = bound.info->index;
  if (binding && !is_output && bound.stated.rank >= 0) note_shape(context, index, &bound.stated);
  tn_port *port = &context->ports[is_output ? engine->inputs.count + index : index];
  tn_buffer_retain(bound.buffer);
  tn_buffer_destroy(port->bound.buffer);
  port->bound = bound;
  return NULL;
}

static tn_status enter_and_bind(tn_context *context, bool is_output, const char *name,
                                const tn_binding *binding) {
  TN_TRY(tn_context_enter(context));
  tn_status status = bind(context, is_output, name, binding);
  return tn_context_leave(context, tn_status_annotate(status, "cannot bind"));
}

tn_status tn_context_bind_input(tn_context *context, const char *name, const tn_binding *binding) {
  TN_REQUIRE(context);
  return enter_and_bind(context, false, name, binding);
}

tn_status tn_context_bind_output(tn_context *context, const char *name, const tn_binding *binding) {
  TN_REQUIRE(context);
  return enter_and_bind(context, true, name, binding);
}
