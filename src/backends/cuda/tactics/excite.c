// Squeeze-and-excite, by kernels/excite.cu.
#include "backends/cuda/kernels/excite.h"

#include "backends/cuda/tactics/activation.h"
#include "backends/cuda/tactics/pooling.h"
#include "ops/image/excite.kernel.h"

enum { TWO_LAUNCHES = 0 };

static int cluster_size(int variant) { return 2 << variant; }

// The blocks that share a group of images, as excite.cu counts them.
static int blocks_of(const tn_choice *choice) {
  return choice->tactic == &tn_cuda_excite.base ? choice->variant : cluster_size(choice->variant);
}

// The packed weights: the hidden biases and the gates' as floats, and then the two matrices.
typedef struct {
  tn_type type;
  int64_t channels, units;
  int64_t padded_channels, padded_units;
} layers;

static layers layers_of(const tn_site *site) {
  int64_t units = tn_info_count(&tn_node_input(site->node, TN_SQUEEZE_LAYER + 1)->info);
  int64_t channels = tn_info_count(&tn_node_input(site->node, TN_EXCITE_LAYER + 1)->info);
  return (layers){tn_site_format(site, tn_node_input(site->node, 0))->type, channels, units,
                  tn_round_up(channels, TN_OCTET), tn_round_up(units, TN_OCTET)};
}

static int64_t chunks_of(int64_t count, tn_type type) {
  return tn_ceil_div(count * (int64_t)tn_type_size(type), TN_CHUNK_BYTES);
}

static tn_fit fit(const tn_site *site, int variant) {
  (void)variant;
  return site->node->op == &tn_op_squeeze_excite ? TN_FITS_ANY_SHAPE : TN_UNFIT;
}

static tn_fit fit_cluster(const tn_site *site, int variant) {
  return tn_gpu_of(site->backend)->arch == 90 ? fit(site, variant) : TN_UNFIT;
}

static size_t packed_size(const tn_tactic *tactic, const tn_site *site) {
  (void)tactic;
  layers l = layers_of(site);
  return (size_t)(l.padded_units + l.padded_channels) * sizeof(float) +
         (size_t)(2 * l.padded_units * l.padded_channels) * tn_type_size(l.type);
}

static void pack_layer(const tn_node *node, int input, tn_type type, int64_t inputs, float *biases,
                       void *matrix) {
  tn_view weights = tn_view_of_tensor(tn_node_input(node, input)->info.constant);
  tn_view given = tn_view_of_tensor(tn_node_input(node, input + 1)->info.constant);
  int64_t pitch = tn_round_up(inputs, TN_OCTET);
  for (int64_t output = tn_view_count(&given); output--;) {
    biases[output] = (float)tn_load_real(&given, output);
    for (int64_t i = 0; i < inputs; i++)
      tn_put_real(type, matrix, output * pitch + i, tn_dense_weight(&weights, i, output));
  }
}

static void pack(const tn_tactic *tactic, const tn_site *site, void *packed) {
  (void)tactic;
  layers l = layers_of(site);
  float *biases = packed;
  char *matrices = (char *)(biases + l.padded_units + l.padded_channels);
  pack_layer(site->node, TN_SQUEEZE_LAYER, l.type, l.channels, biases, matrices);
  pack_layer(site->node, TN_EXCITE_LAYER, l.type, l.units, biases + l.padded_units,
             matrices + chunks_of(l.padded_units * l.padded_channels, l.type) * TN_CHUNK_BYTES);
}

// Takes so many chunks of shared memory.
static uint32_t take(int64_t *end, int64_t chunks) {
  *end += chunks;
  return (uint32_t)(*end - chunks);
}

// An odd pitch spreads the rows over the banks.
static tn_panel take_panel(int64_t *end, int64_t rows, int64_t width, int64_t from_rows,
                           int64_t from_pitch) {
  return (tn_panel){.from_rows = (uint32_t)from_rows,
                    .from_pitch = (uint32_t)from_pitch,
                    .width = tn_divisor_of(width),
                    .chunks = (uint32_t)(rows * width),
                    .to = take(end, rows * (width | 1)),
                    .to_pitch = (uint32_t)(width | 1)};
}

static uint32_t take_floats(int64_t *end, int64_t count) {
  return take(end, chunks_of(count, TN_FLOAT32)) * TN_CHUNK_BYTES;
}

