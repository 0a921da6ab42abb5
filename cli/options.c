// The options, and what each does with its value.
#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "labels.h"
#include "settings.h"

static _Noreturn void refuse_value(const option *o, const char *value, const char *wanted) {
  fail(EXIT_USAGE, "%s takes %s, not '%s'", o->flag, wanted, value);
}

void add_word(word_list *list, const char *word) {
  list->items = grow((void *)list->items, ++list->count, sizeof *list->items);
  list->items[list->count - 1] = word;
}

void add_named_shape(shape_list *list, tn_named_shape named) {
  list->items = grow(list->items, ++list->count, sizeof *list->items);
  list->items[list->count - 1] = named;
}

void add_entry(arguments *args, const char *key, const char *value) {
  args->metadata = grow(args->metadata, ++args->build.metadata_count, sizeof *args->metadata);
  args->metadata[args->build.metadata_count - 1] = (tn_metadata){key, value};
}

static int whole_number(const option *o, const char *value) {
  char *end;
  long number = strtol(value, &end, 10);
  if (!isdigit((unsigned char)*value) || *end || number < 1 || number > 100000000)
    refuse_value(o, value, "a positive whole number");
  return (int)number;
}

bool parse_sizes(const char *text, tn_shape *out_shape) {
  out_shape->rank = 0;
  for (bool more = *text; more; text += more) {
    char *end;
    errno = 0;
    if (!isdigit((unsigned char)*text) || out_shape->rank == TN_MAX_RANK) return false;
    out_shape->dims[out_shape->rank++] = strtoll(text, &end, 10);
    text = end;
    more = *text;
    if (errno || (more && !strchr("xX,", *text))) return false;
  }
  return true;
}

// A name may hold '=', but a shape cannot.
static void add_shape(shape_list *list, const option *o, char *value) {
  char *equals = strrchr(value, '=');
  tn_named_shape named = {.name = equals ? value : NULL};
  if (!parse_sizes(equals ? equals + 1 : value, &named.shape))
    refuse_value(o, value, "sizes such as NAME=8x3x224x224");
  if (equals) *equals = '\0';
  add_named_shape(list, named);
}

static void set_workspace(arguments *args, const option *o, char *value) {
  static const struct {
    const char *name;
    double bytes;
  } units[] = {{"", 1},       {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10},
               {"kB", 1e3},   {"M", 0x1p20},   {"MiB", 0x1p20}, {"MB", 1e6},
               {"G", 0x1p30}, {"GiB", 0x1p30}, {"GB", 1e9}};
  char *unit;
  double number = strtod(value, &unit);
  unit += *unit == ' ';
  for (size_t i = 0; i < COUNT(units) && isdigit((unsigned char)*value); i++) {
    double bytes = number * units[i].bytes;
    if (strcasecmp(unit, units[i].name) != 0 || !(bytes < 0x1p62)) continue;
    // To the library 0 is the default, and no tactic can use one byte.
    args->build.workspace = bytes < 1 ? 1 : (size_t)bytes;
    return;
  }
  refuse_value(o, value, "a size such as 512MiB");
}

static void set_precision(arguments *args, const option *o, char *value) {
  static const char *const names[] = {
      [TN_PRECISION_TF32] = "tf32", [TN_PRECISION_FP32] = "fp32", [TN_PRECISION_FP16] = "fp16"};
  for (size_t i = 0; i < COUNT(names); i++) {
    if (strcasecmp(value, names[i]) != 0) continue;
    args->build.precision = (tn_precision)i;
    return;
  }
  refuse_value(o, value, "tf32, fp32 or fp16");
}

static void set_device(arguments *args, const option *o, char *value) {
  size_t digits = strncmp(value, "cuda:", 5) == 0 ? strspn(value + 5, "0123456789") : 0;
  if (strcmp(value, "auto") != 0 && strcmp(value, "cpu") != 0 && strcmp(value, "cuda") != 0 &&
      (!digits || value[5 + digits]))
    refuse_value(o, value, "auto, cpu, cuda or cuda:N");
  args->build.device = value;
}

