// FusedAttention, by kernels/attention/attention.cu.
#include "backends/cuda/kernels/attention/params.h"
#include "backends/cuda/tactics/effort.h"
#include "backends/cuda/tactics/spread.h"
#include "ops/nn/fused_attention.kernel.h"

static_assert(TN_HEAD_INPUTS - TN_ATTENTION_INPUTS == 0, "a launch has room for every input");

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
  // Known from the call.
  int64_t heads, queries, keys;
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
  p.heads = call->args.out.dims[0] * call->args.out.dims[1];
  p.queries = call->args.out.dims[2];
  p.keys = tn_attention_keys(&call->args, p.params);
  return p;
}

// Mirrors items.cuh and store.cuh.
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

static bool is_per_key(const tn_node *node, int mask) {
  const tn_value *given = tn_node_input(node, TN_FIRST_MASK + mask);
  return given && tn_dim_is(tn_info_aligned_dim(&given->info, 2, 0), 1);
}

// A finite number in the future's place gets a share of a row whose other keys are all hidden too.
static bool skips_future(const tn_attention_params *p) {
  bool is_causal = false, is_absolute = true;
  for (int i = 0; i < p->mask_count; i++) {
    is_causal |= p->masks[i].kind == TN_MASK_HIDES_FUTURE;
    is_absolute &= p->masks[i].kind == TN_MASK_ADDS || p->masks[i].number == -INFINITY;
  }
  return is_causal && (is_absolute || (p->mask_count == 1 && p->masks->number <= -1e30));
}

static int64_t tiles_of(const problem *p) { return tn_ceil_div(p->queries, p->block_queries); }

// A thread's, for one item.
static double instructions_of(const tn_site *site, const problem *p, double steps) {
  const block_shape *shape = p->shape;
  double chunks = p->key_chunks + p->value_chunks, per_score = 5;
  for (int i = 0; i < p->params->mask_count; i++)
    per_score +=
        is_per_key(site->node, i) || !tn_node_input(site->node, TN_FIRST_MASK + i) ? 2 : 12;
  // For each key: reads of shared memory, products, a share of the copies, and the softmax.
  double per_key = chunks * (0.25 + 0.2 * shape->slabs + 0.15 / shape->query_warps) +
                   per_score * shape->slabs / 2;
  double per_step = 60 + shape->slabs * (30 + p->value_columns / 2.0);
  return steps * (shape->keys * per_key + per_step) + 200 + 2.5 * shape->slabs * p->value_columns;
}