// The products of a panel's rows with a vector for each image, which are the results of `before`.
static tn_sums products_of(const tn_panel *panel, tn_type type, const tn_sums *before,
                           int threads) {
  uint32_t length = before->per_image.divisor;
  tn_sums sums = tn_sums_of(before->count / length, panel->chunks / panel->width.divisor,
                            length / TN_OCTET, true, threads);
  sums.values = (tn_terms){before->results, length * sizeof(float), 0, TN_OCTET * sizeof(float)};
  sums.weights = (tn_terms){panel->to * TN_CHUNK_BYTES, 0, panel->to_pitch * TN_CHUNK_BYTES,
                            TN_OCTET * (uint32_t)tn_type_size(type)};
  return sums;
}

// Adds the first half's work to the pool's, and lays out its shared memory.
static void plan_squeeze(const layers *l, tn_excite_launch *p, tn_effort *effort) {
  tn_sums *means = &p->pooling.totals;
  int64_t end = effort->shared_bytes / TN_CHUNK_BYTES;
  means->results = take_floats(&end, means->count);
  p->squeeze = take_panel(&end, l->padded_units, chunks_of(means->per_image.divisor, l->type),
                          l->padded_units, chunks_of(l->padded_channels, l->type));
  p->partials = products_of(&p->squeeze, l->type, means, effort->threads);
  effort->shared_bytes = end * TN_CHUNK_BYTES;
  effort->instructions += tn_sums_instructions(&p->partials, effort->threads);
  effort->bytes += (double)(effort->blocks * p->squeeze.chunks) * TN_CHUNK_BYTES / TN_CACHE_GAIN;
}

static void plan_excite(const layers *l, tn_excite_launch *p, tn_effort *effort) {
  int64_t end = effort->shared_bytes / TN_CHUNK_BYTES, row = chunks_of(l->padded_units, l->type);
  int64_t ranks = (int64_t)p->pooling.slices.divisor * p->pooling.parts.divisor;
  int64_t gates = tn_round_up(tn_ceil_div(l->channels, ranks), TN_OCTET);
  int64_t units = chunks_of(l->padded_units, TN_FLOAT32), inbox = ranks * p->pooling.group * units;
  p->hidden = tn_sums_of(p->pooling.group, l->padded_units, ranks, false, effort->threads);
  p->partials.results = take(&end, inbox) * TN_CHUNK_BYTES;
  p->hidden.values = (tn_terms){p->partials.results, (uint32_t)units * TN_CHUNK_BYTES,
                                sizeof(float), p->hidden.count * sizeof(float)};
  p->hidden.results = take_floats(&end, p->hidden.count);
  p->barrier = take(&end, 1) * TN_CHUNK_BYTES;
  p->excite = take_panel(&end, gates, row, l->channels, row);
  p->hidden_biases = take_panel(&end, 1, units, 1, units);
  p->gate_biases = take_panel(&end, 1, chunks_of(gates, TN_FLOAT32), 1,
                              chunks_of(l->padded_channels, TN_FLOAT32));
  p->gates = products_of(&p->excite, l->type, &p->hidden, effort->threads);
  effort->shared_bytes = end * TN_CHUNK_BYTES;
  effort->instructions += tn_sums_instructions(&p->hidden, effort->threads) +
                          tn_sums_instructions(&p->gates, effort->threads);
  effort->bytes +=
      (double)(effort->blocks * (p->excite.chunks + inbox)) * TN_CHUNK_BYTES / TN_CACHE_GAIN;
}

// Gives the number of launches, or 0 if the options do not suit.
static int plan(const layers *l, const tn_view *image, const tn_choice *choice, tn_excite_launch *p,
                tn_effort efforts[2]) {
  if (!tn_pooling_of(image, choice->options, &p->pooling)) return 0;
  efforts[0] = tn_pooling_effort(&p->pooling, image, choice->options[TN_POOL_BLOCK]);
  efforts[1] = (tn_effort){
      .blocks = efforts[0].blocks, .threads = TN_SMALL_BLOCK, .registers = 64, .round_trips = 1};
  int count = blocks_of(choice) == TWO_LAUNCHES ? 2 : 1;
  plan_squeeze(l, p, &efforts[0]);
  plan_excite(l, p, &efforts[count - 1]);
  return count;
}

static double seconds_of(const tn_gpu *gpu, tn_effort effort, int cluster, int64_t staged_chunks) {
  enum { SETUP = 200, PER_CHUNK = 14 };
  // Large clusters leave some multiprocessors unused.
  if (cluster > 2) effort.blocks += effort.blocks / 8;
  // Only the first blocks can prepare while the previous kernel runs.
  if (effort.blocks > gpu->multiprocessors)
    effort.instructions += (double)(SETUP + PER_CHUNK * tn_ceil_div(staged_chunks, effort.threads));
  return tn_effort_seconds(gpu, &effort);
}

