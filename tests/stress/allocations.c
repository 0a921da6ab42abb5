// Fails allocations one after another, through a model's whole life. Each failure must give an
// error or the right result, leak nothing, and let the same call succeed afterwards.
#include <unistd.h>

#include "../plugins/samples.h"
#include "ledger.h"
#include "runtime/context.h"

enum { MOST_PORTS = 64 };

// A model, and what it gives when nothing fails.
static struct {
  char path[4096], weights_path[4096], engine_path[4096];
  tn_shape shapes[MOST_PORTS];
  tn_buffer *inputs[MOST_PORTS], *outputs[MOST_PORTS], *description;
  tn_buffer *file_of_built, *file_of_loaded, *exported;
} model;

// What one attempt works on.
typedef struct {
  tn_engine *engine;
  tn_context *context;
  tn_stream *stream;
  tn_buffer *made;
  tn_plugin *plugin;
} scene;

static void clear(scene *s) {
  tn_engine_destroy(s->engine);
  tn_stream_destroy(s->stream);
  tn_context_destroy(s->context);
  tn_buffer_destroy(s->made);
  tn_plugin_destroy(s->plugin);
}

// ---- The calls ----

static tn_status build(scene *s) {
  return tn_engine_build(
      model.path,
      TN_WITH(tn_build_options, .device = test_device_name, .threads = 1,
              .precision = TN_PRECISION_FP32,
              .weights_path = access(model.weights_path, F_OK) ? NULL : model.weights_path,
              .metadata = &(tn_metadata){"key", "value"}, .metadata_count = 1),
      &s->engine);
}

static tn_status load(scene *s) {
  return tn_engine_load(model.engine_path,
                        TN_WITH(tn_load_options, .device = test_device_name, .threads = 1),
                        &s->engine);
}

static tn_status register_plugin(scene *s) {
  return tn_plugin_register(tn_plugin_library(SAMPLE_FLAWED), &s->plugin);
}

static tn_status save(scene *s) { return tn_engine_save(s->engine, test_path("copy.engine")); }
static tn_status save_to_memory(scene *s) { return tn_engine_save_to_memory(s->engine, &s->made); }
static tn_status describe(scene *s) { return tn_engine_describe(s->engine, &s->made); }
static tn_status make_context(scene *s) { return tn_context_create(s->engine, &s->context); }
static tn_status run(scene *s) { return tn_context_run(s->context); }

static tn_status export(scene *s) {
  return model.exported ? tn_engine_export_to_memory(s->engine, &s->made) : NULL;
}

static tn_status profile(scene *s) { return tn_context_profile(s->context, &s->made); }

static tn_status tell_shape(scene *s) {
  tn_shape shape;
  return tn_context_get_output_shape(s->context, tn_engine_output(s->engine, 0)->name, &shape);
}

// Moves the inputs to the device, so that the run need not wait for them.
static tn_status enqueue(scene *s) {
  tn_status status = s->stream ? NULL : tn_stream_create(test_device, &s->stream);
  for (size_t i = 0; model.inputs[i] && !status; i++) {
    size_t bytes = tn_buffer_size(model.inputs[i]);
    tn_buffer *copy;
    status = tn_buffer_create(test_device, TN_PLACE_DEVICE, bytes, &copy);
    if (!status) status = tn_buffer_copy(copy, 0, model.inputs[i], 0, bytes, s->stream);
    if (!status)
      status = tn_context_bind_input(s->context, tn_engine_input(s->engine, i)->name,
                                     BINDING(.buffer = copy));
    tn_buffer_destroy(copy);
  }
  if (!status) status = tn_context_enqueue(s->context, s->stream);
  return status ? status : tn_context_wait(s->context);
}

static tn_status time_a_fill(scene *s) {
  tn_event *event = NULL;
  tn_buffer *rest = NULL;
  double seconds;
  tn_status status = s->stream ? NULL : tn_stream_create(test_device, &s->stream);
  if (!status && !s->made) status = tn_buffer_create(test_device, TN_PLACE_DEVICE, 4, &s->made);
  if (!status && is_on_gpu())
    status = tn_buffer_wrap_pointer(test_device, tn_buffer_data(s->made), &rest);
  if (!status) status = tn_event_create(test_device, &event);
  if (!status) status = tn_buffer_invalidate(s->made, "it is not filled yet");
  if (!status) status = tn_buffer_fill(s->made, 0, 7, 4, 1, s->stream);
  if (!status) status = tn_event_record(event, s->stream);
  if (!status) status = tn_event_get_seconds(event, event, &seconds);
  tn_event_destroy(event);
  tn_buffer_destroy(rest);
  return status;
}

