// Softmax and norms along one axis, by kernels/rows.cu. In variant n a thread holds n + 1 octets.
#include "backends/cuda/kernels/rows.h"

#include "backends/cuda/tactics/spread.h"
#include "ops/nn/standardize.kernel.h"

// The options. PER_SM bounds the grid of a norm, whose blocks then keep their weights. 0 is no
// bound.
enum { TEAM_BITS, PER_SM };
enum { VARIANTS = 4, LONG_ROWS = VARIANTS - 1 };
static_assert(VARIANTS - TN_MOST_HELD_OCTETS == 0, "the last variant takes any row");

typedef struct {
  const char *kind;  // As rows.cu names it.
  int axis;
  int order[TN_MAX_RANK];  // As the input lies, but with `axis` last.
  bool is_strided, is_aligned;
} row_step;

static const char *kind_of(const tn_node *node) {
  if (node->op == &tn_op_standardize)
    return ((const tn_standardize_params *)node->params)->centres ? "LAYER_NORM" : "RMS_NORM";
  return node->op == &tn_op_softmax           ? "SOFTMAX"
         : node->op == &tn_op_softmax_or_zero ? "SOFTMAX_OR_ZERO"
         : node->op == &tn_op_log_softmax     ? "LOG_SOFTMAX"
                                              : NULL;
}

static bool read_site(const tn_site *site, row_step *r) {
  *r = (row_step){.kind = kind_of(site->node), .axis = -1};
  if (!r->kind) return false;
  const tn_value *x = tn_node_input(site->node, 0);
  tn_axes axes = *(const tn_axes *)site->node->params;
  int rank = x->info.rank, count = 0;
  for (int axis = 0; axis < rank; axis++) {
    if (!(axes >> axis & 1) || tn_dim_is(x->info.dims[axis], 1)) continue;
    if (r->axis >= 0) return false;
    r->axis = axis;
  }
  if (r->axis < 0) return false;
  tn_lie lie = tn_lie_of(site, x);
  for (int i = 0; i < rank; i++)
    if (lie.order[i] != r->axis) r->order[count++] = lie.order[i];
  r->order[count] = r->axis;
  r->is_strided = lie.innermost != r->axis;
  r->is_aligned = lie.is_aligned && !r->is_strided;
  return tn_site_has_floats(site, x);
}

static tn_fit fit(const tn_site *site, int variant) {
  row_step r;
  if (!read_site(site, &r) || !tn_epilogue_fits(site)) return TN_UNFIT;
  // Three octets are for the many widths that are three times a power of two.
  tn_dim length = tn_node_input(site->node, 0)->info.dims[r.axis];
  bool is_triple = tn_dim_known(length) && length.value % (3 * (int64_t)TN_OCTET) == 0;
  if (variant == 2) return is_triple ? TN_FITS_ANY_SHAPE : TN_UNFIT;
  return variant == 1 ? TN_FITS : TN_FITS_ANY_SHAPE;
}

static double estimate(const tn_site *site, const tn_call *call, const row_step *r, int variant,
                       int bits) {
  // On an H100. More octets to a thread take longer to start, and then share the team's overhead.
  static const double launch[VARIANTS] = {1.45e-6, 1.55e-6, 1.6e-6, 2.65e-6};
  static const double per_held_element[VARIANTS] = {1.03e-12, 0.94e-12, 0.8e-12, 0.64e-12};
  int64_t length = call->args.out.dims[r->axis], rows = tn_view_count(&call->args.out) / length;
  int64_t span = (int64_t)TN_OCTET * (variant + 1) << bits, rounds = tn_ceil_div(length, span);
  double seconds = (double)(rows * rounds * span) * per_held_element[variant];
  if (rounds > 1)
    seconds =
        2 * seconds + tn_waiting_seconds(site, tn_teams_blocks(bits, rows), 3 * (double)rounds);
  // A team that is too narrow, or too wide for rows that lie side by side, wastes sectors.
  int adjacent_bits = r->is_strided ? TN_SMALL_BLOCK_BITS - bits : bits + 3;
  bool is_scattered = adjacent_bits < 4 && (r->is_strided || length > TN_OCTET);
  return launch[variant] + seconds * (is_scattered ? 1.5 : 1);
}

// With as many blocks as the registers let a multiprocessor have.
static void propose_staying(const tn_site *site, int64_t blocks, tn_choice choice,
                            tn_choices *choices) {
  choice.options[PER_SM] = 4 - choice.variant;
  choice.seconds *= 0.9;
  if (blocks > (int64_t)choice.options[PER_SM] * tn_gpu_of(site->backend)->multiprocessors)
    tn_choices_add(choices, choice);
}

