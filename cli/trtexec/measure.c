// Times runs between events. Each context has two in flight, on a stream for each phase, so that
// one run's copies overlap the other's kernels.
#include "trtexec.h"

enum { DEPTH = 2 };

// A run in flight.
typedef struct {
  tn_buffer **inputs;  // On the device.
  tn_event *starts[PHASES], *ends[PHASES];
  sample times;
  bool is_timed;  // It is in flight, and not part of the warm-up.
} slot;

typedef struct {
  tn_context *context;
  tn_stream *streams[PHASES];
  tn_buffer **outputs;  // Pinned.
  slot slots[DEPTH];
} lane;

typedef struct {
  tn_engine *engine;
  const feed *feed;
  bool transfers;
  tn_event *origin;
  double origin_seconds;  // By the host's clock.
} bench;

static double elapsed_ms(const bench *b) { return 1e3 * (now() - b->origin_seconds); }

static void bind_slot(const bench *b, const lane *l, const slot *s) {
  for (size_t i = 0; i < b->feed->count; i++)
    check(tn_context_bind_input(
        l->context, tn_engine_input(b->engine, i)->name,
        TN_WITH(tn_binding, .buffer = s->inputs[i], .shape = &b->feed->shapes[i])));
}

static void copy_inputs(const bench *b, const slot *s, tn_stream *stream) {
  for (size_t i = 0; i < b->feed->count; i++)
    check(
        tn_buffer_copy(s->inputs[i], 0, b->feed->data[i], 0, tn_buffer_size(s->inputs[i]), stream));
}

// Tenon allocates the outputs, as their sizes may depend on the data.
static void copy_outputs(const bench *b, const lane *l) {
  for (size_t i = 0; i < tn_engine_output_count(b->engine); i++) {
    tn_buffer *result, **host = &l->outputs[i];
    check(tn_context_get_output(l->context, tn_engine_output(b->engine, i)->name, &result));
    size_t bytes = tn_buffer_size(result);
    if (!*host || tn_buffer_size(*host) < bytes) {
      tn_buffer_destroy(*host);
      check(tn_buffer_create(tn_engine_device(b->engine), TN_PLACE_PINNED, bytes, host));
    }
    check(tn_buffer_copy(*host, 0, result, 0, bytes, l->streams[D2H]));
    tn_buffer_destroy(result);
  }
}

static void open_slot(const bench *b, slot *s) {
  tn_device *device = tn_engine_device(b->engine);
  s->inputs = allocate(b->feed->count, sizeof(tn_buffer *));
  for (size_t i = 0; i < b->feed->count; i++)
    check(
        tn_buffer_create(device, TN_PLACE_DEVICE, tn_buffer_size(b->feed->data[i]), &s->inputs[i]));
  copy_inputs(b, s, NULL);
  for (int phase = H2D; phase < PHASES; phase++) {
    check(tn_event_create(device, &s->starts[phase]));
    check(tn_event_create(device, &s->ends[phase]));
  }
}

// Its first run makes the plan, which is no part of any time.
static void open_lane(const bench *b, lane *l) {
  check(tn_context_create(b->engine, &l->context));
  l->outputs = allocate(tn_engine_output_count(b->engine), sizeof(tn_buffer *));
  for (int phase = H2D; phase < PHASES; phase++)
    check(tn_stream_create(tn_engine_device(b->engine), &l->streams[phase]));
  for (int i = 0; i < DEPTH; i++) open_slot(b, &l->slots[i]);
  bind_slot(b, l, &l->slots[0]);
  check(tn_context_run(l->context));
}

// All but the context.
static void close_lane(const bench *b, lane *l) {
  for (slot *s = l->slots; s < l->slots + DEPTH; s++) {
    for (size_t i = 0; i < b->feed->count; i++) tn_buffer_destroy(s->inputs[i]);
    free((void *)s->inputs);
    for (int phase = H2D; phase < PHASES; phase++) {
      tn_event_destroy(s->starts[phase]);
      tn_event_destroy(s->ends[phase]);
    }
  }
  for (int phase = H2D; phase < PHASES; phase++) tn_stream_destroy(l->streams[phase]);
  for (size_t i = 0; i < tn_engine_output_count(b->engine); i++) tn_buffer_destroy(l->outputs[i]);
  free((void *)l->outputs);
}

