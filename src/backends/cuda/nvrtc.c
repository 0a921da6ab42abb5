#include "backends/cuda/nvrtc.h"

#include "base/file.h"
#include "base/library.h"
#include "base/system.h"
#include "base/thread.h"

#define SYMBOL(field, symbol, parameters) {#symbol, offsetof(tn_nvrtc, field), false},
static const tn_symbol symbols[] = {TN_NVRTC_SYMBOLS(SYMBOL)};

#ifdef _WIN32
// The CUDA toolkit puts its folder on PATH.
static const char *const usual_paths[] = {"nvrtc64_130_0.dll", "nvrtc64_120_0.dll"};
#define BUILTINS "nvrtc-builtins64_%d%d.dll"
#else
// In a Python package, the library's own search path finds those that pip has installed.
static const char *const usual_paths[] = {"libnvrtc.so.13", "/usr/local/cuda/lib64/libnvrtc.so.13",
                                          "libnvrtc.so.12", "/usr/local/cuda/lib64/libnvrtc.so.12"};
#define BUILTINS "libnvrtc-builtins.so.%d.%d"
#endif

// NVRTC opens this by its bare name when it first compiles, and not every release then looks in its
// own folder. If it is not found here either, compiling says so.
static void open_builtins(const tn_nvrtc *nvrtc, const char *path) {
  tn_text name = {0};
  tn_text_add(&name, "%.*s" BUILTINS, tn_path_folder_length(path), path, nvrtc->major,
              nvrtc->minor);
  void *library;
  if (!name.failed) tn_status_destroy(tn_library_open(name.data, &library));
  tn_text_clear(&name);
}

static tn_status load(const char *path, tn_nvrtc *nvrtc) {
  void *library;
  if (nvrtc->arch_count) return NULL;
  TN_TRY(tn_library_open(path, &library));
  const char *missing = tn_library_resolve(library, symbols, TN_COUNT(symbols), nvrtc);
  if (missing) return tn_error(TN_UNAVAILABLE, "%s lacks %s", path, missing);
  int count = 0;
  if (nvrtc->version(&nvrtc->major, &nvrtc->minor) || nvrtc->major < 12 ||
      nvrtc->get_arch_count(&count) || count < 1 || count > (int)TN_COUNT(nvrtc->archs) ||
      nvrtc->get_archs(nvrtc->archs))
    return tn_error(TN_UNAVAILABLE, "%s is version %d.%d, which is too old", path, nvrtc->major,
                    nvrtc->minor);
  nvrtc->arch_count = count;
  tn_phrase_add(&nvrtc->path, "%s", path);
  open_builtins(nvrtc, path);
  return NULL;
}

static tn_status check_fit(const tn_nvrtc *nvrtc, int arch, int driver_version) {
  if (driver_version && nvrtc->major > driver_version / 1000)
    return tn_error(TN_UNAVAILABLE, "%s needs a driver for CUDA %d", nvrtc->path.text,
                    nvrtc->major);
  if (arch && arch < nvrtc->archs[0])
    return tn_error(TN_UNAVAILABLE, "%s cannot compile for sm_%d", nvrtc->path.text, arch);
  return NULL;
}

// A slot for each usual path, and a last one for the variable's.
static tn_status find(tn_nvrtc *slots, int arch, int driver_version, const tn_nvrtc **out_nvrtc) {
  const char *chosen = tn_system_variable("TENON_NVRTC");
  bool is_chosen = chosen && *chosen;
  size_t usual = TN_COUNT(usual_paths);
  tn_text problems = {0};
  tn_text_add(&problems, "no usable NVRTC was found (");
  for (size_t first = is_chosen ? usual : 0, i = first; i < usual + is_chosen; i++) {
    tn_status problem = load(is_chosen ? chosen : usual_paths[i], &slots[i]);
    if (!problem) problem = check_fit(&slots[i], arch, driver_version);
    if (!problem) {
      tn_text_clear(&problems);
      *out_nvrtc = &slots[i];
      return NULL;
    }
    tn_text_add(&problems, "%s%s", i > first ? "; " : "", tn_status_message(problem));
    tn_status_destroy(problem);
  }
  bool needs_12 = (driver_version && driver_version < 13000) || (arch && arch < 75);
  int wanted = needs_12 ? 12 : 13;
  tn_text_add(&problems,
              "); install the CUDA %d toolkit or its NVRTC package (with pip, 'tenon-rt[cuda%d]'), "
              "or set TENON_NVRTC to the library's path",
              wanted, wanted);
  return tn_text_to_error(&problems, TN_UNAVAILABLE);
}

tn_status tn_nvrtc_find(int arch, int driver_version, const tn_nvrtc **out_nvrtc) {
  static tn_mutex mutex = TN_MUTEX_INIT;
  static tn_nvrtc slots[TN_COUNT(usual_paths) + 1];
  *out_nvrtc = NULL;
  tn_mutex_lock(&mutex);
  tn_status status = find(slots, arch, driver_version, out_nvrtc);
  tn_mutex_unlock(&mutex);
  return status;
}

static tn_status take(int (*get_size)(void *, size_t *), int (*get)(void *, char *), void *program,
                      tn_blob **out_blob) {
  size_t size = 0;
  get_size(program, &size);
  TN_TRY(tn_blob_create(size, out_blob));
  get(program, (char *)(*out_blob)->data);
  return NULL;
}

static tn_status refuse(const tn_nvrtc *nvrtc, void *program, int result) {
  enum { BUILTINS_MISSING = 7 };
  tn_blob *log;
  TN_TRY(take(nvrtc->get_log_size, nvrtc->get_log, program, &log));
  tn_status failure = tn_error(result == BUILTINS_MISSING ? TN_UNAVAILABLE : TN_INTERNAL,
                               "NVRTC %d.%d could not compile a kernel: %s", nvrtc->major,
                               nvrtc->minor, (char *)log->data);
  tn_blob_release(log);
  return failure;
}

tn_status tn_nvrtc_compile(const tn_nvrtc *nvrtc, const char *source, int arch, bool as_ptx,
                           tn_blob **out_code) {
  *out_code = NULL;
  int known = nvrtc->archs[0];
  for (int i = 0; i < nvrtc->arch_count && nvrtc->archs[i] <= arch; i++) known = nvrtc->archs[i];
  as_ptx |= known != arch;
  // wgmma is only in sm_90a, which every sm_90 GPU runs.
  tn_phrase target = {""};
  tn_phrase_add(&target, "-arch=%s_%d%s", as_ptx ? "compute" : "sm", known, arch == 90 ? "a" : "");
  const char *options[] = {target.text, "-std=c++17"};
  void *program;
  if (nvrtc->create_program(&program, source, "step.cu", tn_embedded_count, tn_embedded_texts,
                            tn_embedded_names))
    return tn_error(TN_OUT_OF_MEMORY, "NVRTC could not take a kernel's source");
  int result = nvrtc->compile_program(program, TN_COUNT(options), options);
  tn_status status = result   ? refuse(nvrtc, program, result)
                     : as_ptx ? take(nvrtc->get_ptx_size, nvrtc->get_ptx, program, out_code)
                              : take(nvrtc->get_cubin_size, nvrtc->get_cubin, program, out_code);
  nvrtc->destroy_program(&program);
  return status;
}
