// The logger that programs take from TensorRT's samples: sample::gLogger, and a stream for each
// severity. It needs no source file.
#pragma once

#include <ctime>
#include <iostream>
#include <sstream>

#include "NvInferRuntimeCommon.h"

namespace sample {

using Severity = nvinfer1::ILogger::Severity;

class Logger : public nvinfer1::ILogger {
 public:
  // The name and command line of a program that reports its own verdict.
  struct Test {
    std::string title;
  };

  explicit Logger(Severity severity = Severity::kWARNING) noexcept : least_(severity) {}

  nvinfer1::ILogger &getTRTLogger() noexcept { return *this; }
  void setReportableSeverity(Severity severity) noexcept { least_ = severity; }
  Severity getReportableSeverity() const noexcept { return least_; }

  void log(Severity severity, const char *msg) noexcept override { print(severity, "[TRT] ", msg); }

  // Warnings and errors go to standard error.
  void print(Severity severity, const char *source, const char *text) const noexcept {
    if (severity > least_ || severity < Severity::kINTERNAL_ERROR) return;
    const char letter = severity > Severity::kINFO ? 'V' : "FEWI"[static_cast<int>(severity)];
    const std::time_t now = std::time(nullptr);
    std::tm local = {};
#ifdef _WIN32
    localtime_s(&local, &now);
#else
    localtime_r(&now, &local);
#endif
    char stamp[32] = "";
    std::strftime(stamp, sizeof stamp, "%m/%d/%Y-%H:%M:%S", &local);
    std::FILE *to = severity <= Severity::kWARNING ? stderr : stdout;
    std::fprintf(to, "[%s] [%c] %s%s\n", stamp, letter, source, text);
    std::fflush(to);
  }

  static Test defineTest(const std::string &name, int argc, const char *const *argv) {
    Test test = {name + " #"};
    for (int i = 0; i < argc; i++) test.title.append(" ").append(argv[i]);
    return test;
  }
  static void reportTestStart(const Test &test) { report(test, "RUNNING", 0); }
  // These give the program's exit status.
  static int reportPass(const Test &test) { return report(test, "PASSED", 0); }
  static int reportFail(const Test &test) { return report(test, "FAILED", 1); }
  static int reportWaive(const Test &test) { return report(test, "WAIVED", 0); }

 private:
  static int report(const Test &test, const char *verdict, int status) {
    std::cout << "&&&& " << verdict << ' ' << test.title << '\n' << std::flush;
    return status;
  }

  std::atomic<Severity> least_;
};

}  // namespace sample

namespace tenon_compat {

// One for the whole program. Like the streams, it is never destroyed, so destructors may use it.
inline sample::Logger &sharedLogger() {
  static sample::Logger *const logger = new sample::Logger(Severity::kINFO);
  return *logger;
}

// Logs each line that is written to it.
template <Severity kSeverity>
class LineBuffer : public std::streambuf {
 public:
  static std::ostream &sharedStream() {
    static std::ostream *const stream = new std::ostream(new LineBuffer);
    return *stream;
  }

 protected:
  int_type overflow(int_type c) override {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (c == '\n') {
      sharedLogger().print(kSeverity, "", line_.c_str());
      line_.clear();
    } else if (c != traits_type::eof()) {
      line_ += traits_type::to_char_type(c);
    }
    return traits_type::not_eof(c);
  }

 private:
  std::mutex mutex_;
  std::string line_;
};

}  // namespace tenon_compat

namespace sample {

// Each file's references are to the same objects, as C++11 has no inline variables.
static Logger &gLogger = tenon_compat::sharedLogger();
static std::ostream &gLogFatal =
    tenon_compat::LineBuffer<Severity::kINTERNAL_ERROR>::sharedStream();
static std::ostream &gLogError = tenon_compat::LineBuffer<Severity::kERROR>::sharedStream();
static std::ostream &gLogWarning = tenon_compat::LineBuffer<Severity::kWARNING>::sharedStream();
static std::ostream &gLogInfo = tenon_compat::LineBuffer<Severity::kINFO>::sharedStream();
static std::ostream &gLogVerbose = tenon_compat::LineBuffer<Severity::kVERBOSE>::sharedStream();

inline void setReportableSeverity(Severity severity) noexcept {
  tenon_compat::sharedLogger().setReportableSeverity(severity);
}

}  // namespace sample
