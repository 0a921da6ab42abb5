#include "feeder.h"

#include <math.h>

#include "../random.h"

enum { USUAL_BATCH = 16, LONGEST_SIDE = 1 << 16 };

// Of the shapes that --shape gives or the engine is tuned for, the one with the largest batch.
static tn_shape wanted_shape(const arguments *args, const tn_engine *engine,
                             const json *description, const feeder *f) {
  tn_shape *shapes = allocate(tn_engine_input_count(engine), sizeof *shapes), best = {0};
  const tn_shape *own = &shapes[f->input->index];
  for (size_t n = 0; choose_shapes(args, engine, description, n, shapes); n++)
    if (!n || (f->axes.n == 0 && own->dims[0] > best.dims[0])) best = *own;
  free(shapes);
  bool fits = best.rank == f->input->shape.rank;
  for (int axis = 0; fits && axis < best.rank; axis++)
    fits =
        best.dims[axis] && best.dims[axis] <= LONGEST_SIDE &&
        (f->input->shape.dims[axis] == TN_DYNAMIC || f->input->shape.dims[axis] == best.dims[axis]);
  if (!fits)
    fail(EXIT_REFUSED, "input '%s' is %s, so it cannot take pictures as %s", f->input->name,
         shape_text(&f->input->shape).text, shape_text(&best).text);
  return best;
}

static int64_t batch_bound(const json *description, const feeder *f, const char *key,
                           int64_t otherwise) {
  const json *port = json_get(description, "inputs")->first;
  for (size_t i = 0; i < f->input->index; i++) port = port->next;
  const json *size = json_get(port, key)->first;
  return size ? size->number : otherwise;
}

// A batch of one is also what an engine is tuned for when it was told nothing.
static void choose_batch(const arguments *args, const json *description, feeder *f) {
  int64_t wanted = f->shape.dims[0];
  if (f->input->shape.dims[0] != TN_DYNAMIC) {
    f->fewest = f->most = wanted;
    return;
  }
  if (wanted == TN_DYNAMIC || (wanted == 1 && !args->shapes.count)) wanted = USUAL_BATCH;
  int64_t bound = feeder_follows_pictures(f) ? 1 : batch_bound(description, f, "max_shape", wanted);
  f->fewest = batch_bound(description, f, "min_shape", 1);
  f->most = wanted < bound ? wanted : bound;
}

feeder feeder_start(const arguments *args, const tn_engine *engine, const json *description,
                    const recipe *r, const tn_tensor_info *input) {
  feeder f = {r, input, .fewest = 1, .most = 1};
  reason why;
  if (!find_axes(r, input, &f.axes, &why)) fail(EXIT_REFUSED, "%s", why.text);
  f.shape = wanted_shape(args, engine, description, &f);
  if (f.axes.c >= 0) f.shape.dims[f.axes.c] = f.axes.channels;
  if (r->fitting == KEEP_SIZE) {
    f.shape.dims[f.axes.h] = input->shape.dims[f.axes.h];
    f.shape.dims[f.axes.w] = input->shape.dims[f.axes.w];
  }
  if (f.axes.n == 0) choose_batch(args, description, &f);
  return f;
}

bool feeder_follows_pictures(const feeder *f) {
  return f->shape.dims[f->axes.h] == TN_DYNAMIC || f->shape.dims[f->axes.w] == TN_DYNAMIC;
}

// Where one side is fixed and the other free, as for a line of text, the proportions stay.
tn_shape feeder_shape(const feeder *f, const picture *p, int64_t count) {
  tn_shape shape = f->shape;
  int64_t *height = &shape.dims[f->axes.h], *width = &shape.dims[f->axes.w];
  double scale = *height != TN_DYNAMIC  ? (double)*height / p->height
                 : *width != TN_DYNAMIC ? (double)*width / p->width
                                        : 1;
  if (*height == TN_DYNAMIC) *height = llround(fmax(scale * p->height, 1));
  if (*width == TN_DYNAMIC) *width = llround(fmax(scale * p->width, 1));
  if (f->axes.n == 0) shape.dims[0] = count < f->fewest ? f->fewest : count;
  return shape;
}

bool feeder_takes(const feeder *f, const picture *p, reason *why) {
  tn_shape shape = feeder_shape(f, p, 1);
  int64_t width = shape.dims[f->axes.w], height = shape.dims[f->axes.h];
  if (width > LONGEST_SIDE || height > LONGEST_SIDE)
    return REFUSE(why, "at %" PRId64 "x%" PRId64 " it is over the limit of %d pixels a side", width,
                  height, LONGEST_SIDE);
  return f->recipe->fitting != KEEP_SIZE || (width == p->width && height == p->height) ||
         REFUSE(why,
                "it is %dx%d, but input '%s' takes %" PRId64 "x%" PRId64 " and --resize is none",
                p->width, p->height, f->input->name, width, height);
}

