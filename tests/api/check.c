//   api_tests cpu|cuda|stand-in FOLDER [TEST [ARGUMENT]...]
#include "check.h"

#include "../driver/find.h"

enum { MOST_TESTS = 128, MOST_ENGINES = 16 };

static struct {
  const char *name;
  void (*run)(void);
  unsigned homes;
} tests[MOST_TESTS];
static size_t test_count;

static struct {
  const char *model;
  tn_engine *engine;
} engines[MOST_ENGINES];

const char *test_device_name;
tn_device *test_device;
unsigned test_home;
char **test_arguments;
static const char *folder, *running = "";
static _Thread_local int errors_logged, warnings_logged;
static _Thread_local char warning[1024];

void test_register(const char *name, void (*run)(void), unsigned homes) {
  EXPECT(test_count < MOST_TESTS);
  tests[test_count].name = name;
  tests[test_count].run = run;
  tests[test_count++].homes = homes;
}

void test_fail(const char *file, int line, const char *what, const char *detail) {
  fprintf(stderr, "%s:%d: %s: expected %s\n%s\n", file, line, running, what, detail);
  _Exit(1);
}

void test_ok(const char *file, int line, tn_status status) {
  if (status) test_fail(file, line, "success", tn_status_message(status));
}

void test_refused(const char *file, int line, tn_status status, tn_code code,
                  const char *const *facts) {
  const char *message = tn_status_message(status);
  if (tn_status_code(status) != code) test_fail(file, line, "another code", message);
  for (; *facts; facts++)
    if (!strstr(message, *facts)) test_fail(file, line, *facts, message);
  if (errors_logged-- != 1) test_fail(file, line, "one error in the log", message);
  tn_status_destroy(status);
}

void test_warned(const char *file, int line, const char *const *facts) {
  if (warnings_logged-- != 1) test_fail(file, line, "one warning in the log", warning);
  for (; *facts; facts++)
    if (!strstr(warning, *facts)) test_fail(file, line, *facts, warning);
}

int unclaimed_messages(void) { return errors_logged + warnings_logged; }

static void count_messages(void *user, tn_severity severity, const char *message) {
  (void)user;
  errors_logged += severity == TN_LOG_ERROR;
  warnings_logged += severity == TN_LOG_WARNING;
  if (severity == TN_LOG_WARNING) snprintf(warning, sizeof warning, "%s", message);
}

void *driver_symbol(const char *name) {
  void *symbol = find_in_driver(name);
  if (!symbol) test_fail(__FILE__, __LINE__, "the driver to have", name);
  return symbol;
}

const char *test_path(const char *file) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, file);
  return path;
}

tn_engine *test_engine(const char *model) {
  size_t i = 0;
  while (engines[i].model && strcmp(engines[i].model, model) != 0) i++;
  engines[i].model = model;
  int warnings = warnings_logged;
  if (!engines[i].engine)
    OK(tn_engine_build(
        test_path(model),
        TN_WITH(tn_build_options, .device = test_device_name, .precision = TN_PRECISION_FP16),
        &engines[i].engine));
  warnings_logged = warnings;  // The tuner distrusts the stand-in's kernels.
  return engines[i].engine;
}

tn_context *test_context(const char *model) {
  tn_context *context;
  OK(tn_context_create(test_engine(model), &context));
  return context;
}

tn_buffer *ramp(tn_place place, size_t count, float first) {
  tn_buffer *buffer;
  float *values = malloc(count * sizeof *values + 1);
  EXPECT(values);
  for (size_t i = 0; i < count; i++) values[i] = first + (float)i;
  OK(tn_buffer_create(test_device, place, count * sizeof *values, &buffer));
  OK(tn_buffer_write(buffer, 0, values, count * sizeof *values));
  free(values);
  return buffer;
}

void expect_affine(tn_buffer *y, size_t rows, float first) {
  float *values = malloc(4 * rows * sizeof *values + 1);
  EXPECT(values);
  OK(tn_buffer_read(y, 0, values, 4 * rows * sizeof *values));
  for (size_t i = 0; i < 4 * rows && test_home != ON_STAND_IN; i++)
    EXPECT(values[i] == 2 * (first + (float)i) + 1);
  free(values);
}

void expect_usable(tn_context *context) {
  tn_buffer *x = ramp(TN_PLACE_DEVICE, 12, 7), *y;
  OK(tn_context_bind_input(context, "x", BINDING(.buffer = x, .shape = SHAPE(3, 4))));
  OK(tn_context_bind_output(context, "y", NULL));
  OK(tn_context_run(context));
  OK(tn_context_get_output(context, "y", &y));
  EXPECT(tn_buffer_size(y) == 48);
  expect_affine(y, 3, 7);
  tn_buffer_destroy(x);
  tn_buffer_destroy(y);
}

int main(int argc, char **argv) {
  EXPECT(argc >= 3);
  test_home = strcmp(argv[1], "cpu") == 0    ? ON_CPU
              : strcmp(argv[1], "cuda") == 0 ? ON_GPU
                                             : ON_STAND_IN;
  test_device_name = test_home == ON_CPU ? "cpu" : "cuda";
  folder = argv[2];
  test_arguments = argv + (argc > 3 ? 4 : 3);
  tn_log_set(count_messages, NULL, TN_LOG_VERBOSE);
  OK(tn_device_open(test_device_name, &test_device));
  for (size_t i = 0; i < test_count; i++) {
    if (!(tests[i].homes & test_home) || (argc > 3 && strcmp(argv[3], tests[i].name) != 0))
      continue;
    warnings_logged = 0;
    running = tests[i].name;
    tests[i].run();
    printf("%s\n", running);
  }
  tn_device_destroy(test_device);
  for (size_t i = 0; i < MOST_ENGINES; i++) tn_engine_destroy(engines[i].engine);
  return 0;
}
