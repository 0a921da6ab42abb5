// From a file to the pixels that a viewer would show.
#include "../files.h"
#include "pictures.h"

static unsigned over_white(const unsigned char *rgba, int channel) {
  return (rgba[channel] * rgba[3] + 255u * (255 - rgba[3]) + 127) / 255;
}

static void convert_pixel(const unsigned char *rgba, int channels, unsigned char *to) {
  if (channels == 1)  // The luma of ITU-R BT.601.
    *to = (unsigned char)((299 * over_white(rgba, 0) + 587 * over_white(rgba, 1) +
                           114 * over_white(rgba, 2) + 500) /
                          1000);
  else
    for (int c = 0; c < channels; c++)
      to[c] = channels == 4 ? rgba[c] : (unsigned char)over_white(rgba, c);
}

static picture make_upright(const picture *stored, int orientation, int channels) {
  bool transposes = orientation > 4;
  bool mirrors = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  bool flips = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  picture p = {transposes ? stored->height : stored->width,
               transposes ? stored->width : stored->height, channels};
  unsigned char *to = p.pixels = allocate((size_t)p.width * (size_t)p.height, (size_t)channels);
  for (int y = 0; y < p.height; y++)
    for (int x = 0; x < p.width; x++, to += channels) {
      int64_t column = transposes ? y : x, row = transposes ? x : y;
      if (mirrors) column = stored->width - 1 - column;
      if (flips) row = stored->height - 1 - row;
      convert_pixel(stored->pixels + 4 * (row * stored->width + column), channels, to);
    }
  return p;
}

bool read_picture(const char *path, int channels, picture *out_picture, reason *why) {
  char *bytes;
  size_t size;
  int orientation;
  picture stored;
  if (!read_file(path, &bytes, &size, why)) return false;
  bool is_read = read_container((unsigned char *)bytes, size, &orientation, why) &&
                 decode_picture((unsigned char *)bytes, size, &stored, why);
  free(bytes);
  if (!is_read) return false;
  *out_picture = make_upright(&stored, orientation, channels);
  free(stored.pixels);
  return true;
}
