#include "cli.h"

void command_build(arguments *args) {
  protect_sources(args, args->target_path);
  tn_engine *engine = build_engine(args);
  check(tn_engine_save(engine, args->target_path));
  tn_engine_destroy(engine);
}
