#include "inputs.h"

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

static void print_element(const array *a, size_t index) {
  const void *data = tn_buffer_data(a->buffer);
  bool is_real = a->type == TN_FLOAT32 || a->type == TN_FLOAT16 || a->type == TN_BFLOAT16 ||
                 a->type == TN_FLOAT64;
  if (a->type == TN_INT64)
    printf(" %" PRId64, ((const int64_t *)data)[index]);
  else if (a->type == TN_UINT64)
    printf(" %" PRIu64, ((const uint64_t *)data)[index]);
  else
    printf(is_real ? " %11.6g" : " %.0f", array_element(a, index));
}

static void print_output(const char *name, const array *a) {
  enum { MOST_ROWS = 10, MOST_COLUMNS = 10 };
  size_t count = tn_buffer_size(a->buffer) / tn_type_size(a->type);
  size_t columns = a->shape.rank && count ? (size_t)a->shape.dims[a->shape.rank - 1] : 1;
  size_t rows = count / columns;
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

typedef struct {
  const tn_tensor_info *info;
  const char *path;  // NULL to print it.
} request;

// Found before the run, so that a wrong name costs no time and writes no file.
static request *list_requests(const arguments *args, const tn_engine *engine, size_t *out_count) {
  *out_count = args->outputs.count ? args->outputs.count : tn_engine_output_count(engine);
  request *requests = allocate(*out_count, sizeof *requests);
  for (size_t i = 0; i < *out_count && !args->outputs.count; i++)
    requests[i].info = tn_engine_output(engine, i);
  for (size_t i = 0; i < args->outputs.count; i++) {
    pairing file = split_output(engine, args->outputs.items[i]);
    check(tn_engine_find_output(engine, file.name, &requests[i].info));
    free(file.name);
    protect_sources(args, requests[i].path = file.path);
    for (size_t j = 0; j < i; j++)
      if (strcmp(requests[j].path, file.path) == 0)
        fail(EXIT_USAGE, "two outputs would be written to '%s'", file.path);
  }
  return requests;
}

void command_run(arguments *args) {
  size_t outputs;
  given_inputs given = read_inputs(args);
  tn_engine *engine = open_engine(args);
  request *requests = list_requests(args, engine, &outputs);
  tn_context *context;
  check(tn_context_create(engine, &context));
  free(bind_inputs(engine, context, &given));
  check(tn_context_run(context));
  for (size_t i = 0; i < outputs; i++) {
    array result = fetch_output(context, requests[i].info);
    if (requests[i].path)
      npy_write(requests[i].path, &result);
    else
      print_output(requests[i].info->name, &result);
    tn_buffer_destroy(result.buffer);
  }

  tn_context_destroy(context);
  tn_engine_destroy(engine);
  clear_inputs(&given);
  free(requests);
}
