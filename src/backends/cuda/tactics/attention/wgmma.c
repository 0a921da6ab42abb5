// FusedAttention in float16 on Hopper, by kernels/attention/wgmma.cu.
#include "backends/cuda/tactics/attention/common.h"
#include "backends/cuda/tactics/tensor_map.h"

// The options. PER_SM bounds the grid, and a block takes item after item.
enum { STAGES, PER_SM };
enum { PANEL_WIDTH = TN_BLOCK_BYTES / 2, WARP_ROWS = 16 };

static const struct {
  int query_groups, key_groups;
  tn_fit fit;
} variants[] = {
    // Few heads: warpgroups split the keys, to occupy a multiprocessor.
    {1, 2, TN_FITS_ANY_SHAPE},
    {1, 4, TN_FITS_ANY_SHAPE},
    // Many heads.
    {1, 1, TN_FITS_ANY_SHAPE},
    {2, 1, TN_FITS_ANY_SHAPE},
    {3, 1, TN_FITS},
    {4, 1, TN_FITS},
};

typedef struct {
  const tn_attention_params *params;
  int query_groups, key_groups, queries, threads, registers;
  int min_blocks;  // 0 if not even one has the registers.
  int64_t key_panels, value_panels, value_columns;
} block_shape;

// Mirrors Layout in wgmma.cu.
static int64_t shared_bytes(const block_shape *b, int64_t stages) {
  enum { BARRIER_BYTES = 256 };
  int64_t own = b->key_groups > 1 ? b->key_panels : 2 * b->key_panels + b->value_panels;
  int64_t panels = b->query_groups * own + stages * (b->key_panels + b->value_panels);
  int64_t partials = (int64_t)b->key_groups * b->queries * (b->value_columns + TN_PARTIAL_EXTRA) *
                     (int64_t)sizeof(float);
  return tn_max(panels * TN_GROUP_TOKENS * TN_BLOCK_BYTES, b->key_groups > 1 ? partials : 0) +
         BARRIER_BYTES;
}

// The most that leave room for so many blocks on a multiprocessor.
static int stages_for(const block_shape *b, int blocks) {
  enum { MOST_STAGES = 8 };
  int stages = MOST_STAGES;
  while (stages && shared_bytes(b, stages) > tn_hopper_block_bytes(blocks)) stages -= b->key_groups;
  return stages;
}

static block_shape shape_of(const tn_site *site, int variant) {
  // Each of four schedulers has its own registers.
  enum { SPARE_REGISTERS = 28, SCHEDULER_REGISTERS = 16384 / 32, MOST_BLOCKS = 3 };
  block_shape b = {site->node->params, variants[variant].query_groups,
                   variants[variant].key_groups};
  b.queries = b.query_groups * TN_GROUP_TOKENS;
  b.threads = 128 * b.query_groups * b.key_groups + 32;
  b.key_panels = tn_ceil_div(b.params->depth, PANEL_WIDTH);
  b.value_panels = tn_ceil_div(b.params->value_depth, PANEL_WIDTH);
  b.value_columns = tn_round_up(b.params->value_depth, 32);
  b.registers = (int)(TN_GROUP_TOKENS + b.value_columns) / 2 + SPARE_REGISTERS +
                4 * (int)b.params->mask_count;
  int warps = 4 * (SCHEDULER_REGISTERS / (int)tn_round_up(b.registers, 8));
  b.min_blocks = (int)tn_min(warps / (b.threads / 32), MOST_BLOCKS);
  while (b.min_blocks && stages_for(&b, b.min_blocks) < 2) b.min_blocks--;
  return b;
}

static tn_fit fit(const tn_site *site, int variant) {
  if (site->node->op != &tn_op_fused_attention || tn_gpu_of(site->backend)->arch != 90)
    return TN_UNFIT;
  const tn_value *output = tn_node_output(site->node);
  if (tn_site_format(site, tn_node_input(site->node, 0))->type != TN_FLOAT16 ||
      tn_site_format(site, output)->type != TN_FLOAT16 || !tn_attention_has_rows(site) ||
      !shape_of(site, variant).min_blocks)
    return TN_UNFIT;
  return variants[variant].fit;
}