bool feeder_has_room(const feeder *f, const picture *p) {
  tn_shape shape = feeder_shape(f, p, f->most);
  const int64_t *dims = f->batch.shape.dims;
  return !f->count || (f->count < f->most && shape.dims[f->axes.h] == dims[f->axes.h] &&
                       shape.dims[f->axes.w] == dims[f->axes.w]);
}

// The part of a picture that is used, and how large it becomes.
typedef struct {
  region part;
  int width, height;
} placement;

static placement place(const recipe *r, const picture *p, int width, int height) {
  placement at = {{0, 0, p->width, p->height}, width, height};
  double scale = fmin((double)width / p->width, (double)height / p->height);
  if (r->fitting == PAD) {
    at.width = (int)lround(fmax(scale * p->width, 1));
    at.height = (int)lround(fmax(scale * p->height, 1));
  } else if (r->fitting == CROP) {
    double step = r->amount * fmin((double)p->width / width, (double)p->height / height);
    at.part = (region){(p->width - step * width) / 2, (p->height - step * height) / 2, step * width,
                       step * height};
  }
  return at;
}

static float value_for(const channel_values *given, int channel, float otherwise) {
  return given->count ? given->values[given->count > 1 ? channel : 0] : otherwise;
}

// Of the batch, in elements. 0 for an axis that it lacks.
static size_t stride_of(const feeder *f, int axis) {
  size_t stride = axis >= 0;
  for (int i = axis + 1; i < f->batch.shape.rank; i++) stride *= (size_t)f->batch.shape.dims[i];
  return stride;
}

static void write_channel(const feeder *f, const placement *at, const float *pixels, int channel) {
  const recipe *r = f->recipe;
  int width = (int)f->batch.shape.dims[f->axes.w], height = (int)f->batch.shape.dims[f->axes.h];
  int left = (width - at->width) / 2, top = (height - at->height) / 2, channels = f->axes.channels;
  int source = r->is_bgr && channels > 1 && channel < 3 ? 2 - channel : channel;
  float white = r->pixel_range > 0 ? (float)r->pixel_range : is_real(f->input->type) ? 1 : 255;
  float mean = value_for(&r->mean, channel, 0), std = value_for(&r->std, channel, 1);
  size_t first =
      (size_t)f->count * stride_of(f, f->axes.n) + (size_t)channel * stride_of(f, f->axes.c);
  size_t down = stride_of(f, f->axes.h), across = stride_of(f, f->axes.w);
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++) {
      bool is_inside = y >= top && y < top + at->height && x >= left && x < left + at->width;
      float level = is_inside
                        ? pixels[((int64_t)(y - top) * at->width + x - left) * channels + source]
                        : (float)r->amount;
      array_set(&f->batch, first + (size_t)y * down + (size_t)x * across,
                (level * white / 255 - mean) / std);
    }
}

void feeder_add(feeder *f, const picture *p) {
  if (!f->count) {
    size_t bytes;
    f->batch = (array){f->input->type, feeder_shape(f, p, f->most)};
    check(tn_shape_bytes(&f->batch.shape, f->batch.type, &bytes));
    check(tn_buffer_create(NULL, TN_PLACE_HOST, bytes, &f->batch.buffer));
  }
  const int64_t *dims = f->batch.shape.dims;
  placement at = place(f->recipe, p, (int)dims[f->axes.w], (int)dims[f->axes.h]);
  float *pixels = resize_region(p, at.part, at.width, at.height);
  for (int channel = 0; channel < f->axes.channels; channel++)
    write_channel(f, &at, pixels, channel);
  free(pixels);
  f->count++;
}

// The padding repeats a picture, which the model is known to accept.
tn_status feeder_run(feeder *f, tn_context *context, int64_t *out_samples) {
  char *data = tn_buffer_data(f->batch.buffer);
  size_t bytes = stride_of(f, f->axes.n) * tn_type_size(f->batch.type);
  for (; f->count < f->fewest; f->count++) memcpy(data + (size_t)f->count * bytes, data, bytes);
  if (f->axes.n == 0) f->batch.shape.dims[0] = f->count;
  tn_status status = tn_context_bind_input(
      context, f->input->name,
      TN_WITH(tn_binding, .buffer = f->batch.buffer, .shape = &f->batch.shape));
  tn_buffer_destroy(f->batch.buffer);
  *out_samples = f->count;
  f->batch.buffer = NULL;
  f->count = 0;
  return status ? status : tn_context_run(context);
}
