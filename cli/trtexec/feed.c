// The inputs of the timed runs: raw files, or random values.
#include <errno.h>

#include "trtexec.h"

void assume_ones(const char *name, tn_shape *shape) {
  bool was_dynamic = false;
  for (int axis = 0; axis < shape->rank; axis++) {
    was_dynamic |= shape->dims[axis] == TN_DYNAMIC;
    if (shape->dims[axis] == TN_DYNAMIC) shape->dims[axis] = 1;
  }
  if (was_dynamic)
    warn("input '%s' is dynamic and was given no shape, so it gets %s; --shapes gives another",
         name, dimensions_text(shape).text);
}

static void read_raw(const char *path, const tn_tensor_info *info, const tn_shape *shape,
                     tn_buffer *to) {
  FILE *file = fopen(path, "rb");
  if (!file) fail(EXIT_REFUSED, "cannot read '%s': %s", path, strerror(errno));
  size_t needed = tn_buffer_size(to), size = fread(tn_buffer_data(to), 1, needed, file);
  if (ferror(file)) fail(EXIT_REFUSED, "cannot read '%s': %s", path, strerror(errno));
  bool has_more = !feof(file) && fgetc(file) != EOF;
  // A pipe has no end to seek, and may have none at all.
  long end = has_more && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
  bool knows_size = !has_more || end > (long)size;
  if (has_more || size < needed)
    fail(EXIT_REFUSED, "input '%s' needs %zu bytes (%s %s), but '%s' has %s%zu", info->name, needed,
         tn_type_name(info->type), shape_text(shape).text, path, knows_size ? "" : "over ",
         has_more && knows_size ? (size_t)end : size);
  fclose(file);
}

// For each input, its file or NULL.
static const char **assign_files(const entry_list *files, const tn_engine *engine) {
  const char **paths = allocate(tn_engine_input_count(engine), sizeof *paths);
  for (size_t i = 0; i < files->count; i++) {
    const tn_tensor_info *info;
    check(tn_engine_find_input(engine, files->items[i].name, &info));
    if (paths[info->index]) fail(EXIT_USAGE, "input '%s' is given twice", info->name);
    paths[info->index] = files->items[i].value;
  }
  return paths;
}

feed make_feed(const settings *s, tn_engine *engine, const json *description) {
  size_t count = tn_engine_input_count(engine);
  feed f = {count, allocate(count, sizeof(tn_shape)), allocate(count, sizeof(tn_buffer *)), 1};
  bool is_implicit = json_get(json_get(description, "metadata"), MAX_BATCH_KEY)->text;
  if (s->batch > 1 && !is_implicit)
    fail(EXIT_USAGE, "this engine's batch is part of its shapes; give it in --shapes");
  if (s->batch) f.queries = s->batch;
  const char **paths = assign_files(&s->input_files, engine);
  choose_shapes(&(arguments){.shapes = s->run_shapes}, engine, description, 0, f.shapes);
  for (size_t i = 0; i < count; i++) {
    const tn_tensor_info *info = tn_engine_input(engine, i);
    size_t bytes;
    if (is_implicit) f.shapes[i].dims[0] = f.queries;
    assume_ones(info->name, &f.shapes[i]);
    check(tn_shape_bytes(&f.shapes[i], info->type, &bytes));
    check(tn_buffer_create(tn_engine_device(engine), TN_PLACE_PINNED, bytes, &f.data[i]));
    if (paths[i])
      read_raw(paths[i], info, &f.shapes[i], f.data[i]);
    else
      fill_randomly(tn_buffer_data(f.data[i]), bytes, info->type);
    say("Using %s for input %s", paths[i] ? paths[i] : "random values", info->name);
    say("Input binding for %s with dimensions %s is created.", info->name,
        dimensions_text(&f.shapes[i]).text);
  }
  free((void *)paths);
  return f;
}

void clear_feed(feed *f) {
  for (size_t i = 0; i < f->count; i++) tn_buffer_destroy(f->data[i]);
  free((void *)f->data);
  free(f->shapes);
}
