#include "backends/cuda/codegen.h"

#include "backends/cuda/nvrtc.h"
#include "backends/cuda/quick.h"

void tn_source_stamp(const tn_backend *backend, tn_text *source) {
  tn_text_add(source, "// Tenon %s for %s, with headers %s\n", TN_VERSION, backend->target,
              tn_embedded_hash);
}

void tn_gpu_source(const tn_site *site, const tn_tactic *tactic, int variant, tn_text *out_source) {
  tn_source_stamp(site->backend, out_source);
  ((const tn_cuda_tactic *)tactic)->source(site, variant, out_source);
}

void tn_gpu_copy_source(const tn_backend *backend, tn_text *out_source) {
  tn_source_stamp(backend, out_source);
  tn_source_begin_tuned(out_source);
  tn_source_include(out_source, "copy.cu");
}

void tn_source_define(tn_text *source, const char *name, int64_t value) {
  tn_text_add(source, "#define %s %" PRId64 "\n", name, value);
}

void tn_source_include(tn_text *source, const char *file) {
  tn_text_add(source, "#include \"backends/cuda/kernels/%s\"\n", file);
}

void tn_source_begin(tn_text *source, int kernel_rank, int kernel_inputs, bool in_double) {
#define FORMAT(id, name, size) #id " = %d, "
#define NUMBER(id, name, size) id,
  tn_text_add(source, "enum { " TN_TYPES(FORMAT) "};\ntypedef %s tn_real;\n",
              TN_TYPES(NUMBER) in_double ? "double" : "float");
  tn_source_define(source, "TN_KERNEL_RANK", kernel_rank);
  tn_source_define(source, "TN_KERNEL_INPUTS", kernel_inputs);
  tn_source_include(source, "common.cuh");
}

void tn_source_begin_tuned(tn_text *source) { tn_source_begin(source, TN_IMAGE_RANK, 1, false); }

const char *tn_register_name(tn_type type) {
  static const char *const names[TN_AS_COUNT] = {"float", "double", "int64_t", "uint64_t"};
  return names[tn_register_for(type)];
}

// By its bits, which is exact, covers infinities, and does not depend on the locale.
static void add_literal(tn_text *source, tn_type type, double literal) {
  int64_t bits = tn_truncate(type, literal);
  if (tn_is_real(type)) memcpy(&bits, &literal, sizeof bits);
  if (tn_register_for(type) == TN_AS_FLOAT)
    tn_text_add(source, "__uint_as_float(0x%" PRIx32 "u)", tn_float_bits((float)literal));
  else
    tn_text_add(source, "%s(0x%" PRIx64 "ull)", type == TN_FLOAT64 ? "__longlong_as_double" : "(T)",
                (uint64_t)bits);
}

static void add_instruction(tn_text *source, const tn_program *program, int index, bool is_quick) {
  const tn_instruction *instruction = &program->instructions[index];
  tn_type type = instruction->argument_type;
  const char *result = tn_register_name(instruction->type);
  tn_text_add(source, "  %s t%d;\n  { typedef %s T; const bool is_signed = %d;", result, index,
              tn_register_name(type), type != TN_UINT64);
  for (int i = 0; i < TN_MAX_ARGUMENTS; i++) {
    const tn_argument *argument = &instruction->arguments[i];
    if (!argument->source) continue;
    tn_text_add(source, " const T %c = ", 'a' + i);
    if (argument->source == TN_FROM_LITERAL)
      add_literal(source, type, argument->literal);
    else if (argument->source == TN_FROM_RESULT)
      tn_text_add(source, "result");
    else
      tn_text_add(source, "%c%d", argument->source == TN_FROM_OPERAND ? 'x' : 't', argument->index);
    tn_text_add(source, ";");
  }
  const char *expression = is_quick ? tn_quick_expression(program, index) : NULL;
  if (!expression)
    expression =
        tn_is_real(type) ? instruction->op->scalar->real : instruction->op->scalar->integer;
  if (tn_instruction_converts(instruction))
    tn_text_add(source, " t%d = convert<%s>(%d, (T)(%s)); }\n", index, result, instruction->type,
                expression);
  else
    tn_text_add(source, " t%d = (T)(%s); }\n", index, expression);
}

static void add_program(tn_text *source, const tn_program *program, bool is_quick) {
  int count = program ? program->count : 0;
  for (int i = 0; i < count; i++) add_instruction(source, program, i, is_quick);
  if (count)
    tn_text_add(source, "  const auto value = t%d;\n", count - 1);
  else
    tn_text_add(source, "  const auto value = result;\n");
}

void tn_source_program(tn_text *source, const tn_program *program) {
  add_program(source, program, false);
}

void tn_source_quick_program(tn_text *source, const tn_program *program) {
  add_program(source, program, true);
}
