#include "ops/nn/equation.h"

#include "ops/op.h"

// A term as it is written.
typedef struct {
  char letters[TN_MAX_RANK];
  int count;
  int ellipsis;  // How many letters come before it, or -1 if there is none.
} spelling;

static bool is_letter(int c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

// Stops at whatever cannot continue the term.
static spelling read_term(const char **text) {
  spelling term = {.ellipsis = -1};
  for (;; ++*text) {
    if (is_letter(**text) && term.count < TN_MAX_RANK) {
      term.letters[term.count++] = **text;
    } else if (strncmp(*text, "...", 3) == 0 && term.ellipsis < 0) {
      term.ellipsis = term.count;
      *text += 2;
    } else if (**text != ' ') {
      return term;
    }
  }
}

static bool skip(const char **text, const char *token) {
  bool is_next = strncmp(*text, token, strlen(token)) == 0;
  if (is_next) *text += strlen(token);
  return is_next;
}

// With an ellipsis that stands for `width` axes.
static tn_term spelled_out(const spelling *term, int width) {
  tn_term result = {""};
  char *next = result.labels;
  for (int i = 0; i <= term->count; i++) {
    for (int label = width; i == term->ellipsis && label > 0; label--) *next++ = (char)label;
    if (i < term->count) *next++ = term->letters[i];
  }
  return result;
}

static tn_status read_inputs(const tn_node *node, const char **text, tn_term *terms,
                             int *out_widest) {
  for (int i = 0; i < node->input_count; i++) {
    if (i && !skip(text, ","))
      return tn_error(TN_INVALID_FORMAT, "expected a term for input %d at '%.20s'", i, *text);
    const tn_info *input = &tn_node_input(node, i)->info;
    spelling term = read_term(text);
    int width = input->rank - term.count;
    if (width < 0 || (width && term.ellipsis < 0))
      return tn_error(TN_INVALID_FORMAT, "input %d has the shape %s, but its term has %d letters",
                      i, tn_info_phrase(input).text, term.count);
    terms[i] = spelled_out(&term, width);
    *out_widest = (int)tn_max(*out_widest, width);
  }
  return NULL;
}

// The ellipsis, and then in order the letters that occur only once. False if there are too many.
static bool imply_output(const int *uses, spelling *out_term) {
  *out_term = (spelling){0};
  for (int label = 0; label < TN_LABELS; label++) {
    if (!is_letter(label) || uses[label] != 1) continue;
    if (out_term->count == TN_MAX_RANK) return false;
    out_term->letters[out_term->count++] = (char)label;
  }
  return true;
}

static tn_status parse(const tn_node *node, const char *text, tn_term *terms) {
  int widest = 0, uses[TN_LABELS] = {0};
  TN_TRY(read_inputs(node, &text, terms, &widest));
  for (int i = 0; i < node->input_count; i++) tn_term_count(&terms[i], 1, uses);
  spelling output;
  bool fits = true;
  if (skip(&text, "->"))
    output = read_term(&text);
  else
    fits = imply_output(uses, &output);
  if (*text) return tn_error(TN_INVALID_FORMAT, "did not expect '%.20s'", text);
  for (int i = 0; i < output.count; i++) {
    char letter = output.letters[i];
    if (!uses[(int)letter] || memchr(output.letters, letter, (size_t)i))
      return tn_error(TN_INVALID_FORMAT, "the output's '%c' must be in an input, and occur once",
                      letter);
  }
  terms[node->input_count] = spelled_out(&output, widest);
  if (!fits || tn_term_rank(&terms[node->input_count]) > TN_MAX_RANK)
    return tn_error(TN_UNSUPPORTED, "the output exceeds the limit on rank, %d", TN_MAX_RANK);
  return NULL;
}

tn_status tn_equation_parse(const tn_node *node, tn_term *out_terms) {
  const char *equation = tn_node_string(node, "equation", NULL);
  if (!equation) return tn_error(TN_INVALID_FORMAT, "its equation is missing");
  tn_status status = parse(node, equation, out_terms);
  return tn_status_annotate(status, "equation '%.100s'", equation);
}