// ---- What they need, and what they must give ----

static void need_nothing(scene *s) { (void)s; }
static void need_engine(scene *s) { OK(load(s)); }

static void need_bindings(scene *s) {
  if (!s->engine) OK(load(s));
  if (!s->context) OK(make_context(s));
  for (size_t i = 0; model.inputs[i]; i++)
    OK(tn_context_bind_input(s->context, tn_engine_input(s->engine, i)->name,
                             BINDING(.buffer = model.inputs[i], .shape = &model.shapes[i])));
}

static void expect_equal(const tn_buffer *got, const tn_buffer *want) {
  EXPECT(tn_buffer_size(got) == tn_buffer_size(want));
  EXPECT(memcmp(tn_buffer_data(got), tn_buffer_data(want), tn_buffer_size(got)) == 0);
}

static tn_buffer *fetch_output(const scene *s, size_t index) {
  tn_buffer *output, *copy;
  OK(tn_context_get_output(s->context, tn_engine_output(s->engine, index)->name, &output));
  OK(tn_buffer_create(NULL, TN_PLACE_HOST, tn_buffer_size(output), &copy));
  OK(tn_buffer_copy(copy, 0, output, 0, tn_buffer_size(output), NULL));
  tn_buffer_destroy(output);
  return copy;
}

static void expect_outputs(scene *s) {
  for (size_t i = 0; model.outputs[i]; i++) {
    tn_buffer *got = fetch_output(s, i);
    if (kernels_compute()) expect_equal(got, model.outputs[i]);
    tn_buffer_destroy(got);
  }
}

static void expect_to_run(scene *s) {
  need_bindings(s);
  OK(run(s));
  expect_outputs(s);
}

static void expect_plugin(scene *s) { EXPECT(s->plugin); }
static void expect_file(scene *s) { expect_equal(s->made, model.file_of_loaded); }
static void expect_description(scene *s) { expect_equal(s->made, model.description); }

static void expect_export(scene *s) {
  if (model.exported) expect_equal(s->made, model.exported);
}

static void expect_filled(scene *s) {
  uint32_t got;
  OK(tn_buffer_read(s->made, 0, &got, sizeof got));
  EXPECT(got == 7);
}

static void expect_saved(scene *s) {
  (void)s;
  expect_file_to_hold(test_path("copy.engine"), model.file_of_loaded);
}

// A failure that was swallowed might only cost an optimisation, which the file would show. On a GPU
// the file also holds the winners of timings.
static void expect_built(scene *s) {
  expect_to_run(s);
  if (is_on_gpu()) return;
  OK(save_to_memory(s));
  expect_equal(s->made, model.file_of_built);
}

typedef struct {
  const char *name;
  void (*prepare)(scene *s);
  tn_status (*call)(scene *s);
  void (*verify)(scene *s);
} step;

static const step steps[] = {
    {"register", need_nothing, register_plugin, expect_plugin},
    {"build", need_nothing, build, expect_built},
    {"save", need_engine, save, expect_saved},
    {"save_to_memory", need_engine, save_to_memory, expect_file},
    {"export", need_engine, export, expect_export},
    {"load", need_nothing, load, expect_to_run},
    {"describe", need_engine, describe, expect_description},
    {"context", need_engine, make_context, expect_to_run},
    {"shape", need_bindings, tell_shape, expect_to_run},
    {"run", need_bindings, run, expect_outputs},
    {"profile", expect_to_run, profile, expect_outputs},
    {"enqueue", need_bindings, enqueue, expect_outputs},
    {"fill", need_nothing, time_a_fill, expect_filled},
};

// ---- The sweep ----

// Says whether the call was refused.
static bool attempt(const step *st, source from, long turn, bool lasts) {
  holdings before = ledger_holdings();
  scene s = {0};
  st->prepare(&s);
  ledger_break(from, turn, lasts);
  tn_status status = st->call(&s);
  bool has_failed = ledger_mend(), is_refused = status != NULL;
  if (is_refused && has_failed) {
    REFUSED_AS(TN_OUT_OF_MEMORY, status, "");
    status = st->call(&s);
  }
  OK(status);
  st->verify(&s);
  clear(&s);
  ledger_expect(before);
  return is_refused;
}

