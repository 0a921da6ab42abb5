// FILE may be a model or an engine. Its content says which.
#include "files.h"
#include "settings.h"

bool is_engine_file(const char *path) {
  char start[16];
  return tn_engine_recognize(start, peek_file(path, start, sizeof start));
}

void protect_sources(const arguments *args, const char *target) {
  refuse_to_overwrite(target, args->file);
  if (args->build.weights_path) refuse_to_overwrite(target, args->build.weights_path);
}

tn_plugin **load_plugins(const arguments *args) {
  tn_plugin **plugins = allocate(args->plugins.count, sizeof(tn_plugin *));
  for (size_t i = 0; i < args->plugins.count; i++)
    check(tn_plugin_load(args->plugins.items[i], &plugins[i]));
  return plugins;
}

void unload_plugins(const arguments *args, tn_plugin **plugins) {
  for (size_t i = 0; i < args->plugins.count; i++) tn_plugin_destroy(plugins[i]);
  free((void *)plugins);
}

const tn_build_options *build_options(arguments *args) {
  tn_build_options *build = &args->build;
  build->shapes = args->shapes.items;
  build->shape_count = args->shapes.count;
  build->min_shapes = args->min_shapes.items;
  build->min_shape_count = args->min_shapes.count;
  build->max_shapes = args->max_shapes.items;
  build->max_shape_count = args->max_shapes.count;
  build->outputs = args->chosen_outputs.items;
  build->output_count = args->chosen_outputs.count;
  build->keep_fp32 = args->kept_nodes.items;
  build->keep_fp32_count = args->kept_nodes.count;
  keep_settings(args);
  build->metadata = args->metadata;
  build->progress = console_progress;
  return build;
}

tn_engine *build_engine(arguments *args) {
  tn_engine *engine;
  check(tn_engine_build(args->file, build_options(args), &engine));
  return engine;
}

tn_engine *open_engine(arguments *args) {
  if (!is_engine_file(args->file)) return build_engine(args);
  if (args->build_flag)
    fail(EXIT_USAGE,
         "'%s' is already an engine, so %s cannot change it; give that to 'tenon build'",
         args->file, args->build_flag);
  tn_engine *engine;
  check(tn_engine_load(
      args->file,
      TN_WITH(tn_load_options, .device = args->build.device, .threads = args->build.threads,
              .ignore_kernels = args->ignore_kernels),
      &engine));
  return engine;
}
