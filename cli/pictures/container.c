// Walks a JPEG's segments or a PNG's chunks.
#include "pictures.h"

static const char PNG[] = "\x89PNG\r\n\x1a\n", JPEG[] = "\xff\xd8\xff", EXIF[] = "Exif\0\0";

static bool starts_with(const void *bytes, size_t size, const char *start, size_t length) {
  return size >= length && memcmp(bytes, start, length) == 0;
}

#define STARTS_WITH(bytes, size, start) starts_with(bytes, size, start, sizeof(start) - 1)

bool has_picture_signature(const void *bytes, size_t size) {
  return STARTS_WITH(bytes, size, PNG) || STARTS_WITH(bytes, size, JPEG);
}

static size_t number_at(const unsigned char *at, int length, bool is_little_endian) {
  size_t number = 0;
  for (int i = 0; i < length; i++) number = number << 8 | at[is_little_endian ? length - 1 - i : i];
  return number;
}

// EXIF is a TIFF file, whose first directory has the tag. Viewers ignore one that is malformed.
static int orientation_in(const unsigned char *tiff, size_t size) {
  enum { HEADER = 8, ENTRY = 12, ORIENTATION = 0x112 };
  if (size < HEADER) return 1;
  bool little = *tiff == 'I';
  size_t at = number_at(tiff + 4, 4, little) + 2;
  if (at > size) return 1;
  for (size_t left = number_at(tiff + at - 2, 2, little); left-- && at + ENTRY <= size;
       at += ENTRY) {
    size_t value = number_at(tiff + at + 8, 2, little);
    if (number_at(tiff + at, 2, little) == ORIENTATION && value >= 1 && value <= 8)
      return (int)value;
  }
  return 1;
}

// Each is a byte, 16 counts, and that many codes. Before its release 2.28, stb_image writes outside
// its table if they are more than 256.
static bool are_huffman_tables(const unsigned char *body, size_t size) {
  enum { HEADER = 17, MOST_CODES = 256 };
  size_t at = 0;
  while (at + HEADER <= size) {
    size_t codes = 0;
    for (size_t i = 1; i < HEADER; i++) codes += body[at + i];
    if (codes > MOST_CODES) return false;
    at += HEADER + codes;
  }
  return at == size;
}

enum { HUFFMAN = 0xc4, RESTART = 0xd0, END = 0xd9, SCAN = 0xda, APP1 = 0xe1 };

// Not padding, a restart, or the zero that follows each 0xff of a scan's data.
static bool is_marker(const unsigned char *at) {
  return at[0] == 0xff && at[1] && at[1] != 0xff && (at[1] & ~7) != RESTART;
}

static bool read_jpeg(const unsigned char *bytes, size_t size, int *out_orientation, reason *why) {
  bool has_scan = false, has_tables = false;
  for (size_t at = 2; at + 2 <= size; at++) {
    if (!is_marker(bytes + at)) continue;
    int marker = bytes[at + 1];
    if (marker == END) return has_scan || REFUSE(why, "the JPEG file has no pixels");
    size_t length = at + 4 <= size ? number_at(bytes + at + 2, 2, false) : size;
    if (at + 2 + length > size) break;
    const unsigned char *body = bytes + at + 4;
    if (length < 2 || (marker == HUFFMAN && !are_huffman_tables(body, length - 2)))
      return REFUSE(why, "the JPEG file is damaged at byte %zu", at);
    if (marker == SCAN && !has_tables)
      return REFUSE(why, "the JPEG file has no Huffman tables; convert it to an ordinary one");
    if (marker == APP1 && STARTS_WITH(body, length - 2, EXIF))
      *out_orientation = orientation_in(body + 6, length - 8);
    has_tables |= marker == HUFFMAN;
    has_scan |= marker == SCAN;
    at += 1 + length;
  }
  return REFUSE(why, "the JPEG file is cut short");
}

static uint32_t crc32(const unsigned char *bytes, size_t size) {
  static uint32_t table[256];
  for (uint32_t i = 0; !table[255]; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
  }
  uint32_t crc = UINT32_MAX;
  for (size_t i = 0; i < size; i++) crc = table[(crc ^ bytes[i]) & 0xff] ^ crc >> 8;
  return ~crc;
}

// A chunk is its length, its type, its data and a checksum. Only a critical one, whose type starts
// with a capital, has to be sound.
static bool read_png(const unsigned char *bytes, size_t size, int *out_orientation, reason *why) {
  for (size_t at = sizeof PNG - 1, length; at + 12 <= size; at += 12 + length) {
    const unsigned char *type = bytes + at + 4, *data = type + 4;
    if ((length = number_at(bytes + at, 4, false)) > size - at - 12) break;
    if (*type < 'a' && crc32(type, 4 + length) != number_at(data + length, 4, false))
      return REFUSE(why, "the PNG file is damaged: the chunk at byte %zu fails its checksum", at);
    if (memcmp(type, "eXIf", 4) == 0) *out_orientation = orientation_in(data, length);
    if (memcmp(type, "IEND", 4) == 0) return true;
  }
  return REFUSE(why, "the PNG file is cut short");
}

bool read_container(const unsigned char *bytes, size_t size, int *out_orientation, reason *why) {
  *out_orientation = 1;
  if (STARTS_WITH(bytes, size, PNG)) return read_png(bytes, size, out_orientation, why);
  if (STARTS_WITH(bytes, size, JPEG)) return read_jpeg(bytes, size, out_orientation, why);
  return REFUSE(why, "%s", size ? "it is neither JPEG nor PNG, whatever its name" : "it is empty");
}
