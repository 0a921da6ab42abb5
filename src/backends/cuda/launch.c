// Launching jobs: one by one, or as the nodes of a CUDA graph.
#include "backends/cuda/gpu.h"

tn_launch *tn_launches_add(tn_launches *launches, const char *entry, int64_t blocks, int threads) {
  assert((size_t)launches->count < TN_COUNT(launches->items) && blocks > 0 && blocks <= INT32_MAX);
  tn_launch *launch = &launches->items[launches->count++];
  *launch = (tn_launch){
      .entry = entry, .blocks = (uint32_t)blocks, .splits = 1, .threads = (uint32_t)threads};
  return launch;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  launches->count = 0;
  return ((const tn_cuda_tactic *)job->choice.tactic)->configure(job, launches);
}

// `arguments` is room for the one argument's address.
static tn_status describe(void *module, tn_launch *launch, void **arguments,
                          tn_cu_kernel_node *out_node) {
  *arguments = &launch->params;
  *out_node = (tn_cu_kernel_node){.grid = {launch->blocks, launch->splits, 1},
                                  .block = {launch->threads, 1, 1},
                                  .shared_bytes = launch->shared_bytes,
                                  .arguments = arguments};
  return tn_cu_check(tn_cu.module_get_function(&out_node->function, module, launch->entry),
                     "find a kernel");
}

// Kernels can share a multiprocessor only if they split its memory alike, so all that can do
// without a large cache ask for the most shared memory.
static tn_status reserve_shared_memory(const tn_gpu *gpu, const tn_launch *launch, void *function) {
  tn_cu_result result = 0;
  if (launch->shared_bytes)
    result = tn_cu.func_set_attribute(function, TN_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      gpu->block_shared_bytes);
  if (!result && !launch->prefers_cache && (gpu->overlaps || launch->shared_bytes))
    result = tn_cu.func_set_attribute(function,
                                      TN_CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 100);
  return tn_cu_check(result, "reserve shared memory");
}

