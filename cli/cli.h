// The `tenon` command: a client of the public API alone. A refusal ends the process.
#pragma once

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenon/plugin.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
// To gcc on Windows, plain "printf" is Microsoft's, and not MinGW's standard one.
#ifdef __clang__
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#else
#define PRINTF(at) __attribute__((format(gnu_printf, at, (at) + 1)))
#endif

enum { EXIT_REFUSED = 1, EXIT_USAGE = 2 };

typedef struct {
  const char **items;
  size_t count;
} word_list;

typedef struct {
  tn_named_shape *items;
  size_t count;
} shape_list;

// How `run` treats pictures and classes. An engine keeps those that it was built with.
typedef enum { RESIZE, LAYOUT, CHANNELS, PIXEL_RANGE, MEAN, STD, LABELS, SETTINGS } setting;

typedef struct {
  const char *command, *file, *target_path, *trace_path;
  tn_build_options build;  // Its lists are set from those below when a model is built.
  const char *build_flag;  // One that was given and applies only to models.
  shape_list shapes, min_shapes, max_shapes;
  word_list chosen_outputs, kept_nodes, plugins, inputs, outputs;
  tn_metadata *metadata;
  char *settings[SETTINGS];  // NULL where none was given.
  bool json, ignore_kernels;
  int runs, top;
  int exit_status;  // For a command that has a verdict to give.
  tn_severity level;
} arguments;

// ---- console.c: all that goes to the terminal ----

_Noreturn void fail(int exit_status, const char *format, ...) PRINTF(2);
// Sets the one function that a failure calls before the process ends.
void on_failure(void (*call)(void));
// Reports an error that the command outlives.
void complain(const char *format, ...) PRINTF(1);
// A warning and a notice, unless the command is quiet.
void warn(const char *format, ...) PRINTF(1);
void say(const char *format, ...) PRINTF(1);
// Fails unless the status is success.
void check(tn_status status);
_Noreturn void run_out_of_memory(void);

// Why something was refused, where that need not end the process.
typedef struct {
  char text[600];
} reason;

#define REFUSE(why, ...) (snprintf((why)->text, sizeof(why)->text, __VA_ARGS__), false)

void console_start(tn_severity level);
// Gives messages to `print` in place of standard error, until it is NULL again. An error is the
// last.
void console_redirect(void (*print)(tn_severity severity, const char *message));
// Draws a bar on a terminal.
bool console_progress(void *user, const char *phase, size_t done, size_t total);
// Before results are printed, which may go to the same terminal.
void console_erase_bar(void);
// Prints a model's or a user's text with its control characters made visible, padded to `width`.
void print_text(FILE *to, const char *text, int width);

// ---- memory.c ----

// Makes room for one more item, so that there are `count`, in a list that only this has allocated.
void *grow(void *items, size_t count, size_t size);
void *allocate(size_t count, size_t size);
// The result is the caller's to free.
char *format_text(const char *format, ...) PRINTF(1);
char *format_text_v(const char *format, va_list values);
// Lengthens a text that format_text has made.
void append_text(char **text, const char *format, ...) PRINTF(2);

typedef struct {
  char text[360];
} short_text;

short_text shape_text(const tn_shape *shape);
// "1.5 MiB"
short_text bytes_text(double bytes);

// ---- main.c, arguments.c and options.c ----

typedef struct {
  const char *name, *usage, *summary;
  unsigned takes;  // The groups of options.
  void (*run)(arguments *args);
  void (*run_words)(char **words);  // In place of `run`, for one that parses its own.
} command;

// Ends with an empty row.
extern const command commands[];

enum {
  FOR_ALL = 1,
  FOR_MODELS = 2,
  FOR_ENGINES = 4,
  FOR_BUILD = 8,
  FOR_RUN = 16,
  FOR_BENCH = 32,
  FOR_REPORTS = 64,
  FOR_CHECK = 128,
  FOR_EXPORT = 256
};

typedef struct option option;

struct option {  // NOLINT(clang-analyzer-optin.performance.Padding): its order suits the table.
  const char *flag, *value, *help;  // `value` is NULL for a switch.
  unsigned groups;
  // Values are cut up in place, so that the pieces live as long as the process.
  void (*apply)(arguments *args, const option *o, char *value);
  setting sets;  // If that is what it does.
};

// Ends with an empty row.
extern const option options[];
// By the first `length` letters of `word`. NULL if the command has no such option.
const option *find_option(const command *c, const char *word, size_t length);

void add_word(word_list *list, const char *word);
void add_named_shape(shape_list *list, tn_named_shape named);
void add_entry(arguments *args, const char *key, const char *value);
// Of "8x3x224x224". False if the text is not of that form.
bool parse_sizes(const char *text, tn_shape *out_shape);
// `words` follow the command's name. Prints the help and exits if they ask for it.
void parse_arguments(const command *c, char **words, arguments *args);
void clear_arguments(arguments *args);

// ---- open.c ----

bool is_engine_file(const char *path);
// Fails if `target` is the model, the engine or the weights that the command reads.
void protect_sources(const arguments *args, const char *target);
// Loads those of `args`, until unload_plugins.
tn_plugin **load_plugins(const arguments *args);
void unload_plugins(const arguments *args, tn_plugin **plugins);
// With the lists of `args`.
const tn_build_options *build_options(arguments *args);
tn_engine *build_engine(arguments *args);
// Loads an engine, or builds one from a model.
tn_engine *open_engine(arguments *args);

// ---- times.c ----

// In seconds, by a clock that never goes back.
double now(void);
void sort_reals(double *values, size_t count);
// Sorts them.
double median_of(double *values, size_t count);

// ---- The commands, a file each ----

void command_build(arguments *args);
void command_run(arguments *args);
void command_inspect(arguments *args);
void command_bench(arguments *args);
void command_check(arguments *args);
void command_export(arguments *args);
void command_doctor(arguments *args);
void command_completion(char **words);
void command_trtexec(char **words);
