// FusedAttention on any tensor cores, by kernels/attention/mma.cu.
#include "backends/cuda/tactics/attention/common.h"

// The one option bounds the grid, and a block then takes item after item. 0 is no bound.
enum { PER_SM };

// A variant: the macros of the kernel.
typedef struct {
  int query_warps, slabs, key_warps, keys;
  tn_fit fit;
} block_shape;

static const block_shape shapes[] = {
    // Few heads: warps split the keys, to occupy the GPU.
    {1, 1, 8, 16, TN_FITS},
    {1, 1, 4, 32, TN_FITS},
    {2, 1, 4, 32, TN_FITS_ANY_SHAPE},
    {2, 1, 4, 64, TN_FITS_ANY_SHAPE},
    {2, 1, 2, 64, TN_FITS},
    {4, 1, 2, 64, TN_FITS_ANY_SHAPE},
    // Many heads.
    {4, 1, 1, 64, TN_FITS_ANY_SHAPE},
    {4, 2, 1, 64, TN_FITS_ANY_SHAPE},
    // Large heads, and little shared memory.
    {2, 1, 1, 32, TN_FITS_ANY_SHAPE},
};

typedef struct {
  // Known from the site.
  const tn_attention_params *params;
  const block_shape *shape;
  tn_type type;
  int key_chunks, value_chunks, value_columns;  // In a token's padded row.
  int threads, registers, min_blocks, block_queries, chunk;
  tn_attention_work work;  // Known from the call.
} problem;

static problem read_site(const tn_site *site, int variant) {
  enum { SPARE_REGISTERS = 52, FOR_EACH_MASK = 4, ALL_REGISTERS = 65536, MOST_BLOCKS = 4 };
  const tn_attention_params *params = site->node->params;
  const block_shape *shape = &shapes[variant];
  problem p = {params, shape, tn_site_format(site, tn_node_input(site->node, 0))->type};
  p.value_columns = (int)tn_round_up(params->value_depth, 16);
  p.key_chunks = (int)tn_ceil_div(params->depth, 16) * (int)tn_type_size(p.type);
  p.value_chunks = p.value_columns / 16 * (int)tn_type_size(p.type);
  p.threads = 32 * shape->query_warps * shape->key_warps;
  p.registers = shape->slabs * (2 * p.key_chunks + p.value_columns / 2 + shape->keys / 2) +
                SPARE_REGISTERS + FOR_EACH_MASK * (int)params->mask_count;
  p.min_blocks = (int)tn_clamp(ALL_REGISTERS / (p.threads * p.registers), 1, MOST_BLOCKS);
  p.block_queries = 16 * shape->slabs * shape->query_warps;
  p.chunk = shape->keys * shape->key_warps;
  return p;
}

static problem read_problem(const tn_site *site, const tn_call *call, int variant) {
  problem p = read_site(site, variant);
  p.work = tn_attention_work_of(call, p.block_queries);
  return p;
}

// Mirrors fetcher.cuh and store.cuh.
static int64_t shared_bytes(const problem *p, bool has_more_keys, bool has_more_items) {
  int64_t queries = (int64_t)p->block_queries * (p->key_chunks + 1) * TN_CHUNK_BYTES;
  int64_t chunk = (int64_t)p->chunk * (p->key_chunks + p->value_chunks + 2) * TN_CHUNK_BYTES;
  int64_t partials = (int64_t)p->block_queries * p->shape->key_warps *
                     (p->value_columns + TN_PARTIAL_EXTRA) * (int64_t)sizeof(float);
  return tn_max((1 + (has_more_keys || has_more_items)) * chunk + (1 + has_more_items) * queries,
                p->shape->key_warps > 1 ? partials : 0);
}

static tn_fit fit(const tn_site *site, int variant) {
  enum { MOST_REGISTERS = 240 };
  if (site->node->op != &tn_op_fused_attention) return TN_UNFIT;
  problem p = read_site(site, variant);
  bool fits = p.registers <= MOST_REGISTERS &&
              shared_bytes(&p, false, false) <= tn_gpu_of(site->backend)->block_shared_bytes;
  return fits ? p.shape->fit : TN_UNFIT;
}

