#include "base/library.h"

#include <dlfcn.h>
#include <link.h>

tn_status tn_library_open(const char *name, void **out_library) {
  *out_library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  return *out_library ? NULL : tn_error(TN_UNAVAILABLE, "%s", dlerror());
}

tn_phrase tn_library_path(void *library) {
  const struct link_map *map;
  tn_phrase path = {""};
  tn_phrase_add(&path, "%s", dlinfo(library, RTLD_DI_LINKMAP, &map) ? "the library" : map->l_name);
  return path;
}

void *tn_library_find(void *library, const char *name) { return dlsym(library, name); }
