// Draws a tensor: as grey or colours, or as a map of classes.
#include <math.h>

#include "pictures.h"

typedef struct {
  size_t size, stride;
} axis;

typedef struct {
  const array *array;
  axis y, x, channels;
} canvas;

static bool comes_before(const char *layout, char first, char second) {
  const char *at = layout ? strchr(layout, first) : NULL;
  return at && strchr(at, second);
}

// Axes of size 1 do not count. Of three, the channels are at the end that could be colours, or else
// where the model's pictures have them.
static bool find_canvas(const array *a, const char *layout, canvas *out_canvas) {
  axis axes[TN_MAX_RANK];
  size_t count = 0, stride = array_count(a);
  for (int i = 0; stride && i < a->shape.rank; i++) {
    size_t size = (size_t)a->shape.dims[i];
    if (size > 1) axes[count++] = (axis){size, stride /= size};
  }
  bool is_batch = a->shape.rank > 3 && a->shape.dims[0] > 1;
  if (count < 2 || count > 3 || is_batch || array_count(a) > INT32_MAX / 4) return false;
  bool are_last =
      count == 2 || (axes[0].size > 4 && (axes[2].size <= 4 || comes_before(layout, 'h', 'c')));
  bool is_transposed = comes_before(layout, 'w', 'h');
  const axis *plane = axes + !are_last;
  *out_canvas = (canvas){a, plane[is_transposed], plane[!is_transposed],
                         count == 2 ? (axis){1} : axes[are_last ? 2 : 0]};
  return true;
}

static double value_at(const canvas *c, size_t pixel, size_t channel) {
  return array_element(c->array, pixel / c->x.size * c->y.stride + pixel % c->x.size * c->x.stride +
                                     channel * c->channels.stride);
}

// What shows as black and as white.
static void find_levels(const array *a, double *out_black, double *out_white) {
  double least = INFINITY, most = -INFINITY;
  for (size_t i = 0; i < array_count(a); i++) {
    double value = array_element(a, i);
    if (isfinite(value)) least = fmin(least, value), most = fmax(most, value);
  }
  bool is_fraction = least >= -0.5 && most <= 1.5;
  *out_black = a->type == TN_UINT8 || is_fraction ? 0 : least;
  *out_white = a->type == TN_UINT8 ? 255 : is_fraction ? 1 : most;
}

static void draw_levels(const canvas *c, const picture *p) {
  double black, white;
  find_levels(c->array, &black, &white);
  for (size_t i = 0; i < array_count(c->array); i++) {
    double level =
        (value_at(c, i / c->channels.size, i % c->channels.size) - black) / (white - black);
    p->pixels[i] = (unsigned char)lround(255 * fmin(fmax(level, 0), 1));
  }
}

static uint32_t class_at(const canvas *c, size_t pixel) {
  if (c->channels.size == 1) return (uint32_t)fmin(fmax(value_at(c, pixel, 0), 0), UINT32_MAX);
  size_t best = 0;
  for (size_t i = 1; i < c->channels.size; i++)
    if (value_at(c, pixel, i) > value_at(c, pixel, best)) best = i;
  return (uint32_t)best;
}

// PASCAL VOC's colours: a class's bits are dealt to red, green and blue, from their top bits down.
static void draw_classes(const canvas *c, const picture *p) {
  for (size_t pixel = 0; pixel < c->y.size * c->x.size; pixel++) {
    uint32_t number = class_at(c, pixel);
    for (int bit = 0; bit < 24; bit++)
      p->pixels[3 * pixel + bit % 3] |= (unsigned char)((number >> bit & 1) << (7 - bit / 3));
  }
}

void save_as_picture(const char *path, const char *name, const array *a, const char *layout) {
  canvas c;
  if (!find_canvas(a, layout, &c))
    fail(EXIT_REFUSED,
         "output '%s' is %s, and a picture needs one sample with a height and a width; save it as "
         ".npy instead of '%s'",
         name, shape_text(&a->shape).text, path);
  bool has_levels =
      c.channels.size == 3 ||
      (c.channels.size == 1 && (is_real(a->type) || a->type == TN_UINT8 || a->type == TN_BOOL));
  picture p = {(int)c.x.size, (int)c.y.size, has_levels ? (int)c.channels.size : 3};
  p.pixels = allocate(c.y.size * c.x.size, (size_t)p.channels);
  (has_levels ? draw_levels : draw_classes)(&c, &p);
  write_picture(path, &p);
  free(p.pixels);
}
