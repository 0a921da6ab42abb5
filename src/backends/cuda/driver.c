#include "backends/cuda/driver.h"

#include "base/library.h"
#include "base/system.h"
#include "base/thread.h"

enum { OLDEST_DRIVER = 12000 };

#ifdef _WIN32
static const char DRIVER[] = "nvcuda.dll";
#else
static const char DRIVER[] = "libcuda.so.1";
#endif

tn_cuda_api tn_cu;

#define REQUIRED(field, symbol, parameters) {#symbol, offsetof(tn_cuda_api, field), false},
#define OPTIONAL(field, symbol, parameters) {#symbol, offsetof(tn_cuda_api, field), true},
static const tn_symbol symbols[] = {TN_CUDA_SYMBOLS(REQUIRED, OPTIONAL)};

// A child inherits handles that mean nothing there, and perhaps locks of the driver that no thread
// will release. Replacing the table keeps every path away from them, teardown included.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define REFUSAL(field, symbol, parameters) \
  static tn_cu_result refuse_##field parameters { return TN_CUDA_ERROR_NOT_INITIALIZED; }
TN_CUDA_SYMBOLS(REFUSAL, REFUSAL)  // NOLINT(misc-unused-parameters)
#pragma GCC diagnostic pop

#define REFUSAL_NAME(field, symbol, parameters) refuse_##field,
static void cut_off_driver(void) {
  tn_cu = (tn_cuda_api){TN_CUDA_SYMBOLS(REFUSAL_NAME, REFUSAL_NAME) tn_cu.version};
}

// The call into Tenon that this thread is in.
static _Thread_local struct {
  int depth;
  bool has_launched;
} call;

tn_status tn_driver_enter(void *context) {
  TN_TRY(tn_cu_check(tn_cu.context_push(context), "make its context current"));
  call.depth++;
  return NULL;
}

void tn_driver_leave(void) {
  void *popped;
  tn_cu.context_pop(&popped);
  if (!--call.depth) call.has_launched = false;
}

bool tn_cu_is_fatal(tn_cu_result result) {
  switch (result) {
    case TN_CUDA_ERROR_ECC_UNCORRECTABLE:
    case TN_CUDA_ERROR_ILLEGAL_ADDRESS:
    case TN_CUDA_ERROR_LAUNCH_TIMEOUT:
    case TN_CUDA_ERROR_ASSERT:
    case TN_CUDA_ERROR_HARDWARE_STACK_ERROR:
    case TN_CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case TN_CUDA_ERROR_MISALIGNED_ADDRESS:
    case TN_CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case TN_CUDA_ERROR_INVALID_PC:
    case TN_CUDA_ERROR_LAUNCH_FAILED: return true;
    default: return false;
  }
}

static tn_phrase error_phrase(tn_cu_result result) {
  const char *name = NULL, *text = NULL;
  tn_phrase phrase = {""};
  if (tn_cu.get_error_name(result, &name) || tn_cu.get_error_string(result, &text))
    tn_phrase_add(&phrase, "CUDA error %d", result);
  else
    tn_phrase_add(&phrase, "%s (%s)", text, name);
  return phrase;
}

tn_status tn_cu_check(tn_cu_result result, const char *action) {
  if (!result) return NULL;
  // The driver gives this too, if it was another library that started it before the fork.
  if (result == TN_CUDA_ERROR_NOT_INITIALIZED)
    return tn_error(TN_UNAVAILABLE,
                    "CUDA cannot start in this process (CUDA_ERROR_NOT_INITIALIZED), as happens in "
                    "a child that was forked after its parent used CUDA; start workers with "
                    "'spawn', or fork before the first use of the GPU");
  if (tn_cu_is_fatal(result))
    return tn_error(
        TN_DEVICE_ERROR,
        "the CUDA context is dead: %s. The fault %s, and may be that of any library in "
        "this process; compute-sanitizer finds the kernel. CUDA cannot recover from "
        "it, so restart the process",
        error_phrase(result).text,
        call.has_launched ? "is in this call's work or predates it" : "predates this call");
  return tn_error(result == TN_CUDA_ERROR_OUT_OF_MEMORY ? TN_OUT_OF_MEMORY : TN_DEVICE_ERROR,
                  "the GPU failed to %s: %s", action, error_phrase(result).text);
}

tn_status tn_cu_check_launch(tn_cu_result result, const char *action) {
  call.has_launched |= !result;
  return tn_cu_check(result, action);
}

static tn_status check_library(const char *path, const char *missing) {
  tn_cu_result result = tn_cu.driver_get_version ? tn_cu.driver_get_version(&tn_cu.version) : 0;
  int major = tn_cu.version / 1000, minor = tn_cu.version % 1000 / 10;
  if (result || !tn_cu.version)
    return tn_error(TN_UNAVAILABLE,
                    "%s is not an NVIDIA driver, but a stub or another library; take its folder "
                    "off " TN_LIBRARY_PATH ", or install a driver of version 525 or later",
                    path);
  if (tn_cu.version < OLDEST_DRIVER)
    return tn_error(TN_UNAVAILABLE,
                    "the NVIDIA driver (%s) supports CUDA %d.%d, but Tenon needs 12.0; install "
                    "version 525 or later",
                    path, major, minor);
  if (missing)
    return tn_error(TN_UNAVAILABLE,
                    "the NVIDIA driver (%s) claims CUDA %d.%d, but lacks %s; reinstall version 525 "
                    "or later",
                    path, major, minor, missing);
  return NULL;
}

static tn_status start(const char *path) {
  tn_cu_result result = tn_cu.init(0);
  switch (result) {
    case TN_CUDA_ERROR_NO_DEVICE:
      return tn_error(TN_UNAVAILABLE,
                      "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    case TN_CUDA_ERROR_STUB_LIBRARY:
    case TN_CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case TN_CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return tn_error(
          TN_UNAVAILABLE,
          "%s does not match the NVIDIA driver in the kernel: %s; reboot if the driver "
          "was just updated, or take CUDA's 'compat' and 'stubs' folders off " TN_LIBRARY_PATH,
          path, error_phrase(result).text);
    default: return tn_status_recode(tn_cu_check(result, "start"), TN_DEVICE_ERROR, TN_UNAVAILABLE);
  }
}

static tn_status load(void) {
  void *library;
  tn_status status = tn_library_open(DRIVER, &library);
  if (status) {
    tn_status refusal =
        tn_error(TN_UNAVAILABLE,
                 "no NVIDIA driver was found (%s); install version 525 or later, or "
                 "start the container with --gpus all",
                 tn_status_message(status));
    tn_status_destroy(status);
    return refusal;
  }
  tn_phrase path = tn_library_path(library);
  TN_TRY(check_library(path.text, tn_library_resolve(library, symbols, TN_COUNT(symbols), &tn_cu)));
  TN_TRY(start(path.text));
  return tn_system_watch_forks(cut_off_driver);
}

tn_status tn_driver_open(void) {
  static tn_mutex mutex = TN_MUTEX_INIT;
  static bool is_open;
  tn_mutex_lock(&mutex);
  tn_status status = is_open ? NULL : load();
  is_open = !status;
  tn_mutex_unlock(&mutex);
  return status;
}
