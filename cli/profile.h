// Shows the library's profile of a run: as a table, and as a trace that Perfetto opens.
#pragma once

#include "files.h"
#include "steps.h"

void print_profile(const json *steps);

// In Chrome's JSON format. Each profile is a process of its own.
typedef struct {
  draft draft;
  int profiles;
} trace_file;

trace_file trace_start(const char *path);
// Lays a run's steps end to end, between the copies that come before and after them.
void trace_add(trace_file *trace, const char *title, double input_copy_ms, const json *steps,
               double output_copy_ms);
void trace_finish(trace_file *trace);
