// trtexec's flags: one table gives both the parser and the help.
#include <ctype.h>

#include "trtexec.h"

// As strsep, which Windows lacks.
static char *cut_at(char **rest, char separator) {
  char *piece = *rest, *end = piece ? strchr(piece, separator) : NULL;
  if (end) *end++ = '\0';
  *rest = end;
  return piece;
}

typedef struct flag flag;

struct flag {
  const char *name, *value, *help;  // `value` is NULL for a switch.
  void (*apply)(settings *s, const flag *f, char *value);
  size_t offset;  // Of the setting, for an `apply` that serves several flags.
};

#define AT(member) offsetof(settings, member)
#define SETTING(type) (*(type *)((char *)s + f->offset))
#define APPLY(name, statement)                                \
  static void name(settings *s, const flag *f, char *value) { \
    (void)s, (void)f, (void)value;                            \
    statement;                                                \
  }

// clang-format off
APPLY(turn_on, SETTING(bool) = true)
APPLY(turn_off, SETTING(bool) = false)
APPLY(set_text, SETTING(const char *) = value)
APPLY(set_real, SETTING(double) = parse_real(f->name, value))
APPLY(set_count, SETTING(int) = parse_count(f->name, value, 1))
APPLY(set_iterations, s->iterations = parse_count(f->name, value, 0))
APPLY(add_word_to, add_word(&SETTING(word_list), value))
APPLY(add_shapes, parse_shapes(f->name, value, &SETTING(shape_list)))
APPLY(add_entries, parse_entries(f->name, value, &SETTING(entry_list)))
APPLY(set_prototxt, s->model.file = value; s->is_caffe = true)
APPLY(set_workspace, s->model.build.workspace = parse_mebibytes(f->name, value))
// clang-format on

static void add_outputs(settings *s, const flag *f, char *value) {
  (void)f;
  for (char *name; (name = cut_at(&value, ','));) add_word(&s->model.chosen_outputs, name);
}

// The other pools are those of a DLA, or of tactics that Tenon does not have.
static void set_pools(settings *s, const flag *f, char *value) {
  static const char *const pools[] = {"workspace", "dlaSRAM", "dlaLocalDRAM", "dlaGlobalDRAM",
                                      "tacticSharedMem"};
  entry_list list = {0};
  parse_entries(f->name, value, &list);
  for (size_t i = 0; i < list.count; i++) {
    size_t pool = 0, bytes = parse_mebibytes(f->name, list.items[i].value);
    while (pool < COUNT(pools) && strcmp(pools[pool], list.items[i].name) != 0) pool++;
    if (pool == COUNT(pools)) fail(EXIT_USAGE, "%s has no pool '%s'", f->name, list.items[i].name);
    if (!pool) s->model.build.workspace = bytes;
  }
  free(list.items);
}

// A layer that may be float16 needs no more than --fp16.
static void set_layer_precisions(settings *s, const flag *f, char *value) {
  entry_list list = {0};
  parse_entries(f->name, value, &list);
  for (size_t i = 0; i < list.count; i++) {
    if (strcmp(list.items[i].value, "fp32") == 0)
      add_word(&s->model.kept_nodes, list.items[i].name);
    else if (strcmp(list.items[i].value, "fp16") != 0)
      fail(EXIT_USAGE, "%s takes fp32 or fp16, not '%s'", f->name, list.items[i].value);
  }
  free(list.items);
}

static void set_percentiles(settings *s, const flag *f, char *value) {
  s->percentile_count = 0;
  for (char *item; (item = cut_at(&value, ','));) {
    double percent = parse_real(f->name, item);
    if (percent > 100 || s->percentile_count == COUNT(s->percentiles))
      fail(EXIT_USAGE, "%s takes up to %zu numbers from 0 to 100", f->name, COUNT(s->percentiles));
    s->percentiles[s->percentile_count++] = percent;
  }
}

static void set_device(settings *s, const flag *f, char *value) {
  s->model.build.device = value;
  if (!isdigit((unsigned char)*value)) return;
  snprintf(s->device, sizeof s->device, "cuda:%d", parse_count(f->name, value, 0));
  s->model.build.device = s->device;
}

// "force" would overwrite the weights.
static void check_sparsity(settings *s, const flag *f, char *value) {
  (void)s;
  if (strcmp(value, "enable") != 0 && strcmp(value, "disable") != 0)
    fail(EXIT_USAGE, "%s=%s is not supported; give enable or disable", f->name, value);
}