static tn_effort effort_of(const tn_site *site, const block_shape *b, const tn_attention_work *work,
                           const int *options) {
  int64_t most = (int64_t)options[PER_SM] * tn_gpu_of(site->backend)->multiprocessors;
  int64_t blocks = b->key_groups > 1 ? work->items : tn_min(work->items, most);
  double each = (double)work->items / (double)blocks;
  double steps = ceil(work->keys_seen / 16) / (TN_GROUP_TOKENS / 16.0) / b->key_groups;
  double step = TN_GROUP_TOKENS / 2.0 * tn_attention_score_cost(site) + 60 +
                (double)(b->params->depth + b->value_columns) / 2;
  return (tn_effort){
      .blocks = blocks,
      .shared_bytes = shared_bytes(b, options[STAGES]),
      .threads = b->threads,
      .registers = b->registers,
      .instructions = ceil(each) * (steps * step + 150) * (b->threads - 32) / b->threads,
      .round_trips = 2 + 0.25 * each * steps,
      .bytes = (double)(work->heads * (b->params->depth + b->params->value_depth)) * 2 *
               work->tokens_moved};
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  const tn_gpu *gpu = tn_gpu_of(site->backend);
  block_shape b = shape_of(site, choice.variant);
  tn_attention_work work = tn_attention_work_of(call, b.queries);
  bool has_idle_group = work.queries <= b.queries - TN_GROUP_TOKENS ||
                        work.keys <= (int64_t)b.key_groups / 2 * TN_GROUP_TOKENS;
  if (!work.keys || !tn_call_is_small(call) || has_idle_group) return;
  int *options = choice.options;
  options[PER_SM] = (int)tn_min(b.min_blocks, tn_ceil_div(work.items, gpu->multiprocessors));
  int64_t rounds = tn_ceil_div(work.items, (int64_t)options[PER_SM] * gpu->multiprocessors);
  int64_t steps = (b.key_groups > 1 ? 1 : rounds) * tn_ceil_div(work.keys, TN_GROUP_TOKENS);
  options[STAGES] = (int)tn_min(stages_for(&b, options[PER_SM]), steps);
  tn_effort effort = effort_of(site, &b, &work, options);
  choice.seconds = tn_effort_seconds(gpu, &effort);
  tn_choices_offer(choices, choice);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " queries%dx%d keys%dx%d stages%d", variants[choice->variant].query_groups,
                TN_GROUP_TOKENS, variants[choice->variant].key_groups, TN_GROUP_TOKENS,
                choice->options[STAGES]);
  if (choice->options[PER_SM] > 1) tn_phrase_add(phrase, " x%d", choice->options[PER_SM]);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  block_shape b = shape_of(site, variant);
  tn_source_attention(source, site);
  tn_source_define(source, "QUERY_GROUPS", b.query_groups);
  tn_source_define(source, "KEY_GROUPS", b.key_groups);
  tn_source_define(source, "MIN_BLOCKS", b.min_blocks);
  tn_source_include(source, "attention/wgmma.cu");
}

static tn_status map_tensors(const tn_call *call, const block_shape *b,
                             tn_hopper_attention_launch *p) {
  const tn_attention_launch *l = &p->launch;
  const struct {
    const tn_view *view;
    tn_heads heads;
    int box_rows;
    tn_tensor_map *map;
  } maps[] = {
      {&call->args.in[TN_QUERIES],
       {b->params->depth, l->queries, l->inputs[TN_QUERIES].token_stride},
       b->queries,
       &p->queries},
      {&call->args.in[TN_KEYS],
       {b->params->depth, l->keys, l->inputs[TN_KEYS].token_stride},
       TN_GROUP_TOKENS,
       &p->keys},
      {&call->args.in[TN_VALUES],
       {b->params->value_depth, l->keys, l->inputs[TN_VALUES].token_stride},
       TN_GROUP_TOKENS,
       &p->values},
      {&call->args.out,
       {b->params->value_depth, l->queries, l->out.token_stride},
       WARP_ROWS,
       &p->out},
  };
  for (size_t i = 0; i < TN_COUNT(maps); i++)
    TN_TRY(tn_map_heads(maps[i].view, maps[i].heads, maps[i].box_rows, maps[i].map));
  return NULL;
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  block_shape b = shape_of(&job->site, job->choice.variant);
  tn_attention_work work = tn_attention_work_of(&job->call, b.queries);
  tn_hopper_attention_launch params = {.launch = tn_attention_launch_of(job, &work),
                                       .stages = job->choice.options[STAGES]};
  TN_TRY(map_tensors(&job->call, &b, &params));
  tn_effort effort = effort_of(&job->site, &b, &work, job->choice.options);
  tn_launch *launch = tn_launches_add_effort(launches, "attention", &effort);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_attention_wgmma = {
    {.name = "attention-wgmma",
     .variant_count = TN_COUNT(variants),
     .fit = fit,
     .propose = propose,
     .describe = describe},
    write_source,
    configure,
};