// A thread's, for one item.
static double instructions_of(const tn_site *site, const problem *p, double steps) {
  const block_shape *shape = p->shape;
  double chunks = p->key_chunks + p->value_chunks;
  // For each key: reads of shared memory, products, a share of the copies, and the softmax.
  double per_key = chunks * (0.25 + 0.2 * shape->slabs + 0.15 / shape->query_warps) +
                   tn_attention_score_cost(site) * shape->slabs / 2;
  double per_step = 60 + shape->slabs * (30 + p->value_columns / 2.0);
  return steps * (shape->keys * per_key + per_step) + 200 + 2.5 * shape->slabs * p->value_columns;
}

static tn_effort effort_of(const tn_site *site, const problem *p, int per_sm) {
  int64_t items = p->work.items;
  int64_t blocks =
      per_sm ? tn_min(items, (int64_t)per_sm * tn_gpu_of(site->backend)->multiprocessors) : items;
  double each = ceil((double)items / (double)blocks), steps = fmax(p->work.keys_seen / p->chunk, 1);
  return (tn_effort){.blocks = blocks,
                     .shared_bytes = shared_bytes(p, p->work.keys > p->chunk, blocks < items),
                     .threads = p->threads,
                     .registers = p->registers,
                     .instructions = each * instructions_of(site, p, steps),
                     .round_trips = 1 + 0.25 * each * steps,
                     .bytes = (double)p->work.heads * (p->key_chunks + p->value_chunks) *
                              TN_CHUNK_BYTES * p->work.tokens_moved};
}

// A chunk's offsets are reckoned in 32 bits, as bytes.
static bool has_near_tokens(const tn_call *call, const tn_attention_params *params) {
  for (int i = 0; i < TN_FIRST_MASK; i++)
    if (tn_stride_along(&call->args.in[i], params->inputs[i].token_axis) > 1 << 21) return false;
  return true;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  problem p = read_problem(site, call, choice.variant);
  if (!p.work.keys || !tn_call_is_small(call) || !has_near_tokens(call, p.params)) return;
  const tn_gpu *gpu = tn_gpu_of(site->backend);
  int64_t resident =
      tn_min(p.min_blocks, gpu->block_shared_bytes / tn_max(shared_bytes(&p, true, true), 1));
  bool may_stay =
      p.shape->key_warps == 1 && resident && p.work.items > resident * gpu->multiprocessors;
  for (int stays = 0; stays <= may_stay; stays++) {
    choice.options[PER_SM] = stays * (int)resident;
    tn_effort effort = effort_of(site, &p, choice.options[PER_SM]);
    choice.seconds = tn_effort_seconds(gpu, &effort);
    tn_choices_offer(choices, choice);
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  const block_shape *shape = &shapes[choice->variant];
  tn_phrase_add(phrase, " queries%dx%d keys%dx%d", shape->query_warps, 16 * shape->slabs,
                shape->key_warps, shape->keys);
  if (choice->options[PER_SM]) tn_phrase_add(phrase, " x%d", choice->options[PER_SM]);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  problem p = read_site(site, variant);
  const tn_value *output = tn_node_output(site->node);
  tn_source_attention(source, site);
  tn_source_define(source, "X_TYPE", p.type);
  tn_source_define(source, "QUERY_WARPS", p.shape->query_warps);
  tn_source_define(source, "SLABS", p.shape->slabs);
  tn_source_define(source, "KEY_WARPS", p.shape->key_warps);
  tn_source_define(source, "KEYS", p.shape->keys);
  tn_source_define(source, "MIN_BLOCKS", p.min_blocks);
  tn_source_define(source, "OUT_TYPE", tn_site_format(site, output)->type);
  tn_source_define(source, "OUT_IS_ALIGNED", tn_attention_has_rows(site));
  tn_source_include(source, "attention/mma.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  problem p = read_problem(&job->site, &job->call, job->choice.variant);
  tn_attention_launch params = tn_attention_launch_of(job, &p.work);
  tn_effort effort = effort_of(&job->site, &p, job->choice.options[PER_SM]);
  tn_launch *launch = tn_launches_add_effort(launches, "attention", &effort);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_attention_mma = {
    {.name = "attention-mma",
     .variant_count = TN_COUNT(shapes),
     .fit = fit,
     .propose = propose,
     .describe = describe},
    write_source,
    configure,
};
