// A profiler names its library in the environment. That library asks for tables of slots, and puts
// its functions in those that it serves.
#include "base/nvtx.h"

#include "base/library.h"
#include "base/system.h"
#include "base/thread.h"

// The numbers are those of NVTX 3. Only the core module's slots are called, but a profiler may
// insist on filling the others too.
enum { CALLBACKS = 1, VERSION_INFO = 3 };
enum { CORE = 1, MODULES = 7, SLOTS = 16, RANGE_PUSH = 9, RANGE_POP = 11 };

typedef void (*slot)(void);
static slot slots[MODULES][SLOTS];
static int (*push)(const char *name), (*pop)(void);

static int get_module(int module, slot ***out_table, unsigned *out_size) {
  static slot *tables[MODULES][SLOTS + 1];
  if (module < CORE || module >= MODULES) return 0;
  for (int i = 1; i < SLOTS; i++) tables[module][i] = &slots[module][i];
  if (out_table) *out_table = tables[module];
  if (out_size) *out_size = SLOTS;
  return 1;
}

static void ignore_version(uint32_t version) { (void)version; }

static const void *get_table(uint32_t id) {
  static const struct {
    size_t size;
    int (*get_module)(int module, slot ***out_table, unsigned *out_size);
  } callbacks = {sizeof callbacks, get_module};
  static const struct {
    size_t size;
    uint32_t version, reserved;
    void (*set_profiler_version)(uint32_t version);
  } version = {sizeof version, 3, 0, ignore_version};
  return id == CALLBACKS ? (const void *)&callbacks : id == VERSION_INFO ? &version : NULL;
}

static void attach(void) {
  static const tn_symbol symbol = {"InitializeInjectionNvtx2"};
  int (*initialize)(const void *(*get_table)(uint32_t id));
  const char *path = tn_system_variable("NVTX_INJECTION64_PATH");
  void *library = NULL;
  if (path && *path) tn_status_destroy(tn_library_open(path, &library));
  if (!library || tn_library_resolve(library, &symbol, 1, (void *)&initialize)) return;
  if (!initialize(get_table) || !slots[CORE][RANGE_POP]) return;
  push = (int (*)(const char *))slots[CORE][RANGE_PUSH];
  pop = (int (*)(void))slots[CORE][RANGE_POP];
}

bool tn_nvtx_is_attached(void) {
  static tn_once once = TN_ONCE_INIT;
  tn_once_call(&once, attach);
  return push != NULL;
}

void tn_nvtx_push(const char *name) {
  if (tn_nvtx_is_attached()) push(name);
}

void tn_nvtx_pop(void) {
  if (push) pop();
}
