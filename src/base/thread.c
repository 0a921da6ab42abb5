#include "base/thread.h"

#include <sched.h>

#include "base/memory.h"
#include "base/system.h"

// Longer than the gap between a network's steps, and short enough that an idle pool sleeps.
static const double SPIN_SECONDS = 200e-6;

// Each thread starts on its own run of a loop's indices, and then helps the others. So from one
// loop to the next it tends to meet the memory that it wrote.
typedef struct {
  _Alignas(64) atomic_int_fast64_t next;
  int64_t end;
  tn_pool *pool;
  pthread_t thread;
} share;

struct tn_pool {
  int64_t process;
  share *shares;  // The caller's is the first.
  int worker_count;
  atomic_flag taken;

  tn_task_fn task;
  void *context;

  // Odd while a loop is open. A worker counts itself `inside` before it checks that the loop is
  // still open, so the loop's fields are not rewritten under it and a sleeper is not waited for.
  atomic_uint epoch;
  atomic_int inside, sleepers;
  atomic_bool stopping;
  tn_mutex mutex;
  pthread_cond_t wake;
};

static void relax(unsigned spins) {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
  // With more threads than CPUs, the thread that is being waited for needs this one's.
  if (spins % 256 == 0) sched_yield();
}

static void take_tasks(tn_pool *pool, share *own) {
  share *from = own;
  do {
    for (int64_t index; atomic_load(&from->next) < from->end &&
                        (index = atomic_fetch_add(&from->next, 1)) < from->end;)
      pool->task(pool->context, index);
    from = from == pool->shares + pool->worker_count ? pool->shares : from + 1;
  } while (from != own);
}

static void await_change(tn_pool *pool, unsigned seen) {
  double deadline = tn_system_seconds() + SPIN_SECONDS;
  for (unsigned spins = 1; spins % 64 || tn_system_seconds() < deadline; spins++) {
    if (atomic_load(&pool->epoch) != seen) return;
    relax(spins);
  }
  tn_mutex_lock(&pool->mutex);
  atomic_fetch_add(&pool->sleepers, 1);
  while (atomic_load(&pool->epoch) == seen) pthread_cond_wait(&pool->wake, &pool->mutex);
  atomic_fetch_sub(&pool->sleepers, 1);
  tn_mutex_unlock(&pool->mutex);
}

static void *work(void *argument) {
  share *own = argument;
  tn_pool *pool = own->pool;
  for (;;) {
    unsigned epoch = atomic_load(&pool->epoch);
    if (atomic_load(&pool->stopping)) return NULL;
    if (epoch % 2) {
      atomic_fetch_add(&pool->inside, 1);
      if (atomic_load(&pool->epoch) == epoch) take_tasks(pool, own);
      atomic_fetch_sub(&pool->inside, 1);
    }
    await_change(pool, epoch);
  }
}

static void announce(tn_pool *pool) {
  atomic_fetch_add(&pool->epoch, 1);
  if (!atomic_load(&pool->sleepers)) return;
  tn_mutex_lock(&pool->mutex);
  pthread_cond_broadcast(&pool->wake);
  tn_mutex_unlock(&pool->mutex);
}

tn_status tn_pool_create(int threads, tn_pool **out_pool) {
  *out_pool = NULL;
  if (!threads) threads = tn_system_cpus();
  tn_pool *pool;
  TN_TRY(TN_ALLOC(pool, 1));
  pool->process = tn_system_process();
  tn_mutex_init(&pool->mutex);
  pthread_cond_init(&pool->wake, NULL);
  pool->shares = tn_aligned_alloc(_Alignof(share), (size_t)threads * sizeof(share));
  if (!pool->shares) {
    tn_pool_destroy(pool);
    return tn_out_of_memory((size_t)threads, sizeof(share));
  }
  // Results do not depend on the number of threads, so make do with those that start.
  for (share *s = pool->shares + 1; s < pool->shares + threads; s++, pool->worker_count++) {
    s->pool = pool;
    if (pthread_create(&s->thread, NULL, work, s)) break;
  }
  *out_pool = pool;
  return NULL;
}

void tn_pool_destroy(tn_pool *pool) {
  if (!pool) return;
  if (pool->process == tn_system_process()) {
    atomic_store(&pool->stopping, true);
    announce(pool);
    for (int i = 1; i <= pool->worker_count; i++) pthread_join(pool->shares[i].thread, NULL);
    pthread_cond_destroy(&pool->wake);
    tn_mutex_deinit(&pool->mutex);
  }
  tn_aligned_free(pool->shares);
  tn_free(pool);
}

int tn_pool_threads(const tn_pool *pool) { return pool ? pool->worker_count + 1 : 1; }

void tn_pool_run(tn_pool *pool, int64_t count, tn_task_fn task, void *context) {
  if (count <= 1 || !pool || !pool->worker_count || pool->process != tn_system_process() ||
      atomic_flag_test_and_set(&pool->taken)) {
    for (int64_t index = 0; index < count; index++) task(context, index);
    return;
  }
  pool->task = task;
  pool->context = context;
  for (int64_t i = 0, threads = tn_pool_threads(pool), first = 0; i < threads; i++) {
    atomic_store_explicit(&pool->shares[i].next, first, memory_order_relaxed);
    pool->shares[i].end = first += count / threads + (i < count % threads);
  }
  announce(pool);
  take_tasks(pool, pool->shares);
  atomic_fetch_add(&pool->epoch, 1);
  for (unsigned spins = 1; atomic_load(&pool->inside); spins++) relax(spins);
  atomic_flag_clear(&pool->taken);
}
