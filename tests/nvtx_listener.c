// Plays a profiler: prints each NVTX range as it opens and closes. declarations.cc holds the
// numbers against NVIDIA's headers.
#include "nvtx_listener.h"

#include <stdio.h>

#include "tenon/tenon.h"

typedef void (*slot)(void);

typedef struct {
  size_t size;
  int (*get_module)(int module, slot ***out_table, unsigned *out_size);
} callbacks;

static int push(const char *name) { return fprintf(stderr, "push %s\n", name); }
static int pop(void) { return fprintf(stderr, "pop\n"); }

TN_EXPORT int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id));

int InitializeInjectionNvtx2(const void *(*get_table)(uint32_t id)) {
  const callbacks *offered = get_table(LISTENER_ETID_CALLBACKS);
  slot **table;
  unsigned size;
  if (!offered->get_module(LISTENER_CB_MODULE_CORE, &table, &size) ||
      size != LISTENER_CBID_CORE_SIZE)
    return 0;
  *table[LISTENER_CBID_CORE_RangePushA] = (slot)push;
  *table[LISTENER_CBID_CORE_RangePop] = (slot)pop;
  return 1;
}
