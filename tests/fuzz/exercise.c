// Uses an engine that was made from a fuzzer's input.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz.h"
#include "ops/kernel.h"

static _Noreturn void report(const char *finding, tn_status status) {
  fprintf(stderr, "FINDING: %s: %s\n", finding, tn_status_message(status));
  abort();
}

bool fuzz_accepts(tn_status status) {
  if (tn_status_code(status) == TN_INTERNAL) report("an internal error", status);
  tn_status_destroy(status);
  return !status;
}

static bool must_accept(const char *finding, tn_status status) {
  if (status && tn_status_code(status) != TN_OUT_OF_MEMORY) report(finding, status);
  return fuzz_accepts(status);
}

tn_status fuzz_load(const void *data, size_t size, tn_engine **out_engine) {
  fuzz_renew_bounds();
  return tn_engine_load_from_memory(
      data, size, TN_WITH(tn_load_options, .device = "cpu", .threads = 1), out_engine);
}

// Tame values get past the checks of indices and sizes, and wild ones try those checks.
static void fill(tn_buffer *buffer, tn_type type, bool is_wild, uint64_t *random) {
  enum { MOST_FILLED = 1024 };
  void *data = tn_buffer_data(buffer);
  int64_t count = (int64_t)(tn_buffer_size(buffer) / tn_type_size(type));
  for (int64_t i = 0; i < tn_min(count, MOST_FILLED); i++) {
    if (tn_is_real(type))
      tn_put_real(type, data, i, is_wild ? fuzz_real(random) : (double)fuzz_pick(random, 9) / 4);
    else
      tn_put_int(type, data, i, is_wild ? fuzz_integer(random) : (int64_t)fuzz_pick(random, 3));
  }
}

static bool bind_input(tn_context *context, const tn_tensor_info *input, int64_t dynamic_size,
                       bool is_wild, uint64_t *random) {
  tn_shape shape = input->shape;
  size_t bytes;
  tn_buffer *buffer;
  for (int axis = 0; axis < shape.rank; axis++)
    if (shape.dims[axis] == TN_DYNAMIC)
      shape.dims[axis] = is_wild && !fuzz_pick(random, 4) ? fuzz_integer(random) : dynamic_size;
  if (!fuzz_accepts(tn_shape_bytes(&shape, input->type, &bytes)) ||
      !fuzz_accepts(tn_buffer_create(NULL, TN_PLACE_HOST, bytes, &buffer)))
    return false;
  fill(buffer, input->type, is_wild, random);
  tn_status status = tn_context_bind_input(context, input->name,
                                           TN_WITH(tn_binding, .buffer = buffer, .shape = &shape));
  tn_buffer_destroy(buffer);
  return fuzz_accepts(status);
}

static void run(const tn_engine *engine, tn_context *context, bool is_wild, uint64_t *random) {
  int64_t dynamic_size = (int64_t)fuzz_pick(random, 5);
  const tn_tensor_info *port;
  for (size_t i = 0; (port = tn_engine_input(engine, i)); i++)
    if (!bind_input(context, port, dynamic_size, is_wild, random)) return;
  if (!fuzz_accepts(tn_context_run(context))) return;
  for (size_t i = 0; (port = tn_engine_output(engine, i)); i++) {
    tn_shape shape;
    size_t bytes;
    tn_buffer *buffer;
    if (!must_accept("no shape", tn_context_get_output_shape(context, port->name, &shape)) ||
        !must_accept("a bad shape", tn_shape_bytes(&shape, port->type, &bytes)) ||
        !must_accept("no output", tn_context_get_output(context, port->name, &buffer)))
      return;
    if (tn_buffer_size(buffer) != bytes) report("an output's size is not its shape's", NULL);
    tn_buffer_destroy(buffer);
  }
}

void fuzz_exercise(tn_engine *engine, uint64_t seed) {
  tn_buffer *json = NULL, *file = NULL, *model = NULL;
  tn_context *context = NULL;
  tn_engine *loaded = NULL;
  fuzz_renew_bounds();
  must_accept("it cannot be described", tn_engine_describe(engine, &json));
  if (must_accept("it has no context", tn_context_create(engine, &context))) {
    run(engine, context, false, &seed);
    run(engine, context, true, &seed);
  }
  fuzz_renew_bounds();
  if (must_accept("it cannot be saved", tn_engine_save_to_memory(engine, &file)))
    must_accept("its file is refused",
                fuzz_load(tn_buffer_data(file), tn_buffer_size(file), &loaded));
  fuzz_renew_bounds();
  fuzz_accepts(tn_engine_export_to_memory(engine, &model));
  tn_buffer_destroy(model);
  tn_engine_destroy(loaded);
  tn_buffer_destroy(file);
  tn_buffer_destroy(json);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
}
