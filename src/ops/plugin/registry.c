#include "ops/plugin/registry.h"

#include "base/thread.h"
#include "ops/flow/region.h"
#include "ops/plugin/invocation.h"

static tn_mutex mutex = TN_MUTEX_INIT;
static tn_plugin_op *latest;

static tn_status check(const tn_plugin_definition *d) {
  if (d->version < 0)
    return tn_error(TN_INVALID_ARGUMENT, "its version is %" PRId64 ", but must be positive",
                    d->version);
  if (!d->cpu && !d->cuda && !d->cuda_source)
    return tn_error(TN_INVALID_ARGUMENT,
                    "it needs a CPU function, a CUDA launch function or CUDA source");
  if (d->cuda && d->cuda_source)
    return tn_error(TN_INVALID_ARGUMENT,
                    "it has both a CUDA launch function and CUDA source; keep one");
  const tn_op *own = *d->domain ? NULL : tn_op_find(d->name, TN_NEWEST_OPSET);
  if (own && !own->is_internal && tn_region_after(own))
    return tn_error(TN_UNSUPPORTED, "a plugin cannot replace an operator that has subgraphs");
  return NULL;
}

static tn_status keep_text(tn_plugin_op *plugin, const char **text) {
  return *text ? tn_region_copy_text(&plugin->texts, *text, strlen(*text), text) : NULL;
}

static tn_status fill(tn_plugin_op *plugin) {
  tn_plugin_definition *d = &plugin->definition;
  if (!d->domain || strcmp(d->domain, "ai.onnx") == 0) d->domain = "";
  if (!d->version) d->version = 1;
  TN_TRY(check(d));
  TN_TRY(keep_text(plugin, &d->domain));
  TN_TRY(keep_text(plugin, &d->name));
  plugin->op = (tn_op){.name = d->name,
                       .max_inputs = TN_PLUGIN_TENSORS,
                       .max_outputs = TN_VARIADIC,
                       .types = TN_ANY_TYPE,
                       .kind = TN_OP_PLUGIN,
                       .infer = tn_plugin_infer};
  return keep_text(plugin, &d->cuda_source);
}

tn_status tn_plugin_op_create(const tn_plugin_definition *definition, tn_plugin_op **out_plugin) {
  tn_plugin_op *plugin;
  *out_plugin = NULL;
  if (!definition->name || !*definition->name)
    return tn_error(TN_INVALID_ARGUMENT, "a plugin has no name");
  TN_TRY(TN_ALLOC(plugin, 1));
  atomic_init(&plugin->refs, 1);
  plugin->definition = *definition;
  tn_status status = fill(plugin);
  if (!status) {
    *out_plugin = plugin;
    return NULL;
  }
  tn_plugin_op_discard(plugin);
  return tn_failure_annotate(status, "plugin %s", definition->name);
}

void tn_plugin_op_release(void *plugin) {
  tn_plugin_op *p = plugin;
  if (!p || !tn_refs_release(&p->refs)) return;
  if (p->definition.release) p->definition.release(p->definition.user);
  tn_region_clear(&p->texts);
  tn_free(p);
}

void tn_plugin_op_discard(tn_plugin_op *plugin) {
  if (plugin) plugin->definition.release = NULL;
  tn_plugin_op_release(plugin);
}

void tn_plugin_registry_add(tn_plugin_op *plugin) {
  tn_mutex_lock(&mutex);
  plugin->earlier = latest;
  latest = plugin;
  tn_mutex_unlock(&mutex);
}

void tn_plugin_registry_remove(tn_plugin_op *plugin) {
  tn_mutex_lock(&mutex);
  tn_plugin_op **link = &latest;
  while (*link != plugin) link = &(*link)->earlier;
  *link = plugin->earlier;
  tn_mutex_unlock(&mutex);
  tn_plugin_op_release(plugin);
}

static tn_plugin_op *find_locked(const char *domain, const char *name, int64_t least,
                                 int64_t most) {
  tn_plugin_op *found = NULL;
  for (tn_plugin_op *plugin = latest; plugin; plugin = plugin->earlier) {
    const tn_plugin_definition *d = &plugin->definition;
    if (d->version < least || d->version > most || strcmp(d->name, name) != 0 ||
        strcmp(d->domain, domain) != 0)
      continue;
    if (!found || d->version > found->definition.version) found = plugin;
  }
  return found;
}

tn_plugin_op *tn_plugin_registry_find(const char *domain, const char *name, int64_t least,
                                      int64_t most) {
  tn_mutex_lock(&mutex);
  tn_plugin_op *found = find_locked(domain, name, least, most);
  if (found) tn_refs_retain(&found->refs);
  tn_mutex_unlock(&mutex);
  return found;
}

bool tn_plugin_is_registered(const char *domain, const char *name) {
  tn_mutex_lock(&mutex);
  bool is_registered = find_locked(domain, name, 1, INT64_MAX) != NULL;
  tn_mutex_unlock(&mutex);
  return is_registered;
}

void tn_plugin_list_namesakes(const char *name, tn_text *text) {
  tn_mutex_lock(&mutex);
  for (const tn_plugin_op *plugin = latest; plugin; plugin = plugin->earlier) {
    const tn_plugin_definition *d = &plugin->definition;
    if (strcmp(d->name, name) == 0)
      tn_text_add(text, "; a registered plugin of that name has domain %s, version %" PRId64,
                  tn_domain_name(d->domain), d->version);
  }
  tn_mutex_unlock(&mutex);
}
