#include "base/system.h"

#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/posix/quota.h"

double tn_system_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int tn_system_cpus(void) {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN)
                                                                 : CPU_COUNT(&allowed);
  return (int)tn_clamp(count, 1, tn_cpu_quota(""));
}

size_t tn_system_memory(void) {
  long pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : SIZE_MAX;
}

size_t tn_system_free_memory(void) {
  long pages = sysconf(_SC_AVPHYS_PAGES);
  return pages > 0 ? (size_t)pages * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

void *tn_system_allocate(size_t alignment, size_t bytes) {
  void *memory;
  return posix_memalign(&memory, alignment, bytes) ? NULL : memory;
}

void tn_system_free(void *memory) { free(memory); }

// For the whole pages within some memory, if it is large enough to be worth a system call.
static void advise(tn_span bytes, size_t page, int advice) {
  enum { FEWEST_PAGES = 2 };
  size_t skipped = -(uintptr_t)bytes.data % page;
  if (bytes.size >= FEWEST_PAGES * page)
    madvise((char *)bytes.data + skipped, (bytes.size - skipped) / page * page, advice);
}

void tn_system_prefer_huge_pages(void *memory, size_t bytes) {
  advise((tn_span){memory, bytes}, (size_t)2 << 20, MADV_HUGEPAGE);
}

void tn_system_discard(tn_span bytes) {
  advise(bytes, (size_t)sysconf(_SC_PAGESIZE), MADV_DONTNEED);
}

static int64_t forks;  // Written only by a child's first and only thread.
static bool counts_forks;

static void count_fork(void) { forks++; }
static void start_counting_forks(void) { counts_forks = !pthread_atfork(NULL, NULL, count_fork); }

// Not getpid(), where that can be avoided: every parallel loop asks.
int64_t tn_system_process(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_counting_forks);
  return counts_forks ? forks : getpid();
}

tn_status tn_system_watch_forks(void (*in_child)(void)) {
  if (!pthread_atfork(NULL, NULL, in_child)) return NULL;
  return tn_error(TN_OUT_OF_MEMORY, "there is no memory for a fork handler");
}

const char *tn_system_variable(const char *name) { return getenv(name); }

void tn_system_cache_folder(tn_text *out_path) {
  const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (caches && *caches)
    tn_text_add(out_path, "%s", caches);
  else if (home && *home)
    tn_text_add(out_path, "%s/.cache", home);
}

float tn_system_parse_float(const char *text, const char **out_end) {
  // This locale is static, so making it cannot fail.
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  float value = strtof_l(text, (char **)out_end, plain);
  freelocale(plain);
  return value;
}
