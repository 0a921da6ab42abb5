// Finds the pictures that the user means.
#include <dirent.h>
#include <errno.h>

#include "../files.h"
#include "pictures.h"

bool has_picture_extension(const char *path) {
  return has_extension(path, ".png") || has_extension(path, ".jpg") || has_extension(path, ".jpeg");
}

bool names_pictures(const char *path) {
  char start[8];
  return has_picture_extension(path) || is_folder(path) ||
         has_picture_signature(start, peek_file(path, start, sizeof start));
}

static int by_name(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_folder(word_list *list, const char *path) {
  DIR *folder = opendir(path);
  if (!folder) fail(EXIT_REFUSED, "cannot read the folder '%s': %s", path, strerror(errno));
  size_t first = list->count, others = 0;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] == '.') continue;
    char *file = format_text("%s%s%s", path, *file_name(path) ? "/" : "", entry->d_name);
    if (names_pictures(file) && !is_folder(file)) {
      add_word(list, file);
    } else {
      free(file);
      others++;
    }
  }
  closedir(folder);
  if (list->count == first) fail(EXIT_REFUSED, "the folder '%s' has no JPEG or PNG file", path);
  if (others)
    warn("%zu of the names in '%s' %s no JPEG or PNG file, and left out", others, path,
         others == 1 ? "is" : "are");
  qsort((void *)(list->items + first), list->count - first, sizeof *list->items, by_name);
}

word_list list_pictures(const word_list *paths) {
  word_list list = {0};
  if (paths->count) require_codec();
  for (size_t i = 0; i < paths->count; i++) {
    if (is_folder(paths->items[i]))
      add_folder(&list, paths->items[i]);
    else
      add_word(&list, format_text("%s", paths->items[i]));
  }
  return list;
}

void clear_pictures(word_list *pictures) {
  for (size_t i = 0; i < pictures->count; i++) free((void *)pictures->items[i]);
  free((void *)pictures->items);
}
