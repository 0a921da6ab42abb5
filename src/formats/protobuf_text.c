#include "formats/protobuf_text.h"

#include <string.h>

enum { END = -1 };

typedef struct {
  tn_span rest;
  size_t line, column;
  tn_region *region;
  tn_text string;  // The one being read.
} parser;

static int peek(const parser *p) { return p->rest.size ? *p->rest.data : END; }

static bool is_among(int c, const char *set) { return c > 0 && strchr(set, c); }
static bool is_letter(int c) { return c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }
static bool is_in_word(int c) { return is_letter(c) || is_among(c, "0123456789.+-"); }

// Columns count characters, as editors do, and a line ends with LF, CRLF or CR.
static int take(parser *p) {
  int c = peek(p);
  if (c == END) return c;
  p->rest = (tn_span){p->rest.data + 1, p->rest.size - 1};
  p->column += (c & 0xc0) != 0x80;
  if (c == '\n' || (c == '\r' && peek(p) != '\n')) {
    p->line++;
    p->column = 1;
  }
  return c;
}

static void skip_blanks(parser *p) {
  while (is_among(peek(p), " \t\r\n\v\f#")) {
    if (take(p) != '#') continue;
    while (peek(p) != END && !is_among(peek(p), "\r\n")) take(p);
  }
}

static bool accept(parser *p, int c) {
  skip_blanks(p);
  return peek(p) == c && take(p) == c;
}

static tn_span take_word(parser *p) {
  tn_span word = {p->rest.data, 0};
  for (; is_in_word(peek(p)); word.size++) take(p);
  return word;
}

static parser start(tn_span text, tn_region *region) {
  static const char BOM[] = "\xef\xbb\xbf";
  if (text.size >= 3 && memcmp(text.data, BOM, 3) == 0)
    text = (tn_span){text.data + 3, text.size - 3};
  return (parser){text, 1, 1, region};
}

bool tn_pbtxt_recognize(tn_span text) {
  parser p = start(text, NULL);
  skip_blanks(&p);
  if (!is_letter(peek(&p))) return false;
  take_word(&p);
  return accept(&p, ':') || accept(&p, '{') || accept(&p, '<');
}

tn_status tn_pbtxt_locate(const tn_pbtxt_field *field, tn_status failure) {
  return tn_failure_annotate(failure, "line %zu, column %zu", field->line, field->column);
}

static tn_pbtxt_field here(const parser *p) {
  return (tn_pbtxt_field){.line = p->line, .column = p->column};
}

static tn_status refuse_character(const parser *p, const char *wanted) {
  tn_pbtxt_field at = here(p);
  int c = peek(p);
  if (c == END) return TN_PBTXT_ERROR(&at, "expected %s, but the text ends", wanted);
  if (c >= ' ' && c <= '~') return TN_PBTXT_ERROR(&at, "expected %s, but found '%c'", wanted, c);
  return TN_PBTXT_ERROR(&at, "expected %s, but found the byte 0x%02x%s", wanted, (unsigned)c,
                        c > 0x7f ? "; spaces and quotes must be those of ASCII" : "");
}

// Of at most `most` digits. END if there are none.
static int take_digits(parser *p, int base, int most) {
  static const char DIGITS[] = "0123456789abcdef";
  int value = END;
  for (; most && peek(p) >= '0'; most--) {
    const char *digit = memchr(DIGITS, peek(p) | 0x20, (size_t)base);
    if (!digit) break;
    value = (value == END ? 0 : value * base) + (int)(digit - DIGITS);
    take(p);
  }
  return value;
}

// What follows a backslash, or END if that means nothing.
static int take_escape(parser *p) {
  static const char LETTERS[] = "abfnrtv\\?'\"", MEANINGS[] = "\a\b\f\n\r\t\v\\?'\"";
  if (is_among(peek(p), LETTERS)) return MEANINGS[strchr(LETTERS, take(p)) - LETTERS];
  if (!is_among(peek(p), "xX")) return take_digits(p, 8, 3);
  take(p);
  return take_digits(p, 16, 2);
}

