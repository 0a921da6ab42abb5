#include "files.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

bool is_folder(const char *path) {
  struct stat info;
  return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

size_t peek_file(const char *path, void *to, size_t most) {
  struct stat info;
  FILE *file = stat(path, &info) == 0 && S_ISREG(info.st_mode) ? fopen(path, "rb") : NULL;
  if (!file) return 0;
  size_t size = fread(to, 1, most, file);
  fclose(file);
  return size;
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

bool read_file(const char *path, char **out_bytes, size_t *out_size, reason *why) {
  enum { FIRST_BYTES = 1 << 16, MOST_BYTES = 1 << 30 };
  FILE *file = fopen(path, "rb");
  if (!file) return REFUSE(why, "%s", strerror(errno));
  char *bytes = NULL;
  size_t size = 0;
  for (size_t room = FIRST_BYTES; !feof(file) && !ferror(file) && size < MOST_BYTES; room *= 4) {
    char *larger = allocate(room + 1, 1);
    if (bytes) memcpy(larger, bytes, size);
    free(bytes);
    bytes = larger;
    size += fread(bytes + size, 1, room - size, file);
  }
  bool is_whole =
      (bytes && feof(file)) ||
      REFUSE(why, "%s", ferror(file) ? strerror(errno) : "it is over the limit of 1 GiB");
  fclose(file);
  if (!is_whole) free(bytes);
  *out_bytes = is_whole ? bytes : NULL;
  *out_size = size;
  return is_whole;
}

void refuse_to_overwrite(const char *target, const char *source) {
  if (is_same_file(target, source))
    fail(EXIT_REFUSED, "writing '%s' would replace '%s', which is being read; choose another name",
         target, source);
}

static draft unfinished;

// Windows cannot remove a file that is open.
static void discard_unfinished(void) {
  if (unfinished.file) fclose(unfinished.file);
  if (unfinished.temporary) remove(unfinished.temporary);
}

static _Noreturn void refuse_to_write(const char *path) {
  fail(EXIT_REFUSED, "cannot write '%s': %s", path, strerror(errno));
}

draft draft_start(const char *path) {
  draft d = {.path = path};
  if (!path) return d;
  if (!is_special_file(path)) d.temporary = format_text("%s.%ld.tmp", path, (long)getpid());
  d.file = fopen(d.temporary ? d.temporary : path, "wb");
  if (!d.file) refuse_to_write(path);
  on_failure(discard_unfinished);
  return unfinished = d;
}

void draft_finish(draft *d) {
  if (!d->file) return;
  bool is_written = !ferror(d->file);
  unfinished.file = NULL;
  if (fclose(d->file) != 0 || !is_written || (d->temporary && !replace_file(d->temporary, d->path)))
    refuse_to_write(d->path);
  on_failure(NULL);
  free(d->temporary);
}
