// Parses a command's words by the table of options, which also gives its help.
#include "pictures/pictures.h"

static _Noreturn void print_help(const command *c) {
  printf("%s.\n\nusage: tenon %s %s%s[OPTIONS]\n\n", c->summary, c->name, c->usage,
         *c->usage ? " " : "");
  for (const option *o = options; o->flag; o++)
    if (o->groups & c->takes)
      printf("  %s %-*s %s\n", o->flag, 29 - (int)strlen(o->flag), o->value ? o->value : "",
             o->help);
  if (c->takes & FOR_MODELS) printf("\nNAME= may be left out where there is one tensor.\n");
  exit(EXIT_SUCCESS);
}

const option *find_option(const command *c, const char *word, size_t length) {
  for (const option *o = options; o->flag; o++)
    if (o->groups & c->takes && strlen(o->flag) == length && !strncmp(o->flag, word, length))
      return o;
  return NULL;
}

// Takes "--flag value" or "--flag=value", and returns the last word that it used.
static char **apply_option(const command *c, char **words, arguments *args) {
  size_t length = strcspn(*words, "=");
  const option *o = find_option(c, *words, length);
  if (!o)
    fail(EXIT_USAGE, "'%s' has no option %.*s; see 'tenon %s --help'", c->name, (int)length, *words,
         c->name);
  char *value = (*words)[length] ? *words + length + 1 : o->value ? *++words : NULL;
  if (o->value && !value) fail(EXIT_USAGE, "%s needs a value: %s", o->flag, o->value);
  if (!o->value && value) fail(EXIT_USAGE, "%s takes no value", o->flag);
  if ((o->groups & c->takes) == FOR_MODELS) args->build_flag = o->flag;
  o->apply(args, o, value);
  return words;
}

void parse_arguments(const command *c, char **words, arguments *args) {
  *args = (arguments){
      .command = c->name, .build.struct_size = sizeof args->build, .level = TN_LOG_INFO};
  for (char **word = words; *word && strcmp(*word, "--") != 0; word++)
    if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) print_help(c);
  for (bool options_ended = false; *words; words++) {
    if (!options_ended && strcmp(*words, "--") == 0)
      options_ended = true;
    else if (!options_ended && **words == '-')
      words = apply_option(c, words, args);
    else if (*c->usage && !args->file)
      args->file = *words;
    else if (c->takes & FOR_RUN && names_pictures(*words))  // As a shell expands *.jpg.
      add_word(&args->inputs, *words);
    else
      fail(EXIT_USAGE, "'%s' is one argument too many; see 'tenon %s --help'", *words, c->name);
  }
  if ((*c->usage && !args->file) || (c->takes & (FOR_BUILD | FOR_EXPORT) && !args->target_path))
    fail(EXIT_USAGE, "usage: tenon %s %s [OPTIONS]; see 'tenon %s --help'", c->name, c->usage,
         c->name);
}

void clear_arguments(arguments *args) {
  void *lists[] = {args->shapes.items,
                   args->min_shapes.items,
                   args->max_shapes.items,
                   (void *)args->chosen_outputs.items,
                   (void *)args->kept_nodes.items,
                   (void *)args->plugins.items,
                   (void *)args->inputs.items,
                   (void *)args->outputs.items,
                   args->metadata};
  for (size_t i = 0; i < COUNT(lists); i++) free(lists[i]);
  for (int i = 0; i < SETTINGS; i++) free(args->settings[i]);
}
