// What the files of the CUDA back end share.
#pragma once

#include "backends/cuda/driver.h"
#include "backends/cuda/kernels/params.h"
#include "plan/backend.h"

typedef struct {
  tn_backend base;
  int arch;  // 90 is sm_90. Kernels' sources depend on nothing else of the GPU.
  int multiprocessors;
  int block_shared_bytes;  // The most that a block may have.
  bool is_ptx;             // Kernels are left as PTX, for the driver to finish.
  bool overlaps;           // Whether launches may start before the previous one has ended.
  int ordinal, handle;
  void *context;  // NULL for a GPU that is only a target.
} tn_gpu;

static inline const tn_gpu *tn_gpu_of(const tn_backend *backend) { return (const tn_gpu *)backend; }

// The most shared memory that each of so many blocks on a multiprocessor of sm_90 can have.
static inline int64_t tn_hopper_block_bytes(int blocks) { return 228 * 1024 / blocks - 1024; }

// One launch. Every kernel takes a single struct.
typedef struct {
  const char *entry;
  uint32_t blocks, splits, threads, shared_bytes;  // The grid is `blocks` by `splits`, or by 1.
  bool prefers_cache;                              // To shared memory.
  _Alignas(64) char params[4096];
} tn_launch;

typedef struct {
  int count;
  tn_launch items[3];
} tn_launches;

// Blocks of TN_SMALL_BLOCK threads: for one item each, and for kernels that stride over any number.
static inline int64_t tn_small_grid(int64_t items) { return tn_ceil_div(items, TN_SMALL_BLOCK); }
static inline int64_t tn_strided_grid(int64_t items) {
  return tn_min(tn_small_grid(items), 1 << 20);
}

// A zeroed launch at the end of the list.
tn_launch *tn_launches_add(tn_launches *launches, const char *entry, int64_t blocks, int threads);
// Gives it the struct that its kernel takes.
#define TN_LAUNCH_WITH(launch, arguments) memcpy((launch)->params, &(arguments), sizeof(arguments))

typedef struct {
  tn_tactic base;
  // Appends to the prelude that every source starts with.
  void (*source)(const tn_site *site, int variant, tn_text *source);
  // The same number of launches for any addresses.
  tn_status (*configure)(const tn_job *job, tn_launches *launches);
} tn_cuda_tactic;

// The last fits every step.
#define TN_CUDA_TACTICS(X) \
  X(wgmma)                 \
  X(mma)                   \
  X(fma)                   \
  X(attention_wgmma)       \
  X(attention_mma)         \
  X(stem_wgmma)            \
  X(stem_mma)              \
  X(depthwise)             \
  X(expansion)             \
  X(window)                \
  X(global_pool)           \
  X(excite_cluster)        \
  X(excite)                \
  X(resample)              \
  X(rows)                  \
  X(reduce)                \
  X(moments)               \
  X(move)                  \
  X(elementwise)           \
  X(general)

#define TN_DECLARE_TACTIC(id) extern const tn_cuda_tactic tn_cuda_##id;
TN_CUDA_TACTICS(TN_DECLARE_TACTIC)

// The members of tn_device_ops, by the file that defines them.

// memory.c
tn_status tn_gpu_allocate(const tn_backend *backend, tn_place place, size_t bytes, void **out_data);
void tn_gpu_release(tn_place place, void *data);
tn_status tn_gpu_measure(const tn_backend *backend, tn_place place, const void *data, size_t wanted,
                         size_t *out_bytes);

// launch.c
tn_status tn_gpu_launch(const tn_job *job, void *stream);
// Overlaps with nothing before it.
tn_status tn_gpu_launch_alone(void *kernel, tn_launch *launch, void *stream);
tn_status tn_gpu_copy_view(void *kernel, const tn_view *to, const tn_view *from, void *stream);
tn_status tn_gpu_graph_create(void **out_graph);
void tn_gpu_graph_destroy(void *graph);
tn_status tn_gpu_graph_add(void *graph, const tn_job *job);
tn_status tn_gpu_graph_update(void *graph, size_t n, const tn_job *job);
tn_status tn_gpu_graph_launch(void *graph, void *stream);

// codegen.c
void tn_gpu_source(const tn_site *site, const tn_tactic *tactic, int variant, tn_text *out_source);
void tn_gpu_copy_source(const tn_backend *backend, tn_text *out_source);

// plugin.c
tn_status tn_gpu_plugin_source(const tn_backend *backend, const tn_plugin_definition *plugin,
                               const tn_plugin_call *call, tn_text *out_source);
tn_status tn_gpu_plugin_launch(void *kernel, const tn_plugin_call *call, void *stream);

// kernel_cache.c
tn_status tn_gpu_compile(const tn_backend *backend, const char *source, tn_blob **out_code);

// ops.c
extern const tn_device_ops tn_gpu_ops;
