#include "labels.h"
#include "pictures/feeder.h"

// Settings that cannot apply are refused now, and not by a later run.
static void check_settings(const arguments *args, const tn_engine *engine) {
  bool is_for_pictures = false;
  for (int i = 0; i < SETTINGS; i++) is_for_pictures |= i != LABELS && args->settings[i];
  if (args->settings[LABELS]) find_scores(engine, args->settings[LABELS], true);
  if (!is_for_pictures) return;
  report description = describe_engine(engine);
  recipe r = read_recipe(args, description.root);
  reason why = {"the model has no input"};
  size_t i = tn_engine_input_count(engine);
  while (i && !find_axes(&r, tn_engine_input(engine, i - 1), &(picture_axes){0}, &why)) i--;
  if (!i) fail(EXIT_REFUSED, "%s", why.text);
  report_clear(&description);
}

void command_build(arguments *args) {
  protect_sources(args, args->target_path);
  tn_engine *engine = build_engine(args);
  check_settings(args, engine);
  check(tn_engine_save(engine, args->target_path));
  tn_engine_destroy(engine);
}
