// Plugins that are registered in C. The model "relayed" is "affine" with a Relay in its middle.
#include "../plugins/samples.h"
#include "check.h"

static tn_plugin_definition relay(void) { return *tn_plugin_library(SAMPLE_RELAY); }

static tn_status build(tn_engine **out_engine) {
  return tn_engine_build(test_path("relayed"),
                         TN_WITH(tn_build_options, .device = test_device_name), out_engine);
}

static tn_status load(tn_buffer *file, tn_engine **out_engine) {
  return tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file),
                                    TN_WITH(tn_load_options, .device = test_device_name),
                                    out_engine);
}

static void count_release(void *user) { ++*(int *)user; }

ANYWHERE_TEST(a_plugin_lives_until_the_last_that_needs_it_is_destroyed) {
  enum { PLUGIN, ENGINE, CONTEXT };
  static const int orders[][3] = {
      {ENGINE, CONTEXT, PLUGIN}, {PLUGIN, ENGINE, CONTEXT}, {CONTEXT, PLUGIN, ENGINE}};
  for (size_t i = 0; i < COUNT(orders); i++) {
    int releases = 0;
    char name[] = "Relay";
    tn_plugin_definition definition = relay();
    definition.name = name;
    definition.user = &releases;
    definition.release = count_release;
    tn_plugin *plugin;
    tn_engine *engine;
    tn_context *context;
    OK(tn_plugin_register(&definition, &plugin));
    *name = 'X';
    OK(build(&engine));
    OK(tn_context_create(engine, &context));
    for (size_t j = 0; j < 3; j++) {
      EXPECT(!releases);
      if (context) expect_usable(context);
      if (context) EXPECT(live_caches == 1);
      if (orders[i][j] == PLUGIN) tn_plugin_destroy(plugin);
      if (orders[i][j] == ENGINE) tn_engine_destroy(engine);
      if (orders[i][j] == CONTEXT) tn_context_destroy(context), context = NULL;
    }
    EXPECT(releases == 1 && !live_caches);
  }
}

ANYWHERE_TEST(an_engine_loads_only_with_its_version_of_a_plugin) {
  tn_plugin_definition definition = relay();
  tn_plugin *first, *second;
  tn_engine *engine;
  tn_buffer *file;
  OK(tn_plugin_register(&definition, &first));
  OK(build(&engine));
  OK(tn_engine_save_to_memory(engine, &file));
  tn_engine_destroy(engine);
  tn_plugin_destroy(first);
  REFUSED_AS(TN_UNSUPPORTED, load(file, &engine), "not registered",
             "Relay (domain test, version 1, 1 node, such as 'relay')");

  definition.version = 2;
  OK(tn_plugin_register(&definition, &second));
  REFUSED_AS(TN_UNSUPPORTED, load(file, &engine), "version 1, 1 node", "domain test, version 2");
  definition.version = 1;
  OK(tn_plugin_register(&definition, &first));
  OK(load(file, &engine));
  tn_plugin_destroy(first);
  tn_plugin_destroy(second);
  tn_engine_destroy(engine);
  tn_buffer_destroy(file);
}

TEST(a_bad_definition_is_refused_and_not_released) {
  int releases = 0;
  tn_plugin *plugin;
  tn_plugin_fn cpu = relay().cpu;
#define REGISTER(...)                                                                          \
  tn_plugin_register(                                                                          \
      TN_WITH(tn_plugin_definition, .user = &releases, .release = count_release, __VA_ARGS__), \
      &plugin)
  REFUSED(REGISTER(.cpu = cpu), "no name");
  REFUSED(REGISTER(.name = "Idle"), "Idle", "needs a CPU function");
  REFUSED(REGISTER(.name = "Old", .version = -1, .cpu = cpu), "version is -1");
  REFUSED(REGISTER(.name = "Both", .cuda = cpu, .cuda_source = ""), "keep one");
  REFUSED_AS(TN_UNSUPPORTED, REGISTER(.name = "Loop", .cpu = cpu), "subgraphs");
  REFUSED(tn_plugin_register(&(tn_plugin_definition){.name = "Small"}, &plugin), "struct_size");
  REFUSED(tn_plugin_register(NULL, &plugin), "'definition' is NULL");
  EXPECT(!plugin && !releases);
  tn_plugin_destroy(NULL);
}

static tn_context *relayed_context(void) {
  tn_plugin *plugin;
  tn_engine *engine;
  tn_context *context;
  OK(tn_plugin_register(tn_plugin_library(SAMPLE_RELAY), &plugin));
  OK(build(&engine));
  OK(tn_context_create(engine, &context));
  tn_engine_destroy(engine);
  tn_plugin_destroy(plugin);
  return context;
}

ANYWHERE_TEST(runs_with_a_plugin_queue_on_several_streams) {
  enum { RUNS = 40 };
  tn_context *context = relayed_context();
  tn_stream *streams[2];
  tn_buffer *results[RUNS];
  for (size_t i = 0; i < COUNT(streams); i++) OK(tn_stream_create(test_device, &streams[i]));
  for (int i = 0; i < RUNS; i++) {
    tn_buffer *x = ramp(TN_PLACE_DEVICE, 4 * (size_t)(1 + 9 * i), (float)i);
    OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(1 + 9 * i, 4))));
    OK(tn_context_enqueue(context, streams[i % 2]));
    OK(tn_context_get_output(context, "y", &results[i]));
    tn_buffer_destroy(x);
  }
  tn_context_destroy(context);
  for (int i = 0; i < RUNS; i++) {
    expect_affine(results[i], 1 + 9 * (size_t)i, (float)i);
    tn_buffer_destroy(results[i]);
  }
  for (size_t i = 0; i < COUNT(streams); i++) tn_stream_destroy(streams[i]);
}

GPU_TEST(a_launch_function_can_be_captured_into_the_callers_graph) {
  expect_to_be_captured(relayed_context());
}
