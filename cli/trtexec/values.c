// The values of trtexec's flags: numbers, sizes, and lists of names and shapes.
#include <ctype.h>
#include <strings.h>

#include "trtexec.h"

static _Noreturn void refuse(const char *flag, const char *wanted, const char *text) {
  fail(EXIT_USAGE, "%s takes %s, not '%s'", flag, wanted, text);
}

// Of a number from 0 to a trillion. NULL if the text does not start with one.
static const char *end_of_number(const char *text, double *out_number) {
  char *end;
  *out_number = strtod(text, &end);
  bool is_plain = isdigit((unsigned char)*text) || *text == '.';
  return is_plain && end > text && *out_number <= 1e12 ? end : NULL;
}

double parse_real(const char *flag, const char *text) {
  double number;
  const char *end = end_of_number(text, &number);
  if (!end || *end) refuse(flag, "a number that is not negative", text);
  return number;
}

int parse_count(const char *flag, const char *text, int least) {
  double number;
  if (!end_of_number(text, &number) || text[strspn(text, "0123456789")] || number < least ||
      number > 1e8)
    refuse(flag, least ? "a positive whole number" : "a whole number", text);
  return (int)number;
}

size_t parse_mebibytes(const char *flag, const char *text) {
  static const char letters[] = "BKMG";
  double number;
  const char *unit = end_of_number(text, &number);
  const char *letter = unit ? strchr(letters, *unit ? toupper((unsigned char)*unit) : 'M') : NULL;
  if (!letter || (*unit && unit[1] && strcasecmp(unit + 1, "iB") != 0))
    refuse(flag, "a size such as 512, 512M or 1.5G", text);
  double bytes = number * (double)(1 << 10 * (letter - letters));
  // To the library 0 is the default, and no tactic can use one byte.
  return bytes < 1 ? 1 : bytes < 0x1p62 ? (size_t)bytes : (size_t)1 << 62;
}

// Ends the first item, and gives where the next starts, or NULL.
static char *cut_item(char *text) {
  char *quote = *text == '\'' ? strchr(text + 1, '\'') : NULL;
  char *comma = strchr(quote ? quote : text, ',');
  if (comma) *comma++ = '\0';
  return comma;
}

// An unquoted name ends at the last colon, as only names tend to hold one.
static entry split_item(const char *flag, char *item) {
  char *quote = *item == '\'' ? strstr(item + 1, "':") : NULL;
  char *colon = quote ? quote + 1 : strrchr(item, ':');
  if (!colon || colon == item || !colon[1]) refuse(flag, "items of the form NAME:VALUE", item);
  *(quote ? quote : colon) = '\0';
  return (entry){quote ? item + 1 : item, colon + 1};
}

void parse_entries(const char *flag, char *text, entry_list *list) {
  for (char *next; text; text = next) {
    next = cut_item(text);
    list->items = grow(list->items, ++list->count, sizeof *list->items);
    list->items[list->count - 1] = split_item(flag, text);
  }
}

void parse_shapes(const char *flag, char *text, shape_list *list) {
  entry_list entries = {0};
  parse_entries(flag, text, &entries);
  for (size_t i = 0; i < entries.count; i++) {
    const entry *e = &entries.items[i];
    tn_named_shape named = {e->name};
    if (strcmp(e->value, "scalar") != 0 && !parse_sizes(e->value, &named.shape))
      refuse(flag, "sizes such as NAME:8x3x224x224", e->value);
    for (size_t j = 0; j < list->count; j++)
      if (strcmp(list->items[j].name, e->name) == 0)
        fail(EXIT_USAGE, "%s gives '%s' two shapes", flag, e->name);
    add_named_shape(list, named);
  }
  free(entries.items);
}
