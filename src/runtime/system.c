// The machine as JSON. docs/reports.md lists the members.
#include "base/system.h"

#include "backends/cpu/cpu.h"
#include "backends/cuda/cuda.h"
#include "runtime/describe.h"

tn_status tn_system_describe(tn_buffer **out_json) {
  TN_REQUIRE_OUT(out_json);
  tn_text json = {0};
  tn_json_open(&json, NULL, '{');
  tn_json_string(&json, "version", TN_VERSION);
  tn_json_open(&json, "cpu", '{');
  tn_json_string(&json, "vectors", tn_cpu_vectors());
  tn_json_int(&json, "threads", tn_system_cpus());
  tn_json_int(&json, "memory_bytes", (int64_t)(tn_system_memory() & INT64_MAX));
  tn_json_close(&json, '}');
  tn_cuda_describe(&json);
  return tn_api_result(tn_describe_finish(&json, NULL, out_json));
}
