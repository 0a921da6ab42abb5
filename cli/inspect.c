#include "labels.h"
#include "settings.h"
#include "steps.h"

static void print_port(const char *role, const json *port) {
  printf("%-10s", role);
  print_text(stdout, json_get(port, "name")->text, 0);
  printf(": %s [", json_get(port, "type")->text);
  const json *name = json_get(port, "axis_names")->first;
  JSON_EACH(size, json_get(port, "shape")) {
    if (size->number == TN_DYNAMIC)
      print_text(stdout, name->text ? name->text : "?", 0);
    else
      printf("%" PRId64, size->number);
    printf("%s", size->next ? "," : "");
    name = name->next;
  }
  printf("]");
  tn_shape least = json_shape(json_get(port, "min_shape"));
  tn_shape most = json_shape(json_get(port, "max_shape"));
  if (least.rank) printf(", at least %s", shape_text(&least).text);
  if (most.rank) printf(", at most %s", shape_text(&most).text);
  printf("\n");
}

static void print_summary(const json *engine) {
  printf("device    %s (%s)\n", json_get(engine, "device")->text,
         json_get(engine, "device_model")->text);
  printf("built     by Tenon ");
  print_text(stdout, json_get(engine, "built_by")->text, 0);
  printf(" in %s, from a model with hash %s\n", json_get(engine, "precision")->text,
         json_get(engine, "source_hash")->text);
  JSON_EACH(name, json_get(engine, "keep_fp32")) {
    printf("float32   ");
    print_text(stdout, name->text, 0);
    printf("\n");
  }
  JSON_EACH(port, json_get(engine, "inputs")) print_port("input", port);
  JSON_EACH(port, json_get(engine, "outputs")) print_port("output", port);
  printf("weights   %s stored, ",
         bytes_text((double)json_get(engine, "stored_weight_bytes")->number).text);
  printf("%s packed for the device\n",
         bytes_text((double)json_get(engine, "device_weight_bytes")->number).text);
  JSON_EACH(tuning, json_get(engine, "tunings")) {
    const char *model = json_get(tuning, "timed_on")->text;
    printf("kernels   %" PRId64 " for ", json_get(tuning, "kernels")->number);
    print_text(stdout, json_get(tuning, "target")->text, 0);
    printf(", chosen %s", model ? "by timing on " : "by the cost model");
    print_text(stdout, model ? model : "", 0);
    printf("\n");
  }
  JSON_EACH(entry, json_get(engine, "metadata")) {
    if (strcmp(entry->key, setting_keys[LABELS]) == 0) {
      printf("labels    %zu\n", count_labels(entry->text));
      continue;
    }
    printf("metadata  ");
    print_text(stdout, entry->key, 0);
    printf(" = ");
    print_text(stdout, entry->text, 0);
    printf("\n");
  }
}

// Empty for a step that has a tactic.
static short_text method_text(const json *step) {
  const json *plugin = json_get(step, "plugin");
  short_text out = {""};
  if (plugin->first)
    snprintf(out.text, sizeof out.text, "plugin version %" PRId64 ": %s",
             json_get(plugin, "version")->number, json_get(plugin, "method")->text);
  else if (json_get(step, "on_host")->number)
    snprintf(out.text, sizeof out.text, "on the host");
  return out;
}

// `planned` is the first step of a plan, or NULL.
static void print_steps(const json *steps, const json *planned) {
  step_columns width = measure_steps(steps);
  int64_t index = 0;
  printf("%5s  %-*s  %-*s  ", "step", width.name, "node", width.operators, "operators");
  printf(planned ? "%-20s  tactic\n" : "%s\n", planned ? "output" : "format");
  JSON_EACH(step, steps) {
    print_step_start(index++, step, width);
    printf("  ");
    short_text how = method_text(step);
    if (!planned) {
      printf("%s%s%s\n", json_get(step, "format")->text, *how.text ? ", " : "", how.text);
      continue;
    }
    tn_shape shape = json_shape(json_get(planned, "shape"));
    const char *tactic = json_get(planned, "tactic")->text;
    printf("%-20s  %s\n", shape_text(&shape).text,
           tactic      ? tactic
           : *how.text ? how.text
                       : "chosen in each run");
    planned = planned->next;
  }
}

static void print_plans(const json *engine) {
  const json *plans = json_get(engine, "plans"), *steps = json_get(engine, "steps");
  if (!plans->first) {
    printf("\nIt is tuned for no shape, so its tactics are chosen as each shape arrives.\n");
    print_steps(steps, NULL);
  }
  JSON_EACH(plan, plans) {
    printf("\nFor");
    JSON_EACH(sizes, json_get(plan, "input_shapes")) {
      tn_shape shape = json_shape(sizes);
      printf(" %s", shape_text(&shape).text);
    }
    printf(", a context needs %s for activations and workspace.\n",
           bytes_text((double)json_get(plan, "arena_bytes")->number).text);
    print_steps(steps, json_get(plan, "steps")->first);
  }
}

void command_inspect(arguments *args) {
  tn_engine *engine = open_engine(args);
  tn_buffer *text;
  check(tn_engine_describe(engine, &text));
  if (args->json) puts(tn_buffer_data(text));
  report description = report_of(text);
  if (!args->json) {
    print_summary(description.root);
    print_plans(description.root);
  }
  report_clear(&description);
  tn_engine_destroy(engine);
}
