#include "pictures/series.h"

static void run_once(tn_context *context, const request_list *requests) {
  check(tn_context_run(context));
  for (const request *r = requests->items; r < requests->items + requests->count; r++) {
    array result = fetch_output(context, r->info);
    deliver(requests, r, r->path, NULL, &result);
    tn_buffer_destroy(result.buffer);
  }
}

// Without pictures, the arrays have their shapes and their values already.
static void note_idle_flags(arguments *args, bool has_shapes) {
  if (has_shapes) args->build_flag = "--shape";
  for (const option *o = options; o->flag; o++)
    if (o->groups == (FOR_RUN | FOR_BUILD) && o->sets != LABELS && args->settings[o->sets])
      fail(EXIT_USAGE, "%s applies only to pictures, and none was given", o->flag);
}

void command_run(arguments *args) {
  bool has_shapes = args->shapes.count;
  given_inputs given = read_inputs(args);
  if (!given.pictures.count) note_idle_flags(args, has_shapes);
  word_list pictures = list_pictures(&given.pictures);
  tn_engine *engine = open_engine(args);
  report description = describe_engine(engine);
  recipe r = read_recipe(args, description.root);
  request_list requests = list_requests(args, engine, &r);
  tn_context *context;
  check(tn_context_create(engine, &context));
  bool *is_bound = bind_inputs(engine, context, &given);
  if (pictures.count) {
    const tn_tensor_info *input = find_picture_input(engine, given.pictures_name, is_bound);
    feeder f = feeder_start(args, engine, description.root, &r, input);
    if (!run_series(context, &f, &pictures, &requests)) args->exit_status = EXIT_REFUSED;
  } else {
    run_once(context, &requests);
  }

  tn_context_destroy(context);
  tn_engine_destroy(engine);
  free(is_bound);
  free(requests.items);
  report_clear(&description);
  clear_pictures(&pictures);
  clear_inputs(&given);
}
