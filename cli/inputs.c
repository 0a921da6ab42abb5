#include "inputs.h"

#include <unistd.h>

#include "pictures/pictures.h"

pairing split_at(const char *word, const char *equals) {
  if (!equals) return (pairing){NULL, word};
  size_t length = (size_t)(equals - word);
  return (pairing){memcpy(allocate(length + 1, 1), word, length), equals + 1};
}

// An input's file exists, which says where its name ends.
static pairing split_input(const char *word) {
  if (access(word, F_OK) == 0) return split_at(word, NULL);
  for (const char *equals = strchr(word, '='); equals; equals = strchr(equals + 1, '='))
    if (access(equals + 1, F_OK) == 0) return split_at(word, equals);
  return split_at(word, strchr(word, '='));
}

static void add_pictures(given_inputs *given, pairing file) {
  if (file.name && given->pictures_name && strcmp(file.name, given->pictures_name) != 0)
    fail(EXIT_USAGE, "only one input can take pictures, not both '%s' and '%s'",
         given->pictures_name, file.name);
  add_word(&given->pictures, file.path);
  if (given->pictures_name)
    free(file.name);
  else
    given->pictures_name = file.name;
}

given_inputs read_inputs(arguments *args) {
  size_t most = args->inputs.count;
  given_inputs given = {0, allocate(most, sizeof(pairing)), allocate(most, sizeof(array))};
  for (size_t i = 0; i < most; i++) {
    pairing file = split_input(args->inputs.items[i]);
    if (names_pictures(file.path)) {
      add_pictures(&given, file);
      continue;
    }
    given.arrays[given.count] = npy_read(file.path);
    given.files[given.count++] = file;
  }
  bool tunes_for_inputs = !args->shapes.count && !given.pictures.count;
  for (size_t i = 0; tunes_for_inputs && i < given.count; i++)
    add_named_shape(&args->shapes, (tn_named_shape){given.files[i].name, given.arrays[i].shape});
  return given;
}

void clear_inputs(given_inputs *given) {
  for (size_t i = 0; i < given->count; i++) {
    free(given->files[i].name);
    tn_buffer_destroy(given->arrays[i].buffer);
  }
  free(given->files);
  free(given->arrays);
  free((void *)given->pictures.items);
  free(given->pictures_name);
}

bool *bind_inputs(const tn_engine *engine, tn_context *context, const given_inputs *given) {
  bool *is_bound = allocate(tn_engine_input_count(engine), sizeof *is_bound);
  for (size_t i = 0; i < given->count; i++) {
    const tn_tensor_info *info;
    const array *a = &given->arrays[i];
    check(tn_engine_find_input(engine, given->files[i].name, &info));
    if (is_bound[info->index]) fail(EXIT_USAGE, "input '%s' is given twice", info->name);
    is_bound[info->index] = true;
    check(tn_context_bind_input(context, info->name,
                                TN_WITH(tn_binding, .buffer = a->buffer, .type = a->type,
                                        .shape = &a->shape, .strides = a->strides)));
  }
  return is_bound;
}
