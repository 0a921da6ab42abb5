// FusedAttention, by kernels/attention/attention.cu.
#include "backends/cuda/kernels/attention/params.h"
#include "backends/cuda/tactics/effort.h"
#include "backends/cuda/tactics/epilogue.h"
#include "ops/nn/fused_attention.kernel.h"

static_assert(TN_HEAD_INPUTS - TN_ATTENTION_INPUTS == 0, "a launch has room for every input");

enum { QUERY_WARPS, KEY_WARP_BITS };  // The options.

static const struct {
  int slabs, keys;
} shapes[] = {{1, 32}, {1, 64}, {2, 32}, {2, 64}};

static const int ROW_MAJOR[] = {0, 1, 2, 3};

typedef struct {
  // Known from the site.
  const tn_attention_params *params;
  int slabs, keys_per_warp, element_bytes;
  int key_chunks, value_chunks, value_columns;  // In a token's padded row.
  int registers;
  // Known from the call.
  int64_t heads, queries, keys;
} problem;

static problem read_site(const tn_site *site, int variant) {
  enum { SPARE_REGISTERS = 44, FOR_EACH_MASK = 4 };
  const tn_attention_params *params = site->node->params;
  problem p = {params, shapes[variant].slabs, shapes[variant].keys,
               (int)tn_type_size(tn_site_format(site, tn_node_input(site->node, 0))->type)};
  p.value_columns = (int)tn_round_up(params->value_depth, 16);
  p.key_chunks = (int)tn_ceil_div(params->depth, 16) * p.element_bytes;
  p.value_chunks = p.value_columns / 16 * p.element_bytes;
  p.registers = p.slabs * (2 * p.key_chunks + p.value_columns / 2 + p.keys_per_warp / 2) +
                SPARE_REGISTERS + FOR_EACH_MASK * (int)tn_max(params->mask_count - 1, 0);
  return p;
}

static problem read_problem(const tn_site *site, const tn_call *call, int variant) {
  problem p = read_site(site, variant);
  p.heads = call->args.out.dims[0] * call->args.out.dims[1];
  p.queries = call->args.out.dims[2];
  p.keys = tn_attention_keys(&call->args, p.params);
  return p;
}

