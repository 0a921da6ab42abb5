#include <errno.h>

#include "system.h"

const command commands[] = {
    {"build", "MODEL -o ENGINE",
     "Build an engine from an ONNX model or a Caffe network, and save it",
     FOR_ALL | FOR_MODELS | FOR_BUILD, command_build},
    {"run", "FILE [PICTURE]...", "Run a model or an engine on pictures or .npy files",
     FOR_ALL | FOR_MODELS | FOR_ENGINES | FOR_RUN, command_run},
    {"inspect", "FILE",
     "Show the inputs, outputs, steps, tactics and memory of a model or an engine",
     FOR_ALL | FOR_MODELS | FOR_ENGINES | FOR_REPORTS, command_inspect},
    {"bench", "FILE", "Time a model or an engine on random inputs",
     FOR_ALL | FOR_MODELS | FOR_ENGINES | FOR_BENCH | FOR_REPORTS, command_bench},
    {"check", "FILE", "Find the first step that overflows, drifts or writes outside its output",
     FOR_ALL | FOR_MODELS | FOR_ENGINES | FOR_CHECK | FOR_REPORTS, command_check},
    {"export", "FILE -o MODEL.onnx", "Write a model or an engine as standard ONNX",
     FOR_ALL | FOR_MODELS | FOR_ENGINES | FOR_EXPORT, command_export},
    {"doctor", "", "Show the GPUs, driver and libraries found, and how to get what is missing",
     FOR_ALL | FOR_REPORTS, command_doctor},
    {"trtexec", "", "Build and time an engine, with the flags of TensorRT's trtexec",
     .run_words = command_trtexec},
    {"completion", "", "Print the script that completes these commands in bash, zsh or fish",
     .run_words = command_completion},
    {0},
};

static void print_help(FILE *to) {
  fprintf(to,
          "Tenon runs neural networks on NVIDIA GPUs and on CPUs.\n\nusage: tenon COMMAND "
          "[OPTIONS]\n\n");
  for (const command *c = commands; c->name; c++) fprintf(to, "  %-12s%s\n", c->name, c->summary);
  fprintf(to,
          "\n'tenon COMMAND --help' lists a command's options, and 'tenon --version' gives the "
          "release.\n");
}

static int dispatch(char **words) {
  const command *c = commands;
  while (c->name && strcmp(words[0], c->name) != 0) c++;
  if (!c->name) fail(EXIT_USAGE, "there is no command '%s'; see 'tenon --help'", words[0]);
  if (c->run_words) {
    c->run_words(words + 1);
    return EXIT_SUCCESS;
  }
  arguments args;
  parse_arguments(c, words + 1, &args);
  console_start(args.level);
  tn_plugin **plugins = load_plugins(&args);
  c->run(&args);
  unload_plugins(&args, plugins);
  clear_arguments(&args);
  return args.exit_status;
}

int main(int argc, char **argv) {
  // Through a link of that name, it serves the scripts that call trtexec.
  const char *name = argc ? file_name(argv[0]) : "";
  bool is_trtexec = strcmp(name, "trtexec") == 0 || strcmp(name, "trtexec.exe") == 0;
  if (argc < 2 && !is_trtexec) {
    print_help(stderr);
    return EXIT_USAGE;
  }
  int exit_status = EXIT_SUCCESS;
  if (is_trtexec)
    command_trtexec(argv + 1);
  else if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)
    print_help(stdout);
  else if (strcmp(argv[1], "--version") == 0)
    printf("tenon %s\n", tn_version());
  else
    exit_status = dispatch(argv + 1);
  if (fflush(stdout) != 0 || ferror(stdout))
    fail(EXIT_REFUSED, "cannot write the results: %s", strerror(errno));
  return exit_status;
}
