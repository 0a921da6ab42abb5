#include "random.h"

bool choose_shapes(const arguments *args, const tn_engine *engine, const json *description,
                   size_t n, tn_shape *shapes) {
  size_t inputs = tn_engine_input_count(engine), *seen = allocate(inputs, sizeof *seen), at = 0;
  const json *plan = json_get(description, "plans")->first;
  for (size_t i = 0; plan && i < n && !args->shapes.count; i++) plan = plan->next;
  bool found = !n || (plan && !args->shapes.count);
  for (size_t i = 0; i < inputs; i++) shapes[i] = tn_engine_input(engine, i)->shape;
  if (plan)
    JSON_EACH(sizes, json_get(plan, "input_shapes")) shapes[at++] = json_shape(sizes);
  for (size_t i = 0; i < args->shapes.count; i++) {
    const tn_tensor_info *info;
    check(tn_engine_find_input(engine, args->shapes.items[i].name, &info));
    found |= seen[info->index] == n;
    if (seen[info->index]++ <= n) shapes[info->index] = args->shapes.items[i].shape;
  }
  free(seen);
  return found;
}

static void require_sizes(const tn_tensor_info *info, const tn_shape *shape) {
  for (int axis = 0; axis < shape->rank; axis++)
    if (shape->dims[axis] == TN_DYNAMIC)
      fail(EXIT_REFUSED, "axis %d of input '%s' is dynamic; give the input's sizes with --shape",
           axis, info->name);
}

// Reals from 1/16 to 1 with either sign, since zeros run faster than real data. Integers are 1,
// which suits indices, masks and divisors.
void fill_randomly(char *data, size_t bytes, tn_type type) {
  size_t size = tn_type_size(type);
  int mantissa = type == TN_FLOAT64    ? 52
                 : type == TN_FLOAT32  ? 23
                 : type == TN_FLOAT16  ? 10
                 : type == TN_BFLOAT16 ? 7
                                       : 0;
  uint64_t state = 1;
  uint64_t sign = (uint64_t)1 << (8 * size - 1);
  uint64_t one = (sign / 2 - 1) >> mantissa << mantissa;
  for (size_t at = 0; at < bytes; at += size) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    uint64_t bits =
        mantissa ? (one - 1 - (state >> (62 - mantissa))) | (state >> 8 & 1 ? sign : 0) : 1;
    memcpy(data + at, &bits, size);
  }
}

void bind_random(tn_engine *engine, tn_context *context, const tn_tensor_info *info,
                 const tn_shape *shape) {
  size_t bytes;
  tn_buffer *buffer;
  require_sizes(info, shape);
  check(tn_context_set_input_shape(context, info->name, shape));
  check(tn_shape_bytes(shape, info->type, &bytes));
  check(tn_buffer_create(tn_engine_device(engine), TN_PLACE_DEVICE, bytes, &buffer));
  char *data = allocate(bytes, 1);
  fill_randomly(data, bytes, info->type);
  check(tn_buffer_write(buffer, 0, data, bytes));
  free(data);
  check(tn_context_bind_input(context, info->name, TN_WITH(tn_binding, .buffer = buffer)));
  tn_buffer_destroy(buffer);
}
