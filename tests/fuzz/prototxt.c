// Builds a Caffe network whose prototxt is changed, mostly by a whole word so that it still parses.
#include "formats/caffe/lower.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_build_network(fuzz_split_network(data, size));
  return 0;
}

static const tn_caffe_type *any_type(uint64_t *random) {
  const tn_caffe_type *chosen = NULL;
  size_t seen = 0;
  for (const tn_caffe_type *const *family = tn_caffe_families; *family; family++)
    for (const tn_caffe_type *type = *family; type->name; type++)
      if (!fuzz_pick(random, ++seen)) chosen = type;
  return chosen;
}

static void add_value(uint64_t *random, tn_text *out) {
  if (fuzz_pick(random, 8))
    tn_text_add(out, " %" PRId64, fuzz_integer(random));
  else
    tn_text_add(out, " %g", fuzz_real(random));
}

// One of those that the message which `out` has just opened may have.
static void add_field(uint64_t *random, tn_text *out) {
  for (const tn_caffe_type *const *family = tn_caffe_families; *family; family++) {
    for (const tn_caffe_type *type = *family; type->name; type++) {
      if (!type->param) continue;
      size_t length = strlen(type->param) + strlen(" {");
      if (length > out->size ||
          strncmp(out->data + out->size - length, type->param, strlen(type->param)) != 0)
        continue;
      const char *name = type->fields + fuzz_pick(random, strlen(type->fields));
      while (name > type->fields && name[-1] != ' ') name--;
      tn_text_add(out, " %.*s:", (int)strcspn(name, " "), name);
      add_value(random, out);
      return;
    }
  }
}

// Changes what follows a random ':' or '{'.
static void mutate_word(tn_span text, uint64_t *random, tn_text *out) {
  size_t at = fuzz_pick(random, text.size);
  while (at < text.size - 1 && text.data[at] != ':' && text.data[at] != '{') at++;
  size_t start = at++, end = at + (at < text.size);
  while (start && text.data[start - 1] > ' ') start--;
  while (end < text.size && text.data[end] > ' ') end++;
  size_t way = fuzz_pick(random, 6);
  tn_text_append(out, text.data, at);
  if (text.data[at - 1] == '{') {
    add_field(random, out);
    end = at;
  } else if (way == 0) {  // Drops the field.
    out->size = start;
  } else if (way == 1) {  // Repeats it.
    tn_text_append(out, text.data + at, end - at);
    tn_text_add(out, " ");
    end = start;
  } else if (at - start == strlen("type:") && memcmp(text.data + start, "type:", at - start) == 0) {
    tn_text_add(out, " \"%s\"", any_type(random)->name);
  } else if (memchr(text.data + at, '"', end - at)) {
    tn_text_add(out, " \"x%zu\"", fuzz_pick(random, 3));
  } else {
    add_value(random, out);
  }
  tn_text_append(out, text.data + end, text.size - end);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
  uint64_t random = seed;
  fuzz_network network = fuzz_split_network(data, size);
  if (!network.prototxt.size || !fuzz_pick(&random, 4)) return LLVMFuzzerMutate(data, size, room);
  tn_text changed = {0};
  mutate_word(network.prototxt, &random, &changed);
  network.prototxt = tn_text_span(&changed);
  size = fuzz_join_network(network, data, size, room);
  tn_text_clear(&changed);
  return size;
}