static long sweep(const step *st, source from, int depth) {
  scene s = {0};
  st->prepare(&s);
  ledger_begin_survey(from, depth);
  OK(st->call(&s));
  turns found = ledger_end_survey();
  st->verify(&s);
  clear(&s);
  long refusals = 0;
  for (size_t i = 0; i < 2 * found.count; i++) {
    // What a failed check or a sanitizer's report is about. The next line overwrites it.
    fprintf(stderr, "%s: %s, turn %ld\r", model.path, st->name, found.items[i / 2]);
    refusals += attempt(st, from, found.items[i / 2], i % 2);
  }
  return refusals;
}

// MODEL.feeds has, for each input, its rank and extents as int64, and then its elements.
static void read_feeds(const char *name, const tn_engine *engine) {
  char file_name[256];
  snprintf(file_name, sizeof file_name, "%s.feeds", name);
  FILE *file = fopen(test_path(file_name), "rb");
  EXPECT(file && tn_engine_input_count(engine) < MOST_PORTS);
  for (size_t i = 0; i < tn_engine_input_count(engine); i++) {
    int64_t rank;
    size_t bytes;
    EXPECT(fread(&rank, sizeof rank, 1, file) == 1 && rank >= 0 && rank <= TN_MAX_RANK);
    model.shapes[i].rank = (int)rank;
    EXPECT(fread(model.shapes[i].dims, sizeof rank, (size_t)rank, file) == (size_t)rank);
    OK(tn_shape_bytes(&model.shapes[i], tn_engine_input(engine, i)->type, &bytes));
    OK(tn_buffer_create(NULL, TN_PLACE_HOST, bytes, &model.inputs[i]));
    EXPECT(fread(tn_buffer_data(model.inputs[i]), 1, bytes, file) == bytes);
  }
  fclose(file);
}

static void open_model(const char *name) {
  memset(&model, 0, sizeof model);
  snprintf(model.path, sizeof model.path, "%s", test_path(name));
  snprintf(model.weights_path, sizeof model.weights_path, "%s.caffemodel", test_path(name));
  snprintf(model.engine_path, sizeof model.engine_path, "%s", test_path("saved.engine"));
  scene built = {0}, s = {0};
  OK(build(&built));
  OK(tn_engine_save(built.engine, model.engine_path));
  OK(tn_engine_save_to_memory(built.engine, &model.file_of_built));
  read_feeds(name, built.engine);
  clear(&built);
  need_bindings(&s);
  OK(tn_engine_describe(s.engine, &model.description));
  OK(tn_engine_save_to_memory(s.engine, &model.file_of_loaded));
  // A plugin's node has no standard form.
  if (strcmp(name, "plugins") != 0) OK(tn_engine_export_to_memory(s.engine, &model.exported));
  OK(enqueue(&s));
  EXPECT(tn_engine_output_count(s.engine) < MOST_PORTS);
  for (size_t i = 0; i < tn_engine_output_count(s.engine); i++)
    model.outputs[i] = fetch_output(&s, i);
  clear(&s);
}

static void close_model(void) {
  for (size_t i = 0; i < MOST_PORTS; i++) {
    tn_buffer_destroy(model.inputs[i]);
    tn_buffer_destroy(model.outputs[i]);
  }
  tn_buffer_destroy(model.file_of_built);
  tn_buffer_destroy(model.file_of_loaded);
  tn_buffer_destroy(model.exported);
  tn_buffer_destroy(model.description);
}

// host|device DEPTH MODEL... Prints each step's number of refusals. See ledger.h for the depth.
ANYWHERE_TEST(allocations) {
  source from = strcmp(test_arguments[0], "host") == 0 ? HOST : DEVICE;
  long refusals[COUNT(steps)] = {0};
  tn_plugin *plugins[SAMPLE_COUNT];
  for (size_t i = 0; i < SAMPLE_COUNT; i++)
    OK(tn_plugin_register(tn_plugin_library(i), &plugins[i]));
  ledger_watch_device();
  for (char **name = test_arguments + 2; *name; name++) {
    open_model(*name);
    for (size_t i = 0; i < COUNT(steps); i++)
      refusals[i] += sweep(&steps[i], from, (int)number_argument(1));
    close_model();
  }
  for (size_t i = 0; i < SAMPLE_COUNT; i++) tn_plugin_destroy(plugins[i]);
  for (size_t i = 0; i < COUNT(steps); i++) printf("%s %ld\n", steps[i].name, refusals[i]);
}