static bool has_phase(const bench *b, int phase) { return b->transfers || phase == COMPUTE; }

static void launch(const bench *b, const lane *l, slot *s) {
  if (b->transfers) bind_slot(b, l, s);
  for (int phase = H2D; phase < PHASES; phase++) {
    if (!has_phase(b, phase)) continue;
    tn_stream *stream = l->streams[phase];
    if (b->transfers && phase > H2D) check(tn_stream_follow(stream, s->ends[phase - 1]));
    check(tn_event_record(s->starts[phase], stream));
    if (phase == H2D) {
      copy_inputs(b, s, stream);
    } else if (phase == COMPUTE) {
      s->times.start[ENQUEUE] = elapsed_ms(b);
      check(tn_context_enqueue(l->context, stream));
      s->times.length[ENQUEUE] = elapsed_ms(b) - s->times.start[ENQUEUE];
    } else {
      copy_outputs(b, l);
    }
    check(tn_event_record(s->ends[phase], stream));
  }
}

static double between(tn_event *start, tn_event *end) {
  double seconds;
  check(tn_event_get_seconds(start, end, &seconds));
  return 1e3 * seconds;
}

// Waits for the slot's run, if it has one. A phase that was left out has no length.
static void collect(const bench *b, slot *s, trace *t) {
  check(tn_event_wait(s->ends[b->transfers ? D2H : COMPUTE]));
  if (!s->is_timed) return;
  s->is_timed = false;
  for (int phase = H2D; phase < PHASES; phase++) {
    bool has_run = has_phase(b, phase);
    tn_event *start = has_run ? s->starts[phase] : (phase == H2D ? s->starts : s->ends)[COMPUTE];
    s->times.start[phase] = between(b->origin, start);
    s->times.length[phase] = has_run ? between(start, s->ends[phase]) : 0;
  }
  if (t->count == t->capacity) {
    t->capacity = 2 * t->capacity + 64;
    t->samples = realloc(t->samples, t->capacity * sizeof *t->samples);  // NOLINT: failure ends it.
    if (!t->samples) fail(EXIT_REFUSED, "out of memory");
  }
  t->samples[t->count++] = s->times;
}

static void run_rounds(const settings *s, const bench *b, lane *lanes, trace *t) {
  double began_ms = 0;
  size_t round = 0, timed = 0;
  for (; !timed || timed < (size_t)s->iterations || elapsed_ms(b) - began_ms < 1e3 * s->seconds;
       round++) {
    for (int i = 0; i < s->streams; i++) collect(b, &lanes[i].slots[round % DEPTH], t);
    if (!timed) began_ms = elapsed_ms(b);
    timed += began_ms >= s->warm_up_ms;
    for (int i = 0; i < s->streams; i++) {
      launch(b, &lanes[i], &lanes[i].slots[round % DEPTH]);
      lanes[i].slots[round % DEPTH].is_timed = timed > 0;
    }
  }
  for (size_t last = round; last < round + DEPTH; last++)
    for (int i = 0; i < s->streams; i++) collect(b, &lanes[i].slots[last % DEPTH], t);
  t->wall_ms = elapsed_ms(b) - began_ms;
  t->warm_up_count = (round - timed) * (size_t)s->streams;
}

trace measure_runs(const settings *s, tn_engine *engine, const feed *f) {
  bench b = {engine, f, !s->no_transfers};
  lane *lanes = allocate((size_t)s->streams, sizeof *lanes);
  for (int i = 0; i < s->streams; i++) open_lane(&b, &lanes[i]);
  trace t = {.context = lanes[0].context};
  // The verbose log has shown those runs, and would slow the rest.
  console_start(TN_LOG_INFO);
  check(tn_event_create(tn_engine_device(engine), &b.origin));
  check(tn_event_record(b.origin, lanes[0].streams[COMPUTE]));
  b.origin_seconds = now();
  run_rounds(s, &b, lanes, &t);
  for (int i = 0; i < s->streams; i++) {
    check(tn_context_wait(lanes[i].context));
    close_lane(&b, &lanes[i]);
    if (i) tn_context_destroy(lanes[i].context);
  }
  tn_event_destroy(b.origin);
  free(lanes);
  return t;
}

void clear_trace(trace *t) {
  tn_context_destroy(t->context);
  free(t->samples);
}