static tn_fit fit(const tn_site *site, int variant) {
  enum { MOST_REGISTERS = 240 };
  if (site->node->op != &tn_op_fused_attention || !tn_epilogue_fits(site)) return TN_UNFIT;
  return read_site(site, variant).registers <= MOST_REGISTERS ? TN_FITS_ANY_SHAPE : TN_UNFIT;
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

static int64_t block_queries(const problem *p, const int *options) {
  return (int64_t)options[QUERY_WARPS] * 16 * p->slabs;
}

static int64_t shared_bytes(const problem *p, const int *options) {
  int64_t queries = block_queries(p, options), chunk = p->keys_per_warp << options[KEY_WARP_BITS];
  int64_t tokens = queries * (p->key_chunks + 1) +
                   (p->keys > chunk ? 2 : 1) * chunk * (p->key_chunks + p->value_chunks + 2);
  int64_t partials = (queries << options[KEY_WARP_BITS]) * (p->value_columns + TN_PARTIAL_EXTRA);
  return tn_max(tokens * TN_CHUNK_BYTES, partials * (int64_t)sizeof(float));
}

static tn_effort effort_of(const tn_site *site, const problem *p, const int *options) {
  int64_t key_warps = 1 << options[KEY_WARP_BITS],
          tiles = tn_ceil_div(p->queries, block_queries(p, options));
  double keys = (double)p->keys * (skips_future(p->params) ? 0.5 + 0.5 / (double)tiles : 1);
  double steps = fmax(keys / (double)(p->keys_per_warp * key_warps), 1);
  double chunks = p->key_chunks + p->value_chunks, per_score = 6;
  for (int i = 0; i < p->params->mask_count; i++)
    per_score +=
        is_per_key(site->node, i) || !tn_node_input(site->node, TN_FIRST_MASK + i) ? 2 : 12;
  // For each key: reads of shared memory, products, the softmax, and a share of the copies.
  double per_key =
      chunks * (0.25 + 0.2 * p->slabs + 0.3 / options[QUERY_WARPS]) + per_score * p->slabs / 2;
  double per_step = 60 + p->slabs * (30 + p->value_columns / 2.0);
  double ending = 250 + p->slabs * p->value_columns * (2.0 + 3.0 / (double)key_warps);
  return (tn_effort){.blocks = p->heads * tiles,
                     .shared_bytes = shared_bytes(p, options),
                     .threads = 32 * options[QUERY_WARPS] * (int)key_warps,
                     .registers = p->registers,
                     .instructions = steps * (p->keys_per_warp * per_key + per_step) + ending,
                     .round_trips = 1 + 0.25 * steps,
                     .bytes = (double)p->heads * chunks * TN_CHUNK_BYTES *
                              ((double)p->queries + keys * (double)tiles / TN_CACHE_GAIN)};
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
  int64_t warps = tn_ceil_div(p.queries, 16 * (int64_t)p.slabs);
  for (int bits = 0; bits <= 2 && (!bits || p.keys > p.keys_per_warp << (bits - 1)); bits++) {
    for (int most = 1; most << bits <= TN_ATTENTION_WARPS; most *= 2) {
      choice.options[QUERY_WARPS] = (int)tn_ceil_div(warps, tn_ceil_div(warps, most));
      choice.options[KEY_WARP_BITS] = bits;
      tn_effort effort = effort_of(site, &p, choice.options);
      choice.seconds = tn_effort_seconds(tn_gpu_of(site->backend), &effort);
      tn_choices_offer(choices, choice);
    }
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " %dx%d warps%dx%d", 16 * shapes[choice->variant].slabs,
                shapes[choice->variant].keys, choice->options[QUERY_WARPS],
                1 << choice->options[KEY_WARP_BITS]);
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
  tn_source_epilogue(source, site, NULL, ROW_MAJOR, TN_OCTET);
  tn_source_define(source, "X_TYPE", p.element_bytes == 2 ? TN_FLOAT16 : TN_FLOAT32);
  tn_source_define(source, "DEPTH", p.params->depth);
  tn_source_define(source, "VALUE_DEPTH", p.params->value_depth);
  tn_source_define(source, "SLABS", p.slabs);
  tn_source_define(source, "KEYS", p.keys_per_warp);
  tn_source_define(source, "MIN_BLOCKS", p.registers <= 128 ? 2 : 1);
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
                           .key_stride = (uint32_t)tn_stride_along(x, x->rank - 1)};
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
  const int *options = job->choice.options;
  problem p = read_problem(&job->site, &job->call, job->choice.variant);
  tn_attention_launch params = {
      .tiles = tn_divisor_of(tn_ceil_div(p.queries, block_queries(&p, options))),
      .queries = (int)p.queries,
      .keys = (int)p.keys,
      .query_warps = options[QUERY_WARPS],
      .key_warp_bits = options[KEY_WARP_BITS],
      .reverse = job->position % 2 == 1,
      .skips_future = skips_future(p.params),
      .or_zero = (int)p.params->or_zero,
      .scale = (float)p.params->scale,
      .epilogue = tn_epilogue_of_call(&job->call, ROW_MAJOR)};
  for (int i = 0; i < TN_FIRST_MASK + p.params->mask_count; i++) {
    const tn_view *x = i < job->call.args.input_count ? &job->call.args.in[i] : &(tn_view){0};
    params.inputs[i] = access_of(x, &p.params->inputs[i]);
    if (i >= TN_FIRST_MASK)
      params.inputs[i].number = (float)p.params->masks[i - TN_FIRST_MASK].number;
  }
  tn_effort effort = effort_of(&job->site, &p, options);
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