static tn_status take_quoted(parser *p) {
  tn_pbtxt_field opening = here(p);
  for (int quote = take(p); peek(p) != quote;) {
    if (peek(p) == END || is_among(peek(p), "\r\n"))
      return TN_PBTXT_ERROR(&opening, "this quote is not closed on its line");
    tn_pbtxt_field at = here(p);
    int c = take(p);
    if (c == '\\') c = take_escape(p);
    if (c == END || c > UINT8_MAX)
      return TN_PBTXT_ERROR(&at, "this escape is not known; a backslash is written '\\\\'");
    if (!c) return TN_PBTXT_ERROR(&at, "a string may not hold a NUL byte");
    tn_text_append(&p->string, &(uint8_t){(uint8_t)c}, 1);
  }
  take(p);
  return NULL;
}

// Strings in a row are joined.
static tn_status parse_string(parser *p, tn_pbtxt_field *field) {
  field->kind = TN_PBTXT_STRING;
  for (p->string.size = 0; is_among(peek(p), "\"'"); skip_blanks(p)) TN_TRY(take_quoted(p));
  TN_TRY(tn_text_status(&p->string));
  return tn_region_copy_text(p->region, p->string.data, p->string.size, &field->text);
}

static tn_status parse_fields(parser *p, tn_pbtxt_field *message, int closer, int depth);

// NOLINTBEGIN(misc-no-recursion): no deeper than TN_PBTXT_MAX_DEPTH.

static tn_status parse_value(parser *p, tn_pbtxt_field *field, bool has_colon, int depth) {
  if (accept(p, '{')) return parse_fields(p, field, '}', depth + 1);
  if (accept(p, '<')) return parse_fields(p, field, '>', depth + 1);
  if (!has_colon) return refuse_character(p, "':' or '{'");
  if (is_among(peek(p), "\"'")) return parse_string(p, field);
  tn_span word = take_word(p);
  if (!word.size) return refuse_character(p, "a value");
  field->kind = TN_PBTXT_WORD;
  return tn_region_copy_text(p->region, word.data, word.size, &field->text);
}

// Appends at `*end`, and moves that on.
static tn_status parse_field(parser *p, const tn_pbtxt_field ***end, int depth) {
  tn_pbtxt_field named = here(p);
  if (!is_letter(peek(p))) return refuse_character(p, "a field's name");
  tn_span name = take_word(p);
  named.text = "";
  TN_TRY(tn_region_copy_text(p->region, name.data, name.size, &named.name));
  bool has_colon = accept(p, ':'), is_list = accept(p, '[');
  if (is_list && accept(p, ']')) return NULL;
  do {
    tn_pbtxt_field *field;
    TN_TRY(TN_REGION_ALLOC(p->region, field, 1));
    *field = named;
    **end = field;
    *end = &field->next;
    TN_TRY(parse_value(p, field, has_colon, depth));
  } while (is_list && accept(p, ','));
  return !is_list || accept(p, ']') ? NULL : refuse_character(p, "',' or ']'");
}

static tn_status parse_fields(parser *p, tn_pbtxt_field *message, int closer, int depth) {
  if (depth > TN_PBTXT_MAX_DEPTH)
    return tn_pbtxt_locate(message, tn_error(TN_UNSUPPORTED, "the limit on nested messages is %d",
                                             TN_PBTXT_MAX_DEPTH));
  for (const tn_pbtxt_field **end = &message->first; !accept(p, closer);) {
    if (peek(p) == END)
      return TN_PBTXT_ERROR(message, "'%s' has no closing '%c' before the text ends, at line %zu",
                            message->name, closer, p->line);
    TN_TRY(parse_field(p, &end, depth));
    if (!accept(p, ';')) accept(p, ',');
  }
  return NULL;
}

// NOLINTEND(misc-no-recursion)

tn_status tn_pbtxt_parse(tn_span text, tn_region *region, const tn_pbtxt_field **out_root) {
  tn_pbtxt_field *root;
  TN_TRY(TN_REGION_ALLOC(region, root, 1));
  *root = (tn_pbtxt_field){.name = "", .text = "", .line = 1, .column = 1};
  *out_root = root;
  parser p = start(text, region);
  tn_status status = parse_fields(&p, root, END, 0);
  tn_text_clear(&p.string);
  return status;
}
