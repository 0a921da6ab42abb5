#include "outputs.h"

#include "inputs.h"
#include "labels.h"
#include "pictures/pictures.h"

// An output's name is the longest of the engine's that fits.
static pairing split_output(const tn_engine *engine, const char *word) {
  const char *equals = strchr(word, '=');
  for (size_t i = 0; equals && i < tn_engine_output_count(engine); i++) {
    const char *name = tn_engine_output(engine, i)->name;
    size_t length = strlen(name);
    if (strncmp(word, name, length) == 0 && word[length] == '=' && word + length > equals)
      equals = word + length;
  }
  return split_at(word, equals);
}

static void add_files(const arguments *args, const tn_engine *engine, request_list *list) {
  for (size_t i = 0; i < args->outputs.count; i++) {
    request *added = &list->items[list->count++];
    pairing file = split_output(engine, args->outputs.items[i]);
    check(tn_engine_find_output(engine, file.name, &added->info));
    free(file.name);
    protect_sources(args, added->path = file.path);
    for (const request *other = list->items; other < added; other++)
      if (strcmp(other->path, file.path) == 0)
        fail(EXIT_USAGE, "two outputs would be written to '%s'", file.path);
  }
}

request_list list_requests(const arguments *args, const tn_engine *engine, const recipe *r) {
  size_t outputs = tn_engine_output_count(engine);
  request_list list = {allocate(args->outputs.count + outputs, sizeof(request)), .top = args->top};
  if (args->top && !r->labels) fail(EXIT_USAGE, "--top needs the classes' names, from --labels");
  add_files(args, engine, &list);
  // Labels that a model has kept may be for an output that --outputs has since replaced.
  bool asks_for_classes = args->settings[LABELS] || args->top;
  const tn_tensor_info *scores =
      r->labels ? find_scores(engine, r->labels, asks_for_classes) : NULL;
  if (scores && (asks_for_classes || !list.count))
    list.items[list.count++] = (request){scores, .labels = r->labels};
  for (size_t i = list.count ? outputs : 0; i < outputs; i++)
    list.items[list.count++].info = tn_engine_output(engine, i);
  return list;
}

static void print_element(const array *a, size_t index) {
  const void *data = tn_buffer_data(a->buffer);
  if (a->type == TN_INT64)
    printf(" %" PRId64, ((const int64_t *)data)[index]);
  else if (a->type == TN_UINT64)
    printf(" %" PRIu64, ((const uint64_t *)data)[index]);
  else
    printf(is_real(a->type) ? " %11.6g" : " %.0f", array_element(a, index));
}

static void print_output(const char *source, const char *name, const array *a) {
  enum { MOST_ROWS = 10, MOST_COLUMNS = 10 };
  size_t count = array_count(a);
  size_t columns = a->shape.rank && count ? (size_t)a->shape.dims[a->shape.rank - 1] : 1;
  size_t rows = count / columns;
  if (source) print_text(stdout, source, 0);
  printf("%s", source ? ": " : "");
  print_text(stdout, name, 0);
  printf(": %s %s\n", tn_type_name(a->type), shape_text(&a->shape).text);
  for (size_t row = 0; row < rows && row < MOST_ROWS; row++) {
    printf(" ");
    for (size_t column = 0; column < columns && column < MOST_COLUMNS; column++)
      print_element(a, row * columns + column);
    printf("%s\n", columns > MOST_COLUMNS ? " ..." : "");
  }
  if (rows > MOST_ROWS) printf("  ... %zu more rows\n", rows - MOST_ROWS);
}

void deliver(const request_list *list, const request *to, const char *path, const char *source,
             const array *result) {
  if (!path) console_erase_bar();
  if (to->labels)
    print_classes(source, result, to->labels, list->top);
  else if (!path)
    print_output(source, to->info->name, result);
  else if (has_picture_extension(path))
    save_as_picture(path, to->info->name, result, list->layout);
  else
    npy_write(path, result);
  fflush(stdout);
}