static void add_outputs(arguments *args, const option *o, char *value) {
  if (!value[strspn(value, ",")]) refuse_value(o, value, "tensors' names");
  for (char *rest, *name = strtok_r(value, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
    add_word(&args->chosen_outputs, name);
}

static void add_metadata(arguments *args, const option *o, char *value) {
  char *equals = strchr(value, '=');
  if (!equals) refuse_value(o, value, "KEY=VALUE");
  *equals = '\0';
  add_entry(args, value, equals + 1);
}

static void set_setting(arguments *args, const option *o, char *value) {
  const char *wanted = parse_setting(o->sets, value, &(recipe){0});
  if (wanted) refuse_value(o, value, wanted);
  free(args->settings[o->sets]);
  args->settings[o->sets] = o->sets == LABELS ? read_labels(value) : format_text("%s", value);
}

#define APPLY(name, statement)                                      \
  static void name(arguments *args, const option *o, char *value) { \
    (void)o, (void)value;                                           \
    statement;                                                      \
  }

// clang-format off
APPLY(set_target_path, args->target_path = value)
APPLY(set_weights, args->build.weights_path = value)
APPLY(add_input, add_word(&args->inputs, value))
APPLY(add_output, add_word(&args->outputs, value))
APPLY(set_runs, args->runs = whole_number(o, value))
APPLY(set_top, args->top = whole_number(o, value))
APPLY(set_trace_path, args->trace_path = value)
APPLY(set_json, args->json = true)
APPLY(add_tuned_shape, add_shape(&args->shapes, o, value))
APPLY(add_min_shape, add_shape(&args->min_shapes, o, value))
APPLY(add_max_shape, add_shape(&args->max_shapes, o, value))
APPLY(set_free_batch, args->build.free_batch = true)
APPLY(add_kept_node, add_word(&args->kept_nodes, value))
APPLY(set_loop_limit, args->build.loop_limit = (size_t)whole_number(o, value))
APPLY(set_target, args->build.target = value)
APPLY(set_ignore_kernels, args->ignore_kernels = true)
APPLY(add_plugin, add_word(&args->plugins, value))
APPLY(set_threads, args->build.threads = whole_number(o, value))
APPLY(set_verbose, args->level = TN_LOG_VERBOSE)
APPLY(set_quiet, args->level = TN_LOG_ERROR)

const option options[] = {
    {"-o", "ENGINE", "Where to save the engine", FOR_BUILD, set_target_path},
    {"-o", "MODEL.onnx", "Where to write the model", FOR_EXPORT, set_target_path},
    {"--input", "NAME=FILE", "An input: a .npy file, a picture or a folder of pictures", FOR_RUN, add_input},
    {"--input", "NAME=FILE.npy", "An input; repeat it for each", FOR_CHECK, add_input},
    {"--output", "NAME=FILE", "Save an output as .npy, .png or .jpg; {} is each picture's name", FOR_RUN, add_output},
    {"--labels", "FILE", "Print the top classes, named by this file's lines", FOR_RUN | FOR_BUILD, set_setting, LABELS},
    {"--top", "N", "How many classes to print (default: 5)", FOR_RUN, set_top},
    {"--resize", "stretch|crop|pad|none", "How a picture gets the input's size (default: stretch)", FOR_RUN | FOR_BUILD, set_setting, RESIZE},
    {"--layout", "nchw|nhwc", "The input's axes, in any order (default: by its shape)", FOR_RUN | FOR_BUILD, set_setting, LAYOUT},
    {"--channels", "rgb|bgr", "The order of its colours (default: rgb)", FOR_RUN | FOR_BUILD, set_setting, CHANNELS},
    {"--pixel-range", "1|255", "The value of white (default: 1, or 255 for integers)", FOR_RUN | FOR_BUILD, set_setting, PIXEL_RANGE},
    {"--mean", "A,B,C", "Subtract this from each channel", FOR_RUN | FOR_BUILD, set_setting, MEAN},
    {"--std", "A,B,C", "Then divide by this", FOR_RUN | FOR_BUILD, set_setting, STD},
    {"--runs", "N", "How many runs to time (default: a second's worth)", FOR_BENCH, set_runs},
    {"--profile", "TRACE.json", "Also time each step, and write a trace for Perfetto", FOR_BENCH, set_trace_path},
    {"--json", NULL, "Print JSON", FOR_REPORTS, set_json},
    {"--weights", "F.caffemodel", "The weights of a Caffe network", FOR_MODELS, set_weights},
    {"--shape", "NAME=8x3x224x224", "A shape to tune for, time or check; may be repeated", FOR_MODELS | FOR_RUN | FOR_BENCH | FOR_CHECK, add_tuned_shape},
    {"--min-shape", "NAME=SHAPE", "Refuse inputs that are smaller on any axis", FOR_MODELS, add_min_shape},
    {"--max-shape", "NAME=SHAPE", "Refuse inputs that are larger on any axis", FOR_MODELS, add_max_shape},
    {"--free-batch", NULL, "Take any batch size, where the exporter fixed one", FOR_MODELS, set_free_batch},
    {"--precision", "tf32|fp32|fp16", "How a GPU computes (default: tf32)", FOR_MODELS, set_precision},
    {"--keep-fp32", "NODE", "Keep this node in float32; may be repeated", FOR_MODELS, add_kept_node},
    {"--outputs", "A,B", "Use these tensors as the model's outputs", FOR_MODELS, add_outputs},
    {"--workspace", "SIZE", "The most scratch memory for one step (default: 1GiB)", FOR_MODELS, set_workspace},
    {"--loop-limit", "N", "Refuse a run in which a Loop needs more iterations", FOR_MODELS, set_loop_limit},
    {"--target", "sm_87", "Also compile kernels for this kind of GPU", FOR_MODELS, set_target},
    {"--metadata", "KEY=VALUE", "Store this in the engine; may be repeated", FOR_MODELS, add_metadata},
    {"--plugin", "LIB", "Use the plugins in this shared library; may be repeated", FOR_MODELS | FOR_ENGINES, add_plugin},
    {"--ignore-kernels", NULL, "Compile anew, and run no code from the engine file", FOR_ENGINES, set_ignore_kernels},
    {"--device", "auto|cpu|cuda[:N]", "Where to run (default: auto, a GPU if there is one)", FOR_ALL, set_device},
    {"--threads", "N", "Threads of the CPU (default: all)", FOR_ALL, set_threads},
    {"-v", NULL, "Log devices, tactics, memory and times", FOR_ALL, set_verbose},
    {"-q", NULL, "Log only errors", FOR_ALL, set_quiet},
    {0},
};
// clang-format on
