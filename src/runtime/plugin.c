// Registering plugins, singly or from a shared library.
#include "base/file.h"
#include "base/library.h"
#include "ops/plugin/registry.h"
#include "runtime/api.h"

enum { MOST_IN_LIBRARY = 4096 };

struct tn_plugin {
  TN_LIST(tn_plugin_op *) ops;
};

static tn_status add(tn_plugin *plugin, const tn_plugin_definition *given) {
  tn_plugin_definition definition;
  TN_TRY(tn_api_read_struct(given, "tn_plugin_definition",
                            TN_SIZE_THROUGH(tn_plugin_definition, release), &definition,
                            sizeof definition));
  TN_TRY(TN_PUSH(plugin->ops, NULL));
  return tn_plugin_op_create(&definition, &plugin->ops.items[plugin->ops.count - 1]);
}

// Registers all or nothing.
static tn_status finish(tn_plugin *plugin, tn_status status, tn_plugin **out_plugin) {
  if (!status) {
    for (size_t i = 0; i < plugin->ops.count; i++) tn_plugin_registry_add(plugin->ops.items[i]);
    *out_plugin = plugin;
    return NULL;
  }
  for (size_t i = 0; i < plugin->ops.count; i++) tn_plugin_op_discard(plugin->ops.items[i]);
  tn_free((void *)plugin->ops.items);
  tn_free(plugin);
  return status;
}

tn_status tn_plugin_register(const tn_plugin_definition *definition, tn_plugin **out_plugin) {
  TN_REQUIRE_OUT(out_plugin);
  TN_REQUIRE(definition);
  tn_plugin *plugin;
  tn_status status = TN_ALLOC(plugin, 1);
  if (!status) status = finish(plugin, add(plugin, definition), out_plugin);
  return tn_api_result(tn_status_annotate(status, "cannot register"));
}

// Given a bare name, the loader would search the system's folders and not the present one.
static tn_status open_library(const char *path, void **out_library) {
  tn_text name = {0};
  tn_text_add(&name, "%s%s", tn_path_folder_length(path) ? "" : "./", path);
  tn_status status = tn_text_status(&name);
  if (!status) status = tn_library_open(name.data, out_library);
  tn_text_clear(&name);
  return tn_status_recode(status, TN_UNAVAILABLE, TN_FILE_ERROR);
}

static tn_status add_library(tn_plugin *plugin, const char *path) {
  static const tn_symbol symbol = {"tn_plugin_library"};
  const tn_plugin_definition *(*list)(size_t index), *definition;
  void *library = NULL;
  TN_TRY(open_library(path, &library));
  if (tn_library_resolve(library, &symbol, 1, (void *)&list))
    return tn_error(TN_INVALID_FORMAT,
                    "it does not export tn_plugin_library, so it is not a library of plugins for "
                    "Tenon; one for TensorRT has to be ported to tenon/plugin.h");
  for (size_t i = 0; (definition = list(i)); i++) {
    // A library that ignores the index would never end.
    if (i == MOST_IN_LIBRARY)
      return tn_error(TN_UNSUPPORTED,
                      "it is over the limit of %d plugins; tn_plugin_library must return NULL "
                      "after the last",
                      MOST_IN_LIBRARY);
    TN_TRY(add(plugin, definition));
  }
  return plugin->ops.count ? NULL : tn_error(TN_INVALID_FORMAT, "it lists no plugins");
}

tn_status tn_plugin_load(const char *path, tn_plugin **out_plugin) {
  TN_REQUIRE_OUT(out_plugin);
  TN_REQUIRE(path);
  tn_plugin *plugin;
  tn_status status = TN_ALLOC(plugin, 1);
  if (!status) status = finish(plugin, add_library(plugin, path), out_plugin);
  return tn_api_result(tn_status_annotate(status, "cannot load plugins from '%s'", path));
}

void tn_plugin_destroy(tn_plugin *plugin) {
  if (!plugin) return;
  for (size_t i = plugin->ops.count; i--;) tn_plugin_registry_remove(plugin->ops.items[i]);
  tn_free((void *)plugin->ops.items);
  tn_free(plugin);
}