// clang-format off
static const flag flags[] = {
    {"--onnx", "FILE", "The model", set_text, AT(model.file)},
    {"--deploy", "FILE", "Or a Caffe prototxt", set_prototxt},
    {"--model", "FILE", "Its caffemodel", set_text, AT(model.build.weights_path)},
    {"--output", "A,B", "Use these tensors as the model's outputs", add_outputs},
    {"--maxBatch", "N", "A Caffe network's largest batch (default: --batch)", set_count, AT(max_batch)},
    {"--batch", "N", "The batch to run it with (default: 1)", set_count, AT(batch)},
    {"--saveEngine", "FILE", "Save the engine", set_text, AT(save_path)},
    {"--loadEngine", "FILE", "Load an engine instead of building one", set_text, AT(load_path)},
    {"--fp16", NULL, "Compute in float16", turn_on, AT(fp16)},
    {"--int8", NULL, "The same, as Tenon has no INT8 kernels", turn_on, AT(int8)},
    {"--best", NULL, "Likewise", turn_on, AT(int8)},
    {"--bf16", NULL, "Allowed, but not used", turn_on, AT(unused_precision)},
    {"--fp8", NULL, "Likewise", turn_on, AT(unused_precision)},
    {"--noTF32", NULL, "Compute in strict float32", turn_on, AT(no_tf32)},
    {"--layerPrecisions", "NODE:fp32,...", "Keep these nodes in float32", set_layer_precisions},
    {"--inputIOFormats", "fp16:chw,...", "The inputs' types: one for all, or one each", add_entries, AT(input_formats)},
    {"--outputIOFormats", "fp16:chw,...", "The outputs' types", add_entries, AT(output_formats)},
    {"--minShapes", "NAME:1x3x8x8,...", "The smallest inputs", add_shapes, AT(model.min_shapes)},
    {"--optShapes", "NAME:SHAPE,...", "The shapes to tune for; alone, the only ones", add_shapes, AT(model.shapes)},
    {"--maxShapes", "NAME:SHAPE,...", "The largest inputs", add_shapes, AT(model.max_shapes)},
    {"--shapes", "NAME:SHAPE,...", "The shapes to run, and to build for if no others are given", add_shapes, AT(run_shapes)},
    {"--memPoolSize", "workspace:MiB", "The most scratch memory for one step", set_pools},
    {"--workspace", "MiB", "The same", set_workspace},
    {"--sparsity", "enable|disable", "Either builds the same engine", check_sparsity},
    {"--staticPlugins", "LIB", "Use the Tenon plugins in this library; may be repeated", add_word_to, AT(model.plugins)},
    {"--plugins", "LIB", "The same", add_word_to, AT(model.plugins)},
    {"--device", "N|cpu", "Where to run (default: the first GPU, or else the CPU)", set_device},
    {"--skipInference", NULL, "Only build", turn_on, AT(skips_inference)},
    {"--buildOnly", NULL, "The same", turn_on, AT(skips_inference)},
    {"--loadInputs", "NAME:FILE,...", "Raw inputs; the others are random", add_entries, AT(input_files)},
    {"--warmUp", "MS", "Run for this long before timing (default: 200)", set_real, AT(warm_up_ms)},
    {"--duration", "SECONDS", "Time for at least this long (default: 3)", set_real, AT(seconds)},
    {"--iterations", "N", "And at least this many runs (default: 10)", set_iterations},
    {"--infStreams", "N", "Contexts that run at once (default: 1)", set_count, AT(streams)},
    {"--streams", "N", "The same", set_count, AT(streams)},
    {"--noDataTransfers", NULL, "Leave the inputs and outputs on the device", turn_on, AT(no_transfers)},
    {"--includeDataTransfers", NULL, "Copy them in every run (the default)", turn_off, AT(no_transfers)},
    {"--avgRuns", "N", "Runs in each line of the trace (default: 10)", set_count, AT(runs_per_average)},
    {"--percentile", "P,...", "Those of the summary (default: 90,95,99)", set_percentiles},
    {"--dumpOutput", NULL, "Print the outputs", turn_on, AT(dumps_output)},
    {"--dumpProfile", NULL, "Print each step's time", turn_on, AT(dumps_profile)},
    {"--dumpLayerInfo", NULL, "Print the steps' names", turn_on, AT(dumps_layers)},
    {"--exportOutput", "FILE", "Write the outputs as JSON", set_text, AT(output_path)},
    {"--exportProfile", "FILE", "Write the steps' times as JSON", set_text, AT(profile_path)},
    {"--exportLayerInfo", "FILE", "Write the steps' names as JSON", set_text, AT(layers_path)},
    {"--exportTimes", "FILE", "Write each run's times as JSON", set_text, AT(times_path)},
    {"--verbose", NULL, "Log devices, tactics and memory", turn_on, AT(verbose)},
};

