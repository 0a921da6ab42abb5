// Down the columns, and then along the rows: the first pass is the larger, and it vectorises.
#include <math.h>

#include "pictures.h"

// The source's pixels that make one of the result's, along one axis.
typedef struct {
  int first, count;
  const float *weights;
} taps;

typedef struct {
  taps *taps;
  float *weights;
} filter;

static filter make_filter(int size, double start, double length, int count) {
  double scale = length / count, reach = fmax(scale, 1);
  size_t most = 2 * (size_t)ceil(reach) + 1;
  filter f = {allocate((size_t)count, sizeof(taps)), allocate((size_t)count * most, sizeof(float))};
  for (int i = 0; i < count; i++) {
    double centre = start + (i + 0.5) * scale;
    int first = (int)fmax(centre - reach + 0.5, 0), end = (int)fmin(centre + reach + 0.5, size);
    float *weights = f.weights + (size_t)i * most, sum = 0;
    for (int k = first; k < end; k++)
      sum += weights[k - first] = (float)fmax(1 - fabs(k + 0.5 - centre) / reach, 0);
    for (int k = first; k < end; k++) weights[k - first] /= sum;
    f.taps[i] = (taps){first, end - first, weights};
  }
  return f;
}

static void blend_rows(const picture *from, const taps *t, size_t length, float *row) {
  memset(row, 0, length * sizeof *row);
  for (int k = 0; k < t->count; k++) {
    const unsigned char *source = from->pixels + (size_t)(t->first + k) * length;
    float weight = t->weights[k];
    for (size_t i = 0; i < length; i++) row[i] += weight * (float)source[i];
  }
}

float *resize_region(const picture *from, region part, int width, int height) {
  size_t channels = (size_t)from->channels, length = (size_t)from->width * channels;
  filter across = make_filter(from->width, part.left, part.width, width);
  filter down = make_filter(from->height, part.top, part.height, height);
  float *row = allocate(length, sizeof *row);
  float *result = allocate((size_t)width * (size_t)height, channels * sizeof *result), *to = result;
  for (int y = 0; y < height; y++) {
    blend_rows(from, &down.taps[y], length, row);
    for (const taps *t = across.taps; t < across.taps + width; t++)
      for (size_t c = 0; c < channels; c++, to++)
        for (int k = 0; k < t->count; k++)
          *to += t->weights[k] * row[(size_t)(t->first + k) * channels + c];
  }
  void *temporaries[] = {row, across.taps, across.weights, down.taps, down.weights};
  for (size_t i = 0; i < COUNT(temporaries); i++) free(temporaries[i]);
  return result;
}