// Keeps the better of `best` and the choice.
static void consider(const tn_site *site, const tn_view *image, tn_choice choice, tn_choice *best) {
  layers l = layers_of(site);
  tn_excite_launch p;
  tn_effort efforts[2];
  int count = plan(&l, image, &choice, &p, efforts);
  if (!count) return;
  choice.seconds = 0;
  for (int i = 0; i < count; i++)
    choice.seconds += seconds_of(tn_gpu_of(site->backend), efforts[i], blocks_of(&choice),
                                 (p.squeeze.chunks + p.excite.chunks) / (uint32_t)count);
  if (count > 1) choice.workspace = (size_t)efforts[0].blocks * p.hidden.count * sizeof(float);
  if (choice.seconds < best->seconds) *best = choice;
}

// For so many blocks to a group: the best way to share it out, for each size of group and block.
static void propose_ranks(const tn_site *site, const tn_view *image, int ranks, tn_choice choice,
                          tn_choices *choices) {
  enum { LARGEST_GROUP = 8 };
  int *options = choice.options;
  for (int group = 1; group <= tn_min(image->dims[0], LARGEST_GROUP); group *= 2) {
    for (int threads = 128; threads <= TN_POOL_THREADS; threads *= 2) {
      tn_choice best = {.seconds = INFINITY};
      options[TN_POOL_GROUP] = group;
      options[TN_POOL_BLOCK] = threads;
      for (int slices = 1; slices <= ranks; slices *= 2) {
        options[TN_POOL_SLICES] = slices;
        options[TN_POOL_PARTS] = ranks / slices;
        consider(site, image, choice, &best);
      }
      tn_choices_offer(choices, best);
    }
  }
}

static void propose(const tn_site *site, const tn_call *call, tn_choice choice,
                    tn_choices *choices) {
  enum { MOST_RANKS = 256 };
  if (!tn_call_is_small(call)) return;
  int blocks = blocks_of(&choice);
  for (int ranks = blocks ? blocks : 4; ranks <= (blocks ? blocks : MOST_RANKS); ranks *= 4)
    propose_ranks(site, &call->args.in[0], ranks, choice, choices);
}

static void describe(const tn_choice *choice, tn_phrase *phrase) {
  if (blocks_of(choice) == TWO_LAUNCHES) tn_phrase_add(phrase, " twice");
  tn_pooling_describe(choice, phrase);
}

static tn_format gate_rows(const tn_site *site) {
  return tn_format_with_innermost(0, &tn_node_output(site->node)->info, 1, false);
}

static void write_source(const tn_site *site, int blocks, tn_text *source) {
  tn_source_epilogue(source, site, &(tn_program){0}, gate_rows(site).order, 1);
  tn_source_define(source, "X_TYPE", layers_of(site).type);
  tn_source_define(source, "IS_MAXIMUM", false);
  tn_source_define(source, "BLOCKS", blocks);
  const tn_excite_params *functions = site->node->params;
  tn_source_activation(source, "HIDDEN", &functions->hidden);
  tn_source_activation(source, "GATE", &functions->gate);
  tn_source_include(source, "excite.cu");
}

static void write_cluster_source(const tn_site *site, int variant, tn_text *source) {
  write_source(site, cluster_size(variant), source);
}

static tn_status configure(const tn_job *job, tn_launches *launches) {
  layers l = layers_of(&job->site);
  tn_effort efforts[2];
  tn_excite_launch p = {.units = (uint32_t)l.units,
                        .workspace = job->workspace,
                        .epilogue = tn_epilogue_of_call(&job->call, gate_rows(&job->site).order)};
  int count = plan(&l, &job->call.args.in[0], &job->choice, &p, efforts);
  if (!count) return tn_choice_refusal(&job->choice);
  const char *from = job->packed;
  tn_panel *panels[] = {&p.hidden_biases, &p.gate_biases, &p.squeeze, &p.excite};
  for (size_t i = 0; i < TN_COUNT(panels); i++) {
    panels[i]->from = from;
    from += (size_t)panels[i]->from_rows * panels[i]->from_pitch * TN_CHUNK_BYTES;
  }
  for (int i = 0; i < count; i++) {
    const char *entry = i + 1 < count ? "squeeze" : "excite";
    TN_LAUNCH_WITH(tn_launches_add_effort(launches, entry, &efforts[i]), p);
  }
  return NULL;
}

const tn_cuda_tactic tn_cuda_excite = {
    {.name = "excite",
     .variant_count = 2,
     .fit = fit,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_source,
    configure,
};

const tn_cuda_tactic tn_cuda_excite_cluster = {
    {.name = "excite-cluster",
     .variant_count = 3,
     .fit = fit_cluster,
     .propose = propose,
     .describe = describe,
     .packed_size = packed_size,
     .pack = pack},
    write_cluster_source,
    configure,
};
