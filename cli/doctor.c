#include "json.h"

// False if the part has a problem, which is then printed instead.
static bool begin_line(const char *label, const json *part) {
  const char *problem = json_get(part, "problem")->text;
  printf("%-8s", label);
  if (problem) printf("%s\n", problem);
  return !problem;
}

static void print_report(const json *system) {
  const json *cpu = json_get(system, "cpu"), *driver = json_get(system, "driver"),
             *nvrtc = json_get(system, "nvrtc");
  printf("Tenon   %s\n", json_get(system, "version")->text);
  printf("CPU     %" PRId64 " threads, %s vectors, %s\n", json_get(cpu, "threads")->number,
         json_get(cpu, "vectors")->text,
         bytes_text((double)json_get(cpu, "memory_bytes")->number).text);
  bool has_gpu = begin_line("driver", driver);
  if (has_gpu) printf("for CUDA %s\n", json_get(driver, "version")->text);
  JSON_EACH(gpu, json_get(system, "gpus")) {
    if (!begin_line(json_get(gpu, "device")->text, gpu)) continue;
    printf("%s, %s, %" PRId64 " multiprocessors, %s\n", json_get(gpu, "model")->text,
           json_get(gpu, "target")->text, json_get(gpu, "multiprocessors")->number,
           bytes_text((double)json_get(gpu, "memory_bytes")->number).text);
  }
  bool has_nvrtc = begin_line("NVRTC", nvrtc);
  if (has_nvrtc)
    printf("%s, from %s\n", json_get(nvrtc, "version")->text, json_get(nvrtc, "library")->text);
  printf(
      "\n%s\n",
      !has_gpu ? "Engines build and run on the CPU."
      : has_nvrtc
          ? "Engines build and run on the GPU and on the CPU."
          : "Engines that already have this GPU's kernels run on it; building them needs NVRTC.");
}

void command_doctor(arguments *args) {
  tn_buffer *text;
  check(tn_system_describe(&text));
  if (args->json) puts(tn_buffer_data(text));
  report system = report_of(text);
  if (!args->json) print_report(system.root);
  report_clear(&system);
  // Naming a device asks for a verdict on it, in the exit status.
  tn_device *device = NULL;
  if (args->build.device) check(tn_device_open(args->build.device, &device));
  tn_device_destroy(device);
}
