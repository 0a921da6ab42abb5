#include "labels.h"

#include <math.h>

#include "files.h"

// The length of the character that starts here, or 0 if that is not UTF-8 text.
static size_t character_length(const unsigned char *at) {
  size_t length = *at < 0x80 ? *at != 0 : *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
  for (size_t i = 1; i < length; i++)
    if ((at[i] & 0xc0) != 0x80) return 0;
  return *at > 0xf4 ? 0 : length;
}

char *read_labels(const char *path) {
  char *text;
  size_t size, kept = 0, line = 1;
  reason why;
  if (!read_file(path, &text, &size, &why))
    fail(EXIT_REFUSED, "cannot read the labels in '%s': %s", path, why.text);
  for (size_t at = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0, length; at < size; at += length) {
    if (!(length = character_length((unsigned char *)text + at)))
      fail(EXIT_REFUSED, "line %zu of '%s' is not UTF-8 text; save the labels as UTF-8", line,
           path);
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    if (text[at] == '\r') text[at] = '\n';
    line += text[at] == '\n';
    memmove(text + kept, text + at, length);
    kept += length;
  }
  while (kept && strchr("\n \t", text[kept - 1])) kept--;
  if (!kept) fail(EXIT_REFUSED, "'%s' has no labels; it needs a line for each class", path);
  text[kept] = '\0';
  return text;
}

size_t count_labels(const char *labels) {
  size_t count = 1;
  for (; *labels; labels++) count += *labels == '\n' && labels[1];
  return count;
}

// An axis that varies counts as 1.
static size_t row_length(const tn_shape *shape) {
  size_t length = 1;
  for (int axis = shape->rank > 1; axis < shape->rank; axis++)
    if (shape->dims[axis] != TN_DYNAMIC) length *= (size_t)shape->dims[axis];
  return length;
}

const tn_tensor_info *find_scores(const tn_engine *engine, const char *labels, bool is_required) {
  size_t count = count_labels(labels);
  const tn_tensor_info *info;
  for (size_t i = 0; (info = tn_engine_output(engine, i)); i++)
    if (row_length(&info->shape) == count) return info;
  if (!is_required) return NULL;
  info = tn_engine_output(engine, 0);
  fail(EXIT_REFUSED,
       "there are %zu labels, but no output has as many scores for a sample: '%s' has %zu; give a "
       "line for each class",
       count, info->name, row_length(&info->shape));
}

typedef struct {
  double score;
  const char *label;  // To the end of its line.
} guess;

// From the best down. Equal ones keep their order, and NaNs come last.
static int by_score(const void *left, const void *right) {
  const guess *a = left, *b = right;
  int order = !!isnan(a->score) - !!isnan(b->score) + (a->score < b->score) - (a->score > b->score);
  return order ? order : (a->label > b->label) - (a->label < b->label);
}

// Scores that cannot all be probabilities are taken for logits.
static void make_probabilities(guess *sorted, size_t count) {
  double most = sorted->score, sum = 0;
  if (most <= 1.001 && sorted[count - 1].score >= 0) return;
  for (size_t i = 0; i < count; i++) sum += sorted[i].score = exp(sorted[i].score - most);
  for (size_t i = 0; i < count; i++) sorted[i].score /= sum;
}

static void print_guess(const guess *g) {
  char *label = format_text("%.*s", (int)strcspn(g->label, "\n"), g->label);
  printf("  %5.1f%%  ", 100 * g->score);
  print_text(stdout, label, 0);
  putchar('\n');
  free(label);
}

void print_classes(const char *title, const array *scores, const char *labels, int top) {
  size_t count = count_labels(labels), shown = top ? (size_t)top : 5;
  if (row_length(&scores->shape) != count)
    fail(EXIT_REFUSED, "there are %zu labels, but the scores are %s", count,
         shape_text(&scores->shape).text);
  guess *guesses = allocate(count, sizeof *guesses);
  for (size_t row = 0; row < array_count(scores) / count; row++) {
    const char *label = labels;
    for (size_t i = 0; i < count; i++, label += strcspn(label, "\n") + 1)
      guesses[i] = (guess){array_element(scores, row * count + i), label};
    qsort(guesses, count, sizeof *guesses, by_score);
    make_probabilities(guesses, count);
    if (title)
      print_text(stdout, title, 0);
    else
      printf("sample %zu", row);
    putchar('\n');
    for (size_t i = 0; i < count && i < shown; i++) print_guess(&guesses[i]);
  }
  free(guesses);
}
