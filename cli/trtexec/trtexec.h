// `tenon trtexec`: builds and times an engine with trtexec's flags, and prints what scripts expect
// of it.
#pragma once

#include "../array.h"
#include "../files.h"
#include "../random.h"
#include "../steps.h"

// An item of a list such as a:1x3,'b:0':2.
typedef struct {
  char *name, *value;
} entry;

typedef struct {
  entry *items;
  size_t count;
} entry_list;

typedef struct {
  arguments model;  // What `tenon build` would be given. Its shapes are --optShapes.
  const char *load_path, *save_path;
  const char *times_path, *profile_path, *output_path, *layers_path;
  char device[24], max_batch_text[16];
  shape_list run_shapes;
  entry_list input_files, input_formats, output_formats;
  bool fp16, int8, unused_precision, no_tf32;
  bool verbose, skips_inference, no_transfers, dumps_profile, dumps_output, dumps_layers;
  bool is_caffe;
  int batch, max_batch;  // Implicit, as only a Caffe network's is. 0 if not given.
  double warm_up_ms, seconds;
  int iterations, streams, runs_per_average;
  double percentiles[16];
  size_t percentile_count;
} settings;

// ---- flags.c ----

// Prints the help and exits if the words ask for it. They are cut up in place.
void parse_flags(char **words, settings *s);
void clear_settings(settings *s);

// ---- values.c: each fails with the flag's name ----

double parse_real(const char *flag, const char *text);
int parse_count(const char *flag, const char *text, int least);
// MiB, unless a letter says otherwise.
size_t parse_mebibytes(const char *flag, const char *text);
// Adds the items of `text`. A name that holds a comma is in single quotes.
void parse_entries(const char *flag, char *text, entry_list *list);
void parse_shapes(const char *flag, char *text, shape_list *list);

// ---- log.c ----

// Prints the first line. From then on a failure ends with the last.
void log_start(char **words);
void log_finish(void);
// Starts a line of results on standard output, which the caller ends.
void start_line(void);
// "1x3x224x224"
short_text dimensions_text(const tn_shape *shape);

// ---- engine.c ----

// In the metadata of an engine whose batch is implicit, for the stand-ins of Python and C++.
#define MAX_BATCH_KEY "tensorrt.max_batch_size"

// Loads it, or builds it and perhaps saves it.
tn_engine *get_engine(settings *s);

// ---- feed.c ----

// What every run is given: for each input, a shape and its bytes in pinned memory.
typedef struct {
  size_t count;
  tn_shape *shapes;
  tn_buffer **data;
  int queries;  // In a run: an implicit batch counts each sample.
} feed;

// Makes the dynamic axes 1, and warns of that.
void assume_ones(const char *name, tn_shape *shape);
feed make_feed(const settings *s, tn_engine *engine, const json *description);
void clear_feed(feed *f);

// ---- measure.c ----

enum { ENQUEUE, H2D, COMPUTE, D2H, PHASES };

// One run, in milliseconds since the warm-up began.
typedef struct {
  double start[PHASES], length[PHASES];
} sample;

typedef struct {
  sample *samples;
  size_t count, capacity, warm_up_count;
  double wall_ms;
  tn_context *context;  // Still bound, and holding a run's outputs.
} trace;

trace measure_runs(const settings *s, tn_engine *engine, const feed *f);
void clear_trace(trace *t);

// ---- summary.c ----

void report_times(const settings *s, const trace *t, int queries_in_run);

// ---- dumps.c ----

void report_layers(const settings *s, const json *description);
void report_outputs(const settings *s, const tn_engine *engine, tn_context *context);
void report_profile(const settings *s, tn_context *context);
