#include "plan/stopwatch.h"

static tn_status time_runs(const tn_backend *backend, void *graph, int runs, void **events,
                           double *out_seconds) {
  const tn_device_ops *device = backend->device;
  double sorted[TN_MOST_TIMED_RUNS];
  for (int i = 0; i <= runs; i++) TN_TRY(device->event_create(true, &events[i]));
  for (int i = 0; i <= runs; i++) {
    TN_TRY(device->graph_launch(graph, backend->stream));
    TN_TRY(device->event_record(events[i], backend->stream));
  }
  TN_TRY(device->stream_wait(backend->stream));
  for (int i = 0; i < runs; i++) {
    double seconds;
    TN_TRY(device->event_seconds(events[i], events[i + 1], &seconds));
    int at = i;
    for (; at && sorted[at - 1] > seconds; at--) sorted[at] = sorted[at - 1];
    sorted[at] = seconds;
    *out_seconds = sorted[i / 2];
  }
  return NULL;
}

tn_status tn_time_graph(const tn_backend *backend, void *graph, int runs, double *out_seconds) {
  void *events[TN_MOST_TIMED_RUNS + 1] = {0};
  assert(runs >= 1 && runs <= TN_MOST_TIMED_RUNS);
  tn_status status = time_runs(backend, graph, runs, events, out_seconds);
  for (int i = 0; i <= runs && events[i]; i++) backend->device->event_destroy(events[i]);
  return status;
}
