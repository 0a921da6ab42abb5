#include "plan/stopwatch.h"

#include <stdlib.h>

static int by_value(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

double tn_median(double *times, size_t count) {
  qsort(times, count, sizeof *times, by_value);
  return times[(count - 1) / 2];
}

static tn_status time_runs(const tn_backend *backend, void *graph, int runs, void **events,
                           double *out_seconds) {
  const tn_device_ops *device = backend->device;
  double times[TN_MOST_TIMED_RUNS];
  for (int i = 0; i <= runs; i++) TN_TRY(device->event_create(true, &events[i]));
  for (int i = 0; i <= runs; i++) {
    TN_TRY(device->graph_launch(graph, backend->stream));
    TN_TRY(device->event_record(events[i], backend->stream));
  }
  TN_TRY(device->stream_wait(backend->stream));
  for (int i = 0; i < runs; i++) TN_TRY(device->event_seconds(events[i], events[i + 1], &times[i]));
  *out_seconds = tn_median(times, (size_t)runs);
  return NULL;
}

tn_status tn_time_graph(const tn_backend *backend, void *graph, int runs, double *out_seconds) {
  void *events[TN_MOST_TIMED_RUNS + 1] = {0};
  assert(runs >= 1 && runs <= TN_MOST_TIMED_RUNS);
  tn_status status = time_runs(backend, graph, runs, events, out_seconds);
  for (int i = 0; i <= runs && events[i]; i++) backend->device->event_destroy(events[i]);
  return status;
}
