// Locks, and a pool of threads for parallel loops.
#pragma once

#include <pthread.h>

#include "base/status.h"

typedef pthread_mutex_t tn_mutex;
#define TN_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

static inline void tn_mutex_init(tn_mutex *mutex) { pthread_mutex_init(mutex, NULL); }
static inline void tn_mutex_deinit(tn_mutex *mutex) { pthread_mutex_destroy(mutex); }
static inline void tn_mutex_lock(tn_mutex *mutex) { pthread_mutex_lock(mutex); }
static inline void tn_mutex_unlock(tn_mutex *mutex) { pthread_mutex_unlock(mutex); }

typedef pthread_once_t tn_once;
#define TN_ONCE_INIT PTHREAD_ONCE_INIT
static inline void tn_once_call(tn_once *once, void (*call)(void)) { pthread_once(once, call); }

typedef pthread_t tn_thread_id;
static inline tn_thread_id tn_thread_current(void) { return pthread_self(); }
static inline bool tn_thread_is_current(tn_thread_id id) {
  return pthread_equal(id, pthread_self());
}

enum { TN_MAX_THREADS = 1024 };

typedef struct tn_pool tn_pool;
typedef void (*tn_task_fn)(void *context, int64_t index);

// `threads` counts the caller of tn_pool_run. 0: one for each CPU that the process may use.
tn_status tn_pool_create(int threads, tn_pool **out_pool);
void tn_pool_destroy(tn_pool *pool);
int tn_pool_threads(const tn_pool *pool);

// Calls `task` for each index below `count`, and returns when all are done. The caller does all
// of them itself if `pool` is NULL, is serving another loop, or lost its threads to a fork.
void tn_pool_run(tn_pool *pool, int64_t count, tn_task_fn task, void *context);
