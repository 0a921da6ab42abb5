#include "base/library.h"

#include <string.h>

const char *tn_library_resolve(void *library, const tn_symbol *symbols, size_t count, void *table) {
  for (size_t i = 0; i < count; i++) {
    void *address = tn_library_find(library, symbols[i].name);
    if (!address && !symbols[i].optional) return symbols[i].name;
    // memcpy, because ISO C has no cast from void * to a function pointer.
    memcpy((char *)table + symbols[i].offset, &address, sizeof address);
  }
  return NULL;
}