// Of the smallest team that holds a whole row. It may be larger than a block.
static int holding_bits(int variant, int64_t length) {
  int bits = 0;
  while (bits <= TN_SMALL_BLOCK_BITS && (int64_t)TN_OCTET * (variant + 1) << bits < length) bits++;
  return bits;
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  row_step r;
  if (!read_site(site, &r) || !tn_call_is_small(call)) return;
  int64_t length = call->args.out.dims[r.axis];
  int holding = holding_bits(choice.variant, length);
  for (int bits = 0; bits <= tn_min(holding, TN_SMALL_BLOCK_BITS); bits++) {
    bool is_widest = bits == TN_SMALL_BLOCK_BITS || (r.is_strided && bits == 4);
    if (bits < holding && !(is_widest && choice.variant == LONG_ROWS)) continue;
    choice.options[TEAM_BITS] = bits;
    choice.seconds = estimate(site, call, &r, choice.variant, bits);
    tn_choices_add(choices, choice);
    if (call->op == &tn_op_standardize && choice.variant < LONG_ROWS)
      propose_staying(site, tn_teams_blocks(bits, tn_view_count(&call->args.out) / length), choice,
                      choices);
  }
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  tn_phrase_add(phrase, " octets%d team%d", choice->variant + 1, 1 << choice->options[TEAM_BITS]);
  if (choice->options[PER_SM]) tn_phrase_add(phrase, " x%d", choice->options[PER_SM]);
}

static int type_of_input(const tn_site *site, int index) {
  const tn_value *input = tn_node_input(site->node, index);
  return input ? (int)tn_site_format(site, input)->type : 0;
}

// A norm's rows nearly always have a fixed length, and then a variant has only one team.
static void define_team(tn_text *source, const tn_site *site, const row_step *r, int variant) {
  tn_dim length = tn_node_input(site->node, 0)->info.dims[r->axis];
  bool is_fixed = tn_dim_known(length) && variant < LONG_ROWS &&
                  holding_bits(variant, length.value) <= TN_SMALL_BLOCK_BITS;
  tn_teams teams = tn_teams_of(is_fixed ? holding_bits(variant, length.value) : 0, r->is_strided);
  tn_source_define(source, "LENGTH", is_fixed ? length.value : 0);
  tn_source_define(source, "TEAM_BITS", teams.size_bits);
  tn_source_define(source, "GAP_BITS", teams.gap_bits);
}

static void write_source(const tn_site *site, int variant, tn_text *source) {
  row_step r;
  read_site(site, &r);
  tn_source_epilogue(source, site, NULL, r.order, TN_OCTET);
  tn_source_spread(source, site, r.is_aligned);
  tn_text_add(source, "#define KIND %s\n", r.kind);
  tn_source_define(source, "OCTETS", variant + 1);
  define_team(source, site, &r, variant);
  tn_source_define(source, "SCALE_TYPE", type_of_input(site, 1));
  tn_source_define(source, "BIAS_TYPE", type_of_input(site, 2));
  tn_source_define(source, "IS_ROUNDED",
                   tn_site_format(site, tn_node_output(site->node))->type == TN_FLOAT16);
  tn_source_include(source, "rows.cu");
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  const tn_kernel_args *args = &job->call.args;
  row_step r;
  if (!read_site(&job->site, &r)) return tn_choice_refusal(&job->choice);
  int bits = job->choice.options[TEAM_BITS];
  tn_rows_params params = {.x = tn_access_of_view(&args->in[0], r.order, args->out.rank - 1),
                           .scale = args->in[1].data,
                           .bias = args->in[2].data,
                           .reverse = job->position % 2 == 1,
                           .teams = tn_teams_of(bits, r.is_strided),
                           .epilogue = tn_epilogue_of_call(&job->call, r.order)};
  if (job->call.op == &tn_op_standardize)
    params.epsilon = ((const tn_standardize_params *)job->call.params)->epsilon;
  params.blocks = (uint32_t)tn_teams_blocks(bits, params.epilogue.rows);
  int64_t most =
      (int64_t)job->choice.options[PER_SM] * tn_gpu_of(job->site.backend)->multiprocessors;
  tn_launch *launch =
      tn_launches_add(launches, "rows", most ? most : params.blocks, TN_SMALL_BLOCK);
  TN_LAUNCH_WITH(launch, params);
  return NULL;
}

const tn_cuda_tactic tn_cuda_rows = {
    {.name = "rows",
     .variant_count = VARIANTS,
     .fit = fit,
     .propose = propose,
     .describe = describe},
    write_source,
    configure,
};