static tn_status launch_now(const tn_cu_kernel_node *node, bool overlaps, void *stream) {
  tn_cu_launch_attribute early = {TN_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
  tn_cu_launch_config config = {.shared_bytes = node->shared_bytes,
                                .stream = stream,
                                .attributes = &early,
                                .attribute_count = overlaps};
  memcpy(config.grid, node->grid, sizeof config.grid);
  memcpy(config.block, node->block, sizeof config.block);
  return tn_cu_check_launch(tn_cu.launch_kernel_ex(&config, node->function, node->arguments, NULL),
                            "launch a kernel");
}

tn_status tn_gpu_launch(const tn_job *job, void *stream) {
  const tn_gpu *gpu = tn_gpu_of(job->site.backend);
  tn_launches launches;
  TN_TRY(configure(job, &launches));
  for (int i = 0; i < launches.count; i++) {
    void *argument;
    tn_cu_kernel_node node;
    TN_TRY(describe(job->kernel, &launches.items[i], &argument, &node));
    TN_TRY(reserve_shared_memory(gpu, &launches.items[i], node.function));
    TN_TRY(launch_now(&node, gpu->overlaps, stream));
  }
  return NULL;
}

tn_status tn_gpu_launch_alone(void *kernel, tn_launch *launch, void *stream) {
  void *argument;
  tn_cu_kernel_node node;
  TN_TRY(describe(kernel, launch, &argument, &node));
  return launch_now(&node, false, stream);
}

tn_status tn_gpu_copy_view(void *kernel, const tn_view *to, const tn_view *from, void *stream) {
  int64_t count = tn_view_count(to), size = (int64_t)tn_type_size((tn_type)to->type);
  if (!count) return NULL;
  tn_launches launches;
  launches.count = 0;
  tn_launch *launch =
      tn_launches_add(&launches, "copy_view", tn_strided_grid(count), TN_SMALL_BLOCK);
  tn_copy_params p = {to->data, from->data, count, to->rank, size};
  for (int axis = 0; axis < to->rank; axis++) {
    p.dims[axis] = to->dims[axis];
    p.to_strides[axis] = to->strides[axis] * size;
    p.from_strides[axis] = from->strides[axis] * size;
  }
  TN_LAUNCH_WITH(launch, p);
  return tn_gpu_launch_alone(kernel, launch, stream);
}

typedef struct {
  void *graph, *exec;  // `exec` is made at the first launch.
  TN_LIST(void *) nodes;
  TN_LIST(size_t) first_nodes;  // Of each job.
} chain;

tn_status tn_gpu_graph_create(void **out_graph) {
  chain *c;
  *out_graph = NULL;
  TN_TRY(TN_ALLOC(c, 1));
  tn_status status = tn_cu_check(tn_cu.graph_create(&c->graph, 0), "make a graph");
  if (status) tn_free(c);
  *out_graph = status ? NULL : c;
  return status;
}

// The driver keeps a graph that is still running until it ends.
void tn_gpu_graph_destroy(void *graph) {
  chain *c = graph;
  if (c->exec) tn_cu.graph_exec_destroy(c->exec);
  tn_cu.graph_destroy(c->graph);
  tn_free(c->nodes.items);
  tn_free(c->first_nodes.items);
  tn_free(c);
}

// The last nodes of the jobs that the newest follows. One that launches nothing stands for the job
// before it.
static size_t list_followed(const chain *c, tn_earlier follows, void **out_nodes) {
  size_t count = 0;
  for (size_t next = c->first_nodes.count - 1; follows && next; follows >>= 1, next--)
    if (follows & 1 && c->first_nodes.items[next])
      out_nodes[count++] = c->nodes.items[c->first_nodes.items[next] - 1];
  return count;
}

static tn_status append(chain *c, const tn_cu_kernel_node *node, void *const *after, size_t count,
                        bool overlaps) {
  static const tn_cu_edge early = {.from_port = TN_CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                   .type = TN_CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
  void *handle;
  size_t plain = overlaps ? 0 : count;
  tn_cu_result result =
      tn_cu.graph_add_kernel_node(&handle, c->graph, plain ? after : NULL, plain, node);
  for (size_t i = plain; i < count && !result; i++)
    result = tn_cu.graph_add_edges(c->graph, &after[i], &handle, &early, 1);
  TN_TRY(tn_cu_check(result, "add a kernel to a graph"));
  return TN_PUSH(c->nodes, handle);
}

tn_status tn_gpu_graph_add(void *graph, const tn_job *job) {
  chain *c = graph;
  const tn_gpu *gpu = tn_gpu_of(job->site.backend);
  tn_launches launches;
  TN_TRY(configure(job, &launches));
  TN_TRY(TN_PUSH(c->first_nodes, c->nodes.count));
  void *after[TN_EARLIER_STEPS];
  size_t count = list_followed(c, job->follows, after);
  for (int i = 0; i < launches.count; i++) {
    void *argument;
    tn_cu_kernel_node node;
    TN_TRY(describe(job->kernel, &launches.items[i], &argument, &node));
    TN_TRY(reserve_shared_memory(gpu, &launches.items[i], node.function));
    TN_TRY(append(c, &node, after, count, gpu->overlaps));
    after[0] = c->nodes.items[c->nodes.count - 1];
    count = 1;
  }
  return NULL;
}

static tn_status instantiate(chain *c) {
  return c->exec ? NULL
                 : tn_cu_check(tn_cu.graph_instantiate(&c->exec, c->graph, 0), "prepare a graph");
}

tn_status tn_gpu_graph_update(void *graph, size_t n, const tn_job *job) {
  chain *c = graph;
  tn_launches launches;
  TN_TRY(configure(job, &launches));
  TN_TRY(instantiate(c));
  for (int i = 0; i < launches.count; i++) {
    void *argument, *handle = c->nodes.items[c->first_nodes.items[n] + (size_t)i];
    tn_cu_kernel_node node;
    TN_TRY(describe(job->kernel, &launches.items[i], &argument, &node));
    TN_TRY(tn_cu_check(tn_cu.graph_exec_set_kernel_node(c->exec, handle, &node), "update a graph"));
  }
  return NULL;
}

tn_status tn_gpu_graph_launch(void *graph, void *stream) {
  chain *c = graph;
  if (!c->nodes.count) return NULL;
  TN_TRY(instantiate(c));
  return tn_cu_check_launch(tn_cu.graph_launch(c->exec, stream), "launch a graph");
}
