// Runs step by step beside the reference, and puts the library's report into words.
#include "inputs.h"
#include "random.h"
#include "steps.h"

// The library writes an infinite error as null.
static short_text error_text(const json *step, const char *key) {
  const json *error = json_get(step, key);
  short_text out = {"infinite"};
  if (!error->is_null) snprintf(out.text, sizeof out.text, "%.2g", error->real);
  return out;
}

static void print_step(const json *step) {
  printf("step %" PRId64 ", '", json_get(step, "step")->number);
  print_text(stdout, json_get(step, "name")->text, 0);
  printf("' (%s)", operators_text(step).text);
}

static void print_greatest(const json *steps, const char *key, const char *label) {
  const json *most = steps->first;
  JSON_EACH(step, steps) {
    if (json_get(step, key)->real > json_get(most, key)->real) most = step;
  }
  if (!most) return;
  printf("  %-19s%-9s at ", label, error_text(most, key).text);
  print_step(most);
  printf("\n");
}

static void print_summary(const json *findings) {
  const json *steps = json_get(findings, "steps");
  printf("No step overflows, drifts or writes outside: %zu ran on %s.\n", json_count(steps),
         json_get(findings, "device")->text);
  print_greatest(steps, "own_error", "largest own error");
  print_greatest(steps, "error", "largest error");
  print_greatest(steps, "largest", "largest value");
}

// So that a shell gives the command the name as it is.
static void print_quoted(const char *name) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/.:-";
  const char *quote = name[strspn(name, plain)] ? "'" : "";
  printf("%s", quote);
  for (; *name; name++) print_text(stdout, *name == '\'' ? "'\\''" : (char[]){*name, '\0'}, 0);
  printf("%s", quote);
}

typedef struct {
  const char *name, *finding;
  const char *otherwise;  // The advice if no node can be kept in float32.
} problem;

static const problem *problem_named(const char *name) {
  static const problem problems[] = {
      {"overflow", "overflows float16",
       "The model itself has this output in float16. Export it in float32."},
      {"drift", "drifts from the reference",
       "Rounding to float16 does not explain this. It may be a bug in Tenon."},
      {"inherited_drift", "is where the error from earlier steps grows too large",
       "The model magnifies small errors. Try --precision fp32."},
      {"stray_write", "writes outside its output", "This is a bug in Tenon."},
  };
  size_t i = 0;
  while (i + 1 < COUNT(problems) && strcmp(problems[i].name, name) != 0) i++;
  return &problems[i];
}

static void print_problem(const json *findings, const problem *found) {
  const json *kept = json_get(findings, "keep_fp32");
  JSON_EACH(step, json_get(findings, "steps")) {
    if (json_get(step, "step")->number != json_get(findings, "problem_step")->number) continue;
    tn_shape shape = json_shape(json_get(step, "shape"));
    printf("On %s, ", json_get(findings, "device")->text);
    print_step(step);
    printf(" %s.\n", found->finding);
    printf("  output         %s, %s\n", shape_text(&shape).text, json_get(step, "format")->text);
    printf("  tactic         %s\n", json_get(step, "tactic")->text);
    printf("  largest value  %.6g in the reference\n", json_get(step, "largest")->real);
    printf("  own error      %s\n", error_text(step, "own_error").text);
    printf("  error          %s, with what it inherits\n", error_text(step, "error").text);
  }
  printf("%s", kept->first ? "Build with:" : found->otherwise);
  JSON_EACH(name, kept) {
    printf(" --keep-fp32 ");
    print_quoted(name->text);
  }
  printf("\n");
}

static void bind_all(const arguments *args, tn_engine *engine, tn_context *context,
                     const given_inputs *given) {
  bool *is_given = bind_inputs(engine, context, given);
  report description = describe_engine(engine);
  tn_shape *shapes = allocate(tn_engine_input_count(engine), sizeof *shapes);
  choose_shapes(args, engine, description.root, 0, shapes);
  for (size_t i = 0; i < tn_engine_input_count(engine); i++)
    if (!is_given[i]) bind_random(engine, context, tn_engine_input(engine, i), &shapes[i]);
  free(shapes);
  report_clear(&description);
  free(is_given);
}

void command_check(arguments *args) {
  given_inputs given = read_inputs(args);
  if (given.pictures.count)
    fail(EXIT_USAGE, "'check' takes .npy files, and '%s' is none", *given.pictures.items);
  tn_engine *engine = open_engine(args);
  tn_context *context;
  tn_buffer *text;
  check(tn_context_create(engine, &context));
  bind_all(args, engine, context, &given);
  check(tn_context_check(context, &text));
  if (args->json) puts(tn_buffer_data(text));
  report findings = report_of(text);
  const char *name = json_get(findings.root, "problem")->text;
  if (name && !args->json) print_problem(findings.root, problem_named(name));
  if (!name && !args->json) print_summary(findings.root);
  args->exit_status = name ? EXIT_REFUSED : EXIT_SUCCESS;
  report_clear(&findings);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
  clear_inputs(&given);
}
