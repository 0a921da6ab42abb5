#include "trtexec.h"

static void protect_inputs(const settings *s) {
  const char *targets[] = {s->save_path, s->times_path, s->profile_path, s->output_path,
                           s->layers_path};
  for (size_t i = 0; i < COUNT(targets); i++) {
    if (!targets[i]) continue;
    if (s->model.file) protect_sources(&s->model, targets[i]);
    if (s->load_path) refuse_to_overwrite(targets[i], s->load_path);
    for (size_t j = 0; j < s->input_files.count; j++)
      refuse_to_overwrite(targets[i], s->input_files.items[j].value);
  }
}

static void infer(const settings *s, tn_engine *engine, const json *description) {
  feed f = make_feed(s, engine, description);
  say("Starting inference");
  trace t = measure_runs(s, engine, &f);
  report_times(s, &t, f.queries);
  report_outputs(s, engine, t.context);
  report_profile(s, t.context);
  clear_trace(&t);
  clear_feed(&f);
}

static void run(settings *s) {
  tn_engine *engine = get_engine(s);
  report description = describe_engine(engine);
  say("Selected Device: %s", json_get(description.root, "device_model")->text);
  report_layers(s, description.root);
  if (!s->skips_inference) infer(s, engine, description.root);
  report_clear(&description);
  tn_engine_destroy(engine);
}

void command_trtexec(char **words) {
  settings s;
  log_start(words);
  parse_flags(words, &s);
  console_start(s.verbose ? TN_LOG_VERBOSE : TN_LOG_INFO);
  say("Tenon version: %s", tn_version());
  protect_inputs(&s);
  tn_plugin **plugins = load_plugins(&s.model);
  run(&s);
  unload_plugins(&s.model, plugins);
  clear_settings(&s);
  log_finish();
}