static tn_effort effort_of(const tn_site *site, const problem *p, int per_sm) {
  int64_t items = p->heads * tiles_of(p);
  int64_t blocks =
      per_sm ? tn_min(items, (int64_t)per_sm * tn_gpu_of(site->backend)->multiprocessors) : items;
  double each = (double)tn_ceil_div(items, blocks), tiles = (double)tiles_of(p);
  double keys = (double)p->keys * (skips_future(p->params) ? 0.5 + 0.5 / tiles : 1);
  double steps = fmax(keys / p->chunk, 1);
  return (tn_effort){.blocks = blocks,
                     .shared_bytes = shared_bytes(p, p->keys > p->chunk, blocks < items),
                     .threads = p->threads,
                     .registers = p->registers,
                     .instructions = each * instructions_of(site, p, steps),
                     .round_trips = 1 + 0.25 * each * steps,
                     .bytes = (double)p->heads * (p->key_chunks + p->value_chunks) *
                              TN_CHUNK_BYTES * ((double)p->queries + keys * tiles / TN_CACHE_GAIN)};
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
  if (!p.keys || !tn_call_is_small(call) || !has_near_tokens(call, p.params)) return;
  const tn_gpu *gpu = tn_gpu_of(site->backend);
  int64_t resident =
      tn_min(p.min_blocks, gpu->block_shared_bytes / tn_max(shared_bytes(&p, true, true), 1));
  bool may_stay = p.shape->key_warps == 1 && resident &&
                  p.heads * tiles_of(&p) > resident * gpu->multiprocessors;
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

static void define_masks(const tn_site *site, const tn_attention_params *params, tn_text *source) {
  static const char *const kinds[] = {"ADDS", "HIDES_ZERO", "HIDES_NONZERO", "HIDES_FUTURE"};
  tn_text_add(source, "#define MASKS ");
  for (int i = 0; i < params->mask_count; i++) {
    const tn_value *mask = tn_node_input(site->node, TN_FIRST_MASK + i);
    tn_text_add(source, "Mask<%s, %d, %d, ", kinds[params->masks[i].kind],
                mask ? tn_site_format(site, mask)->type : TN_BOOL, is_per_key(site->node, i));
  }
  tn_text_add(source, "NoMask%.*s\n", (int)params->mask_count, ">>>");
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  problem p = read_site(site, variant);
  const tn_value *output = tn_node_output(site->node);
  tn_lie lie = tn_lie_of(site, output);
  tn_source_begin_bare(source);
  tn_source_define(source, "X_TYPE", p.type);
  tn_source_define(source, "DEPTH", p.params->depth);
  tn_source_define(source, "VALUE_DEPTH", p.params->value_depth);
  tn_source_define(source, "QUERY_WARPS", p.shape->query_warps);
  tn_source_define(source, "SLABS", p.shape->slabs);
  tn_source_define(source, "KEY_WARPS", p.shape->key_warps);
  tn_source_define(source, "KEYS", p.shape->keys);
  tn_source_define(source, "MIN_BLOCKS", p.min_blocks);
  tn_source_define(source, "OUT_TYPE", tn_site_format(site, output)->type);
  tn_source_define(source, "OUT_IS_ALIGNED",
                   lie.is_aligned && lie.innermost == output->info.rank - 1);
  define_masks(site, p.params, source);
  tn_source_include(source, "attention/attention.cu");
}

static tn_head_access access_of(const tn_view *x, const tn_matrices *m) {
  tn_head_access access = {.data = x->data,
                           .span = tn_divisor_of(m->span),
                           .repeats = tn_divisor_of(m->repeats),
                           .start = (uint32_t)m->start,
                           .step = (uint32_t)m->step,
                           .token_stride = (uint32_t)tn_stride_along(x, m->token_axis),
                           .column_stride = (uint32_t)tn_stride_along(x, x->rank - 1)};
  int count = 0;
  for (int axis = TN_MAX_RANK - 1; axis >= 0; axis--) {
    if (!(m->axes >> axis & 1)) continue;
    access.sizes[count] = tn_divisor_of(x->dims[axis]);
    access.strides[count++] = (uint32_t)x->strides[axis];
  }
  while (count < TN_HEAD_AXES) access.sizes[count++] = tn_divisor_of(1);
  return access;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  static const tn_matrices of_output = {.axes = 1 | 2, .span = 1, .token_axis = 2, .repeats = 1};
  problem p = read_problem(&job->site, &job->call, job->choice.variant);
  tn_attention_launch params = {.out = access_of(&job->call.args.out, &of_output),
                                .tiles = tn_divisor_of(tiles_of(&p)),
                                .items = (int)(p.heads * tiles_of(&p)),
                                .queries = (int)p.queries,
                                .keys = (int)p.keys,
                                .reverse = job->position % 2 == 1,
                                .skips_future = skips_future(p.params),
                                .or_zero = (int)p.params->or_zero,
                                .scale = (float)p.params->scale};
  for (int i = 0; i < TN_FIRST_MASK + p.params->mask_count; i++) {
    const tn_view *x = i < job->call.args.input_count ? &job->call.args.in[i] : &(tn_view){0};
    params.inputs[i] = access_of(x, &p.params->inputs[i]);
    if (i >= TN_FIRST_MASK)
      params.inputs[i].number = (float)p.params->masks[i - TN_FIRST_MASK].number;
  }
  tn_effort effort = effort_of(&job->site, &p, job->choice.options[PER_SM]);
  tn_launch *launch = tn_launches_add_effort(launches, "attention", &effort);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_attention = {
    {.name = "attention",
     .variant_count = TN_COUNT(shapes),
     .fit = fit,
     .propose = propose,
     .describe = describe},
    write_source,
    configure,
};
