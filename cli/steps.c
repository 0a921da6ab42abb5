#include "steps.h"

short_text operators_text(const json *step) {
  short_text out = {""};
  JSON_EACH(name, json_get(step, "operators")) {
    size_t used = strlen(out.text);
    snprintf(out.text + used, sizeof out.text - used, "%s%s", used ? "+" : "", name->text);
  }
  return out;
}

double step_ms(const json *step) {
  return 1e3 * json_get(step, "seconds")->real * json_get(step, "runs")->real;
}

step_columns measure_steps(const json *steps) {
  enum { WIDEST_NAME = 64 };
  step_columns width = {sizeof "node" - 1, sizeof "operators" - 1};
  JSON_EACH(step, steps) {
    int name = (int)strnlen(json_get(step, "name")->text, WIDEST_NAME);
    int operators = (int)strlen(operators_text(step).text);
    if (name > width.name) width.name = name;
    if (operators > width.operators) width.operators = operators;
  }
  return width;
}

void print_step_start(int64_t number, const json *step, step_columns width) {
  printf("%5" PRId64 "  ", number);
  print_text(stdout, json_get(step, "name")->text, width.name);
  printf("  ");
  print_text(stdout, operators_text(step).text, width.operators);
}
