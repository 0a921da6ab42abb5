// Decodes and encodes with stb, where the build found it.
#include "../files.h"
#include "pictures.h"

#ifdef HAS_STB

// The analyser would follow calls into stb's own code, which is not ours to mend.
#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#include <stb_image.h>
#include <stb_image_write.h>

void require_codec(void) {}

bool decode_picture(const unsigned char *bytes, size_t size, picture *out_picture, reason *why) {
  enum { MOST_PIXELS = 1 << 28 };
  picture p = {.channels = 4};
  int stored;
  if (stbi_info_from_memory(bytes, (int)size, &p.width, &p.height, &stored) &&
      (int64_t)p.width * p.height > MOST_PIXELS)
    return REFUSE(why, "its %dx%d pixels are over the limit of %d", p.width, p.height, MOST_PIXELS);
  p.pixels = stbi_load_from_memory(bytes, (int)size, &p.width, &p.height, &stored, p.channels);
  *out_picture = p;
  const char *problem = p.pixels ? NULL : stbi_failure_reason();
  return p.pixels || REFUSE(why, "it cannot be decoded (%s)", problem ? problem : "damaged");
}

static void append(void *file, void *bytes, int size) { fwrite(bytes, 1, (size_t)size, file); }

void write_picture(const char *path, const picture *p) {
  enum { JPEG_QUALITY = 95 };
  bool is_png = has_extension(path, ".png");
  if (!is_png && (p->width > UINT16_MAX || p->height > UINT16_MAX))
    fail(EXIT_REFUSED, "cannot write '%s': JPEG cannot hold %dx%d pixels; use .png", path, p->width,
         p->height);
  draft d = draft_start(path);
  if (!(is_png
            ? stbi_write_png_to_func(append, d.file, p->width, p->height, p->channels, p->pixels, 0)
            : stbi_write_jpg_to_func(append, d.file, p->width, p->height, p->channels, p->pixels,
                                     JPEG_QUALITY)))
    fail(EXIT_REFUSED, "cannot write '%s': out of memory", path);
  draft_finish(&d);
}

#else

void require_codec(void) {
  fail(EXIT_REFUSED,
       "this build has no JPEG or PNG, as it did not find stb_image.h; install stb (Debian's "
       "libstb-dev) and build again, or use .npy files");
}

bool decode_picture(const unsigned char *bytes, size_t size, picture *out_picture, reason *why) {
  (void)bytes, (void)size, (void)out_picture, (void)why;
  require_codec();
  return false;
}

void write_picture(const char *path, const picture *p) {
  (void)path, (void)p;
  require_codec();
}

#endif
