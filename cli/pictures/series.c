#include "series.h"

#include "destinations.h"

typedef struct {
  tn_context *context;
  feeder *feeder;
  const request_list *requests;
  destination *destinations;
  const char **batched;  // The paths of the pictures that the feeder has.
  size_t skipped;
} series;

static void skip(series *s, const char *path, const char *why) {
  complain("cannot use '%s': %s", path, why);
  s->skipped++;
}

// Whether every output that is wanted would have a sample for each picture of a full batch.
static bool keeps_samples_apart(const series *s) {
  const feeder *f = s->feeder;
  tn_shape shape = feeder_shape(f, &(picture){1, 1}, f->most);
  tn_status status = tn_context_set_input_shape(s->context, f->input->name, &shape);
  bool keeps = true;
  for (size_t i = 0; i < s->requests->count && keeps && !status; i++) {
    const tn_tensor_info *info = s->requests->items[i].info;
    status = tn_context_get_output_shape(s->context, info->name, &shape);
    keeps = info->shape.rank && info->shape.dims[0] == TN_DYNAMIC && shape.dims[0] == f->most;
  }
  keeps &= !status;
  tn_status_destroy(status);
  return keeps;
}

static void send_output(const series *s, destination *to, size_t pictures, int64_t samples) {
  array whole = fetch_output(s->context, to->request->info);
  bool has_samples = s->feeder->axes.n == 0 && whole.shape.rank && whole.shape.dims[0] == samples;
  if (!has_samples && samples > 1)
    fail(EXIT_REFUSED,
         "output '%s' is %s for a batch of %" PRId64
         ", so it cannot be shared out among the pictures; build for a batch of 1",
         to->request->info->name, shape_text(&whole.shape).text, samples);
  for (size_t i = 0; i < pictures; i++) {
    array own = has_samples ? array_sample(&whole, i) : whole;
    send_result(to, s->batched[i], &own, has_samples);
    if (has_samples) tn_buffer_destroy(own.buffer);
  }
  tn_buffer_destroy(whole.buffer);
}

static void run_batch(series *s) {
  size_t pictures = (size_t)s->feeder->count;
  int64_t samples;
  tn_status status = feeder_run(s->feeder, s->context, &samples);
  // A size that the model refuses is the pictures' fault only if it is theirs.
  tn_code code = tn_status_code(status);
  if (!feeder_follows_pictures(s->feeder) ||
      (code != TN_INVALID_ARGUMENT && code != TN_OUT_OF_MEMORY))
    check(status);
  for (size_t i = 0; status && i < pictures; i++) skip(s, s->batched[i], tn_status_message(status));
  for (size_t i = 0; !status && i < s->requests->count; i++)
    send_output(s, &s->destinations[i], pictures, samples);
  tn_status_destroy(status);
}

static void take_picture(series *s, const char *path) {
  picture p = {0};
  reason why;
  if (read_picture(path, s->feeder->axes.channels, &p, &why) && feeder_takes(s->feeder, &p, &why)) {
    if (!feeder_has_room(s->feeder, &p)) run_batch(s);
    s->batched[s->feeder->count] = path;
    feeder_add(s->feeder, &p);
  } else {
    skip(s, path, why.text);
  }
  free(p.pixels);
}

bool run_series(tn_context *context, feeder *f, const word_list *pictures, request_list *requests) {
  requests->layout = f->axes.layout;
  series s = {context, f, requests, open_destinations(requests, pictures),
              allocate(pictures->count, sizeof(char *))};
  if (f->most > (int64_t)pictures->count) f->most = (int64_t)pictures->count;
  if (f->most > f->fewest && !keeps_samples_apart(&s)) f->most = 1;
  if (f->most < f->fewest) f->most = f->fewest;
  for (size_t i = 0; i < pictures->count; i++) {
    console_progress(NULL, "pictures", i, pictures->count);
    take_picture(&s, pictures->items[i]);
  }
  if (f->count) run_batch(&s);
  console_erase_bar();
  close_destinations(s.destinations, requests->count);
  free((void *)s.batched);
  if (s.skipped && pictures->count > 1)
    complain("%zu of %zu pictures %s skipped", s.skipped, pictures->count,
             s.skipped == 1 ? "was" : "were");
  return !s.skipped;
}
