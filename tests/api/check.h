// A small test runner. It has no dependency, so the same tests run on any machine with a GPU.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenon/tenon.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

// What a test can run on. Kernels do nothing on the stand-in driver.
enum { ON_CPU = 1, ON_GPU = 2, ON_STAND_IN = 4 };

void test_register(const char *name, void (*run)(void), unsigned homes);

#define TEST_ON(homes, name)                                       \
  static void name(void);                                          \
  __attribute__((constructor)) static void register_##name(void) { \
    test_register(#name, name, homes);                             \
  }                                                                \
  static void name(void)
#define TEST(name) TEST_ON(ON_CPU | ON_GPU, name)
#define ANYWHERE_TEST(name) TEST_ON(ON_CPU | ON_GPU | ON_STAND_IN, name)
#define GPU_TEST(name) TEST_ON(ON_GPU, name)
#define DRIVER_TEST(name) TEST_ON(ON_GPU | ON_STAND_IN, name)
#define STAND_IN_TEST(name) TEST_ON(ON_STAND_IN, name)

// A failed check ends the process.
_Noreturn void test_fail(const char *file, int line, const char *what, const char *detail);
void test_ok(const char *file, int line, tn_status status);
void test_refused(const char *file, int line, tn_status status, tn_code code,
                  const char *const *facts);

#define EXPECT(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, #condition, ""))
#define OK(call) test_ok(__FILE__, __LINE__, call)
// The message must hold each of the texts, and have been logged as an error exactly once.
#define REFUSED_AS(code, call, ...) \
  test_refused(__FILE__, __LINE__, call, code, (const char *const[]){__VA_ARGS__, NULL})
#define REFUSED(call, ...) REFUSED_AS(TN_INVALID_ARGUMENT, call, __VA_ARGS__)

// Exactly one warning, with these texts, has been logged since the last check or the test's start.
#define WARNED(...) test_warned(__FILE__, __LINE__, (const char *const[]){__VA_ARGS__, NULL})
void test_warned(const char *file, int line, const char *const *facts);
// The errors and warnings that this thread has logged, and that no check has claimed.
int unclaimed_messages(void);

#define SHAPE(...) (&(tn_shape){(int)COUNT(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define BINDING(...) TN_WITH(tn_binding, __VA_ARGS__)

// ---- Fixtures. test_api.py writes the models. ----

extern const char *test_device_name;
extern tn_device *test_device;
extern unsigned test_home;  // ON_CPU, ON_GPU or ON_STAND_IN.
// What follows a test's name on the command line, and then NULL.
extern char **test_arguments;

// Sets a pointer to a function of the driver, so that a test can play another library.
#define FIND_IN_DRIVER(pointer, name) (*(void **)&(pointer) = driver_symbol(name))
void *driver_symbol(const char *name);

// In the folder of the models. Valid until the next call.
const char *test_path(const char *file);
// Built once, and destroyed by the runner.
tn_engine *test_engine(const char *model);
tn_context *test_context(const char *model);

// Holds first, first + 1, and so on.
tn_buffer *ramp(tn_place place, size_t count, float first);
// The model "affine" gives y = 2x + 1 for x of shape [rows,4]. Checks y for a ramp from `first`;
// on the stand-in, only that it can be read.
void expect_affine(tn_buffer *y, size_t rows, float first);
// Binds new buffers to a context on "affine", runs it, and checks the result.
void expect_usable(tn_context *context);
// In runs.c: the same by way of a caller's CUDA graph. Destroys the context.
void expect_to_be_captured(tn_context *context);
