// Each shell's script only asks the command what may come next, so it never goes out of date. Where
// there is no answer, the shell completes files' names.
#include "cli.h"

static const struct {
  const char *shell, *script;
} scripts[] = {
    {"bash",
     "_tenon() {\n"
     "  local IFS=$'\\n' line=(\"${COMP_WORDS[@]:1:COMP_CWORD}\") word\n"
     "  COMPREPLY=()\n"
     "  for word in $(\"${COMP_WORDS[0]}\" completion -- \"${line[@]}\" 2>/dev/null); do\n"
     "    COMPREPLY+=(\"${word%%$'\\t'*}\")\n"
     "  done\n"
     "}\n"
     "complete -o default -F _tenon tenon\n"},
    {"zsh",
     "_tenon() {\n"
     "  local answer=$(${words[1]} completion -- \"${(@)words[2,CURRENT]}\" 2>/dev/null)\n"
     "  local -a choices=(${${(f)answer}/$'\\t'/:})\n"
     "  if (($#choices)); then _describe tenon choices; else compset -P '*='; _files; fi\n"
     "}\n"
     "compdef _tenon tenon\n"},
    {"fish",
     "function __tenon_choices\n"
     "  set -l line (commandline -opc)\n"
     "  set -l last (commandline -ct)\n"
     "  $line[1] completion -- $line[2..] \"$last\" 2>/dev/null\n"
     "end\n"
     "complete -c tenon -n '__tenon_choices | string length -q' -f -a '(__tenon_choices)'\n"},
};

static void offer(const char *typed, const char *word, size_t length, const char *help) {
  if (strlen(typed) <= length && strncmp(typed, word, strlen(typed)) == 0)
    printf("%.*s%s%s\n", (int)length, word, *help ? "\t" : "", help);
}

// Of "auto|cpu|cuda[:N]".
static void offer_values(const char *typed, const char *values) {
  for (const char *at = strchr(values, '|') ? values : ""; *at; at += *at == '|') {
    offer(typed, at, strcspn(at, "|["), "");
    at += strcspn(at, "|");
  }
}

// The last word is the one being typed. bash makes a word of each '='.
static void offer_next(char **words, size_t count) {
  const char *typed = words[count - 1];
  const command *c = commands;
  for (; c->name && (count == 1 || strcmp(c->name, *words) != 0); c++)
    if (count == 1) offer(typed, c->name, strlen(c->name), c->summary);
  if (!c->name) return;
  if (c->run_words == command_completion && count == 2)
    for (size_t i = 0; i < COUNT(scripts); i++)
      offer(typed, scripts[i].shell, strlen(scripts[i].shell), "");
  const char *before = words[count - 2 - (count > 2 && strcmp(words[count - 2], "=") == 0)];
  const option *open = find_option(c, before, strlen(before));
  if (open && open->value) {
    offer_values(typed + (*typed == '='), open->value);
    return;
  }
  for (const option *o = options; o->flag && *typed == '-'; o++)
    if (o->groups & c->takes) offer(typed, o->flag, strlen(o->flag), o->help);
}

void command_completion(char **words) {
  static const char usage[] = "usage: tenon completion bash|zsh|fish";
  size_t count = 0;
  while (words[count]) count++;
  if (count > 1 && strcmp(*words, "--") == 0) {
    offer_next(words + 1, count - 1);
    return;
  }
  for (size_t i = 0; count == 1 && i < COUNT(scripts); i++) {
    if (strcmp(*words, scripts[i].shell) != 0) continue;
    fputs(scripts[i].script, stdout);
    return;
  }
  if (count != 1 || (strcmp(*words, "--help") != 0 && strcmp(*words, "-h") != 0))
    fail(EXIT_USAGE, "%s", usage);
  printf(
      "%s\n\nFor bash or zsh, start the shell with: source <(tenon completion bash)\n"
      "For fish, with: tenon completion fish | source\n",
      usage);
}
