#include "formats/container.h"

#include "base/hash.h"
#include "formats/recognize.h"

// Every later version keeps this header and the size of a table row, so that any release can tell
// a damaged file from a newer one.
typedef struct {
  char magic[8];
  uint32_t version, section_count;
  uint64_t file_size;
  uint64_t checksum;  // Of the table, seeded with the hash of the fields above.
} header;

_Static_assert(sizeof(header) == 32 && sizeof(tn_section) == 32, "these are written as they are");

static size_t table_end(size_t count) { return sizeof(header) + count * sizeof(tn_section); }

static size_t aligned(size_t offset) {
  return (size_t)tn_round_up((int64_t)offset, TN_BLOB_ALIGNMENT);
}

static uint64_t header_checksum(const uint8_t *file, size_t count) {
  return tn_hash(tn_hash(0, file, offsetof(header, checksum)), file + sizeof(header),
                 count * sizeof(tn_section));
}

bool tn_engine_recognize(const void *data, size_t bytes) {
  // Only the letters, so that a file whose line ends were changed still gets the right message.
  return data && bytes >= 4 && memcmp((const char *)data + 1, &TN_ENGINE_MAGIC[1], 3) == 0;
}

static tn_status wrong_length(size_t found, uint64_t expected) {
  return tn_error(TN_INVALID_FORMAT,
                  "the file %s: it has %zu bytes, but should have %" PRIu64
                  "%s; copy or build it again",
                  found < expected ? "is cut short" : "has bytes added", found, expected,
                  expected == sizeof(header) ? " or more" : "");
}

static tn_status damaged(const char *part) {
  return tn_error(TN_INVALID_FORMAT, "the file's %s is damaged; copy or build it again", part);
}

static tn_status read_header(tn_span file, header *out) {
  if (!tn_engine_recognize(file.data, file.size)) {
    TN_TRY(tn_recognize_foreign(file, "a Tenon engine"));
    return tn_error(TN_INVALID_FORMAT,
                    "it is not a Tenon engine; if it is a model, build an engine from it");
  }
  if (file.size < sizeof *out) return wrong_length(file.size, sizeof *out);
  memcpy(out, file.data, sizeof *out);
  if (memcmp(out->magic, TN_ENGINE_MAGIC, sizeof out->magic) != 0)
    return tn_error(TN_INVALID_FORMAT,
                    "the file's first bytes are damaged, as by writing or copying it in text mode; "
                    "copy it again in binary mode");
  bool has_table = table_end(out->section_count) <= file.size;
  if (!has_table && out->file_size > file.size) return wrong_length(file.size, out->file_size);
  if (!has_table || header_checksum(file.data, out->section_count) != out->checksum)
    return damaged("header");
  if (out->version != TN_FORMAT_VERSION)
    return tn_error(TN_UNSUPPORTED,
                    "the file has format version %" PRIu32
                    ", but Tenon %s reads up to version %d; "
                    "update Tenon, or build the engine again",
                    out->version, TN_VERSION, TN_FORMAT_VERSION);
  if (out->file_size != file.size) return wrong_length(file.size, out->file_size);
  return out->section_count > TN_MAX_SECTIONS ? damaged("header") : NULL;
}

// `end` is that of what precedes the section.
static tn_status check_section(tn_span file, const tn_section *section, size_t end) {
  if (section->offset != aligned(end) || section->offset > file.size ||
      section->size > file.size - section->offset)
    return damaged("table of sections");
  for (size_t at = end; at < section->offset; at++)
    if (file.data[at]) return damaged("padding");
  if (tn_hash(0, file.data + section->offset, section->size) == section->checksum) return NULL;
  return tn_error(TN_INVALID_FORMAT,
                  "the file's %.4s section (%" PRIu64 " bytes at offset %" PRIu64
                  ") is damaged: its checksum differs; copy or build it again",
                  section->tag, section->size, section->offset);
}

tn_status tn_container_read(tn_span file, tn_container *out_container) {
  header head;
  TN_TRY(read_header(file, &head));
  out_container->count = head.section_count;
  memcpy(out_container->sections, file.data + sizeof head, head.section_count * sizeof(tn_section));
  size_t end = table_end(head.section_count);
  for (size_t i = 0; i < out_container->count; i++) {
    const tn_section *section = &out_container->sections[i];
    TN_TRY(check_section(file, section, end));
    end = section->offset + section->size;
  }
  return end == file.size ? NULL : damaged("table of sections");
}

tn_status tn_container_lay_out(tn_container *container, tn_blob **out_file) {
  size_t end = table_end(container->count);
  for (size_t i = 0; i < container->count; i++) {
    container->sections[i].offset = aligned(end);
    end = aligned(end) + container->sections[i].size;
  }
  return tn_blob_create(end, out_file);
}

void tn_container_seal(tn_container *container, tn_blob *file) {
  for (size_t i = 0; i < container->count; i++) {
    tn_section *section = &container->sections[i];
    section->checksum = tn_hash(0, file->data + section->offset, section->size);
  }
  header head = {.version = TN_FORMAT_VERSION,
                 .section_count = (uint32_t)container->count,
                 .file_size = file->size};
  memcpy(head.magic, TN_ENGINE_MAGIC, sizeof head.magic);
  memcpy(file->data, &head, sizeof head);
  memcpy(file->data + sizeof head, container->sections, container->count * sizeof(tn_section));
  head.checksum = header_checksum(file->data, container->count);
  memcpy(file->data, &head, sizeof head);
}
