// The program's logger, and how refusals, exceptions and Tenon's own log reach it.
#pragma once

#include <atomic>
#include <cstdio>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>

#include "types.h"

namespace tenon_compat {
class Log;
}

namespace nvinfer1 {

class ILogger {
 public:
  enum class Severity : int32_t { kINTERNAL_ERROR, kERROR, kWARNING, kINFO, kVERBOSE };

  // Not noexcept, so that overrides compile with it and without.
  virtual void log(Severity severity, const AsciiChar *msg) = 0;

  ILogger() = default;
  // A copy is another logger, which no object refers to yet.
  ILogger(const ILogger & /*other*/) noexcept {}
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies nothing.
  ILogger &operator=(const ILogger & /*other*/) noexcept { return *this; }
  virtual ~ILogger() {
    if (link_) *link_ = nullptr;
  }

 private:
  friend class tenon_compat::Log;
  // Null inside once the logger has ended. TensorRT says nothing in a good run, so programs get
  // away with a logger that is local to the function which loads the engine.
  std::shared_ptr<std::atomic<ILogger *>> link_;
};

}  // namespace nvinfer1

namespace tenon_compat {

using Severity = nvinfer1::ILogger::Severity;

// Whether `work` ended without an exception.
template <typename Work>
bool completes(Work work) noexcept {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  try {
    work();
  } catch (...) {
    return false;
  }
#else
  work();
#endif
  return true;
}

class Log {
 public:
  using Words = std::initializer_list<const char *>;

  explicit Log(nvinfer1::ILogger &logger) noexcept {
    static std::mutex mutex;
    completes([&] {
      const std::lock_guard<std::mutex> lock(mutex);
      if (!logger.link_) logger.link_ = std::make_shared<std::atomic<nvinfer1::ILogger *>>(&logger);
      link_ = logger.link_;
    });
  }

  void say(Severity severity, Words words) const noexcept {
    std::string text;
    const bool isWhole = completes([&] {
      for (const char *word : words) text += word ? word : "(null)";
    });
    const char *message = isWhole ? text.c_str() : "out of memory";
    nvinfer1::ILogger *logger = link_ ? link_->load() : nullptr;
    if (logger)
      completes([&] { logger->log(severity, message); });
    else if (severity <= Severity::kWARNING)
      std::fprintf(stderr, "tenon: %s\n", message);
  }

  // Always false.
  bool refuse(Words words) const noexcept {
    say(Severity::kERROR, words);
    return false;
  }

  // Takes the status. A failure is logged, as that of a tensor if one is named.
  bool accepts(tn_status status, const char *tensor = nullptr) const noexcept {
    if (!status) return true;
    if (tensor)
      refuse({"tensor '", tensor, "': ", tn_status_message(status)});
    else
      refuse({tn_status_message(status)});
    tn_status_destroy(status);
    return false;
  }

  // Refuses an index that is not below `count`. `kind` is what it counts.
  bool isAmong(int32_t index, int32_t count, const char *kind) const noexcept {
    if (index >= 0 && index < count) return true;
    char numbers[64];
    std::snprintf(numbers, sizeof numbers, " %ld, as there are %ld", long{index}, long{count});
    return refuse({"there is no ", kind, numbers});
  }

  // The result of `work`, or false or null if it throws.
  template <typename Work>
  auto guard(Work work) const noexcept -> decltype(work()) {
    decltype(work()) result{};
    if (!completes([&] { result = work(); }))
      refuse({"out of memory, or one of the program's callbacks threw an exception"});
    return result;
  }

 private:
  std::shared_ptr<std::atomic<nvinfer1::ILogger *>> link_;
};

// While one lives, what Tenon logs on this thread goes to `log`. The library has one callback for
// the process, which is therefore set for as long as any thread listens.
class Listener {
 public:
  explicit Listener(const Log &log) : outer_(current()) {
    count(1);
    current() = &log;
  }
  ~Listener() {
    current() = outer_;
    count(-1);
  }
  Listener(const Listener &) = delete;
  Listener &operator=(const Listener &) = delete;

 private:
  static const Log *&current() {
    static thread_local const Log *log = nullptr;
    return log;
  }

  static void count(int change) {
    static std::mutex mutex;
    static int listeners = 0;
    const std::lock_guard<std::mutex> lock(mutex);
    listeners += change;
    tn_log_set(listeners ? forward : nullptr, nullptr, TN_LOG_VERBOSE);
  }

  // Errors are left out: each also comes back as a status. Both APIs number severities alike.
  static void forward(void * /*user*/, tn_severity severity, const char *message) {
    if (current() && severity != TN_LOG_ERROR)
      current()->say(static_cast<Severity>(severity), {message});
  }

  const Log *outer_;
};

}  // namespace tenon_compat