// These choose among ways to the same results, or ask for what Tenon does anyway.
static const char *const without_effect[] = {
    "--allowGPUFallback", "--avgTiming", "--builderOptimizationLevel", "--calib", "--directIO",
    "--explicitBatch", "--maxAuxStreams", "--minTiming", "--noBuilderCache", "--noCudaGraph",
    "--noSpinWait", "--precisionConstraints", "--profilingVerbosity", "--separateProfileRun",
    "--stronglyTyped", "--tacticSources", "--threads", "--timingCacheFile", "--useCudaGraph",
    "--useSpinWait", "--versionCompatible", "--hardwareCompatibilityLevel",
};

static const struct {
  const char *name, *reason;
} declined[] = {
    {"--useDLACore", "Tenon runs on the GPU alone"},
    {"--uff", "convert the model to ONNX"},
};
// clang-format on

static _Noreturn void print_help(void) {
  printf("Build and time an engine, with trtexec's flags.\n\nusage: tenon trtexec FLAGS\n\n");
  for (const flag *f = flags; f < flags + COUNT(flags); f++)
    printf("  %s%c%-*s %s\n", f->name, f->value ? '=' : ' ', 31 - (int)strlen(f->name),
           f->value ? f->value : "", f->help);
  printf("\nAccepted without effect:\n");
  for (size_t i = 0; i < COUNT(without_effect); i++) printf("  %s\n", without_effect[i]);
  exit(EXIT_SUCCESS);
}

static void apply_flag(settings *s, char *word) {
  char *value = word;
  const char *name = cut_at(&value, '=');
  if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) print_help();
  for (const flag *f = flags; f < flags + COUNT(flags); f++) {
    if (strcmp(f->name, name) != 0) continue;
    if (f->value && !(value && *value))
      fail(EXIT_USAGE, "%s needs a value: %s=%s", name, name, f->value);
    if (!f->value && value) fail(EXIT_USAGE, "%s takes no value", name);
    f->apply(s, f, value);
    return;
  }
  for (size_t i = 0; i < COUNT(without_effect); i++)
    if (strcmp(without_effect[i], name) == 0) return;
  for (size_t i = 0; i < COUNT(declined); i++)
    if (strcmp(declined[i].name, name) == 0)
      fail(EXIT_USAGE, "%s is not supported: %s", name, declined[i].reason);
  fail(EXIT_USAGE, "Unknown option: %s; see 'tenon trtexec --help'", name);
}

void parse_flags(char **words, settings *s) {
  *s = (settings){.model.build.struct_size = sizeof s->model.build,
                  .warm_up_ms = 200,
                  .seconds = 3,
                  .iterations = 10,
                  .streams = 1,
                  .runs_per_average = 10,
                  .percentiles = {90, 95, 99},
                  .percentile_count = 3};
  for (; *words; words++) apply_flag(s, *words);
  if (!s->model.file && !s->load_path)
    fail(EXIT_USAGE, "give a model with --onnx, or an engine with --loadEngine");
  if (s->load_path && s->save_path)
    fail(EXIT_USAGE, "--saveEngine needs an engine that is built, not one from --loadEngine");
  if (!s->is_caffe && !s->load_path && (s->batch > 1 || s->max_batch > 1))
    fail(EXIT_USAGE, "an ONNX model's batch is part of its shapes; give it in --shapes");
  if (s->is_caffe && (s->model.shapes.count || s->run_shapes.count))
    fail(EXIT_USAGE, "a Caffe network has its prototxt's shapes; give only --batch or --maxBatch");
  if (s->streams > 256) fail(EXIT_USAGE, "--infStreams takes at most 256");
}

void clear_settings(settings *s) {
  clear_arguments(&s->model);
  free(s->run_shapes.items);
  free(s->input_files.items);
  free(s->input_formats.items);
  free(s->output_formats.items);
}
