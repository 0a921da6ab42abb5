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

void tn_fill_randomly(char *data, size_t bytes, tn_type type, uint64_t seed, bool is_index) {
  enum { PERIOD = 65521 };  // A prime, so that rows do not repeat.
  size_t size = tn_type_size(type), fresh = (size_t)tn_min((int64_t)bytes, PERIOD * (int64_t)size);
  for (size_t i = 0; i < fresh / size; i++) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    double uniform = (double)(seed >> 40) / (1 << 24);
    double integer = is_index ? -(double)(seed >> 63) : 1 + 100 * uniform;
    tn_put_real(type, data, (int64_t)i, tn_is_real(type) ? 2 * uniform - 1 : integer);
  }
  for (size_t done = fresh; done < bytes; done += fresh)
    memcpy(data + done, data, (size_t)tn_min((int64_t)fresh, (int64_t)(bytes - done)));
}
