// The settings, and the list of live objects.
#include "state.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define allocate_aligned(alignment, size) _aligned_malloc(size, alignment)
#define free_aligned _aligned_free
#else
#define allocate_aligned memalign
#define free_aligned free
#endif

#define SETTING_VALUE(name, value) (value),
#define SETTING_VARIABLE(name, value) "STAND_IN_" #name,
_Atomic int64_t stand_in_settings[] = {STAND_IN_SETTINGS(SETTING_VALUE)};
static const char *const variables[] = {STAND_IN_SETTINGS(SETTING_VARIABLE)};

void complain(const char *what) {
  fprintf(stderr, "the stand-in driver saw %s\n", what);
  abort();
}

__attribute__((constructor)) static void read_environment(void) {
  for (int i = 0; i < SETTING_COUNT; i++) {
    const char *value = getenv(variables[i]);
    if (value) SETTING(i) = strtoll(value, NULL, 10);
  }
}

static int setting_named(const char *name) {
  for (int i = 0; i < SETTING_COUNT; i++)
    if (strcmp(variables[i] + strlen("STAND_IN_"), name) == 0) return i;
  complain("an unknown setting");
}

int64_t stand_in_get(const char *name) { return SETTING(setting_named(name)); }
void stand_in_set(const char *name, int64_t value) { SETTING(setting_named(name)) = value; }

typedef struct entry {
  object object;
  struct entry *next;
} entry;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static entry *entries;

static entry **link_to(unsigned kinds, const void *address) {
  entry **link = &entries;
  for (; *link; link = &(*link)->next) {
    const object *o = &(*link)->object;
    if ((o->kind & kinds) && (uintptr_t)address - (uintptr_t)o->data < o->size) break;
  }
  return link;
}

object object_find(unsigned kinds, const void *address) {
  pthread_mutex_lock(&mutex);
  const entry *e = *link_to(kinds, address);
  object found = e ? e->object : (object){0};
  pthread_mutex_unlock(&mutex);
  return found;
}

size_t free_bytes(void) {
  int64_t left = SETTING(MEMORY);
  pthread_mutex_lock(&mutex);
  for (const entry *e = entries; e; e = e->next)
    if (e->object.kind == DEVICE_MEMORY && e->object.gpu == current_gpu())
      left -= (int64_t)e->object.size;
  pthread_mutex_unlock(&mutex);
  return left > 0 ? (size_t)left : 0;
}

static void count(const object *o, int64_t sign) {
  SETTING(LIVE_OBJECTS) += sign;
  if (o->kind == DEVICE_MEMORY) SETTING(LIVE_BYTES) += sign * (int64_t)o->size;
}

tn_cu_result object_create(object_kind kind, size_t size, void **inout_data) {
  enum { ALIGNMENT = 256, GARBAGE = 0xcd };
  TRY(need_context());
  if (!size) return INVALID_VALUE;
  if (SETTING(FAIL_NTH) > 0 && atomic_fetch_sub(&SETTING(FAIL_NTH), 1) == 1) return OUT_OF_MEMORY;
  if (size > (kind == DEVICE_MEMORY ? free_bytes() : (size_t)SETTING(MEMORY))) return OUT_OF_MEMORY;
  entry *e = malloc(sizeof *e);
  if (!e || (kind != MAPPING && !(*inout_data = allocate_aligned(ALIGNMENT, size))))
    complain("the host run out of memory");
  memset(*inout_data, GARBAGE, size);
  pthread_mutex_lock(&mutex);
  *e = (entry){{kind, current_gpu(), *inout_data, size}, entries};
  entries = e;
  count(&e->object, 1);
  pthread_mutex_unlock(&mutex);
  return 0;
}

// A dead context fails the call, but the object goes, so that the count still shows leaks.
tn_cu_result object_destroy(object_kind kind, void *data) {
  tn_cu_result result = need_context();
  if (result && result != SETTING(FAULT)) complain("a release without a context");
  pthread_mutex_lock(&mutex);
  entry **link = link_to(kind, data), *e = *link;
  if (!e || e->object.data != data) complain("the release of something that is not alive");
  *link = e->next;
  count(&e->object, -1);
  pthread_mutex_unlock(&mutex);
  if (kind != MAPPING) free_aligned(data);
  free(e);
  return result;
}

tn_cu_result object_use(object_kind kind, const void *handle) {
  object found = object_find(kind, handle);
  if (!found.kind) complain("a handle that is not alive");
  TRY(need_context());
  if (found.gpu != current_gpu()) complain("a handle of another GPU");
  return 0;
}
