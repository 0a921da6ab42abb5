#include "cli.h"

void command_export(arguments *args) {
  protect_sources(args, args->target_path);
  // The result is the same from any device, and the CPU has nothing to compile.
  args->build.device = "cpu";
  tn_engine *engine = open_engine(args);
  check(tn_engine_export(engine, args->target_path));
  tn_engine_destroy(engine);
}
