// JPEG and PNG files, and the pixels in them.
#pragma once

#include "../array.h"

// Rows of pixels, whose channels lie together: grey, RGB or RGBA.
typedef struct {
  int width, height, channels;
  unsigned char *pixels;  // The caller's to free.
} picture;

// ---- list.c ----

bool has_picture_extension(const char *path);
// A folder, or a file that is a picture by its name or its content.
bool names_pictures(const char *path);
// Puts each folder's pictures, in the order of their names, in its place. Fails if it has none.
word_list list_pictures(const word_list *paths);
void clear_pictures(word_list *pictures);

// ---- container.c: what stb_image does not check, or does not read ----

bool has_picture_signature(const void *bytes, size_t size);
// Refuses a file that is cut short or damaged. Gives EXIF's orientation, from 1 to 8.
bool read_container(const unsigned char *bytes, size_t size, int *out_orientation, reason *why);

// ---- codec.c ----

// Fails if pictures can be neither read nor written.
void require_codec(void);
// As RGBA.
bool decode_picture(const unsigned char *bytes, size_t size, picture *out_picture, reason *why);
// As JPEG or PNG, by the extension.
void write_picture(const char *path, const picture *p);

// ---- read.c ----

// Upright, and with the channels asked for. Unless there are four, transparency shows white.
bool read_picture(const char *path, int channels, picture *out_picture, reason *why);

// ---- resize.c ----

typedef struct {
  double left, top, width, height;
} region;

// Gives `width` by `height` pixels of a region, as floats that are the caller's to free. The filter
// is bilinear, and as much wider as the picture shrinks, like Pillow's.
float *resize_region(const picture *from, region part, int width, int height);

// ---- render.c ----

// Draws a tensor. `layout` is that of the model's pictures, or NULL.
void save_as_picture(const char *path, const char *name, const array *a, const char *layout);
