#include "backends/cpu/tactics/epilogue.h"

#include "backends/cpu/tactics/idioms.h"

// A program runs one instruction at a time over a block of at most this many elements. Where some
// tensor lies across the rows, blocks are narrow, so that they use whole cache lines of it.
enum { BLOCK = 512, CROSSED_COLUMNS = 32 };

bool tn_program_is_of_floats(const tn_program *program) {
  for (int i = 0; program && i < program->count; i++) {
    const tn_instruction *instruction = &program->instructions[i];
    if (tn_register_for(instruction->type) != TN_AS_FLOAT || tn_instruction_converts(instruction))
      return false;
  }
  return true;
}

static void prepare_instruction(tn_epilogue *e, int index) {
  const tn_instruction *instruction = &e->program->instructions[index];
  e->functions[index] = e->isa->find_function(instruction->op);
  for (int i = 0; i < TN_MAX_ARGUMENTS; i++) {
    const tn_argument *argument = &instruction->arguments[i];
    e->literals[index][i] = (float)argument->literal;
    e->reads_results |= argument->source == TN_FROM_RESULT;
    if (argument->source == TN_FROM_OPERAND) e->read_operands |= 1u << argument->index;
  }
}

void tn_epilogue_init(tn_epilogue *e, const tn_job *job, const int *order, int column_axes,
                      const tn_program *program) {
  if (program && !program->count) program = NULL;
  bool is_of_floats = tn_program_is_of_floats(program);
  e->job = job;
  e->isa = tn_job_isa(job);
  e->sink = tn_plain_sink(NULL, 0);
  e->program = program && is_of_floats ? &e->condensed : NULL;
  e->afterwards = is_of_floats ? NULL : program;
  e->read_operands = 0;
  e->reads_results = false;
  if (e->program) tn_program_condense(program, &e->condensed);
  for (int i = 0; e->program && i < e->program->count; i++) prepare_instruction(e, i);
  tn_matrix_init(&e->out, &job->call.args.out, order, column_axes);
  e->is_crossed = e->out.first.step > 1;
  for (int i = 0; i < job->call.operand_count; i++) {
    tn_matrix_init(&e->operands[i], &job->call.operands[i], order, column_axes);
    e->is_crossed |= e->operands[i].first.step > 1;
  }
}

void tn_epilogue_fill_sink(tn_epilogue *e, int residual) {
  if (residual >= 0) {
    e->sink.residual = (const float *)e->operands[residual].first.data;
    e->sink.residual_pitch = e->operands[residual].first.pitch;
  }
  if (!e->program || e->program->count != 1) return;
  const tn_instruction *only = e->program->instructions;
  if (only->arguments[0].source != TN_FROM_RESULT) return;
  if (only->op == &tn_op_relu) {
    e->sink.least = 0;
    e->program = NULL;
  } else if (only->op == &tn_op_clip && only->arguments[1].source == TN_FROM_LITERAL &&
             only->arguments[2].source == TN_FROM_LITERAL) {
    e->sink.least = e->literals[0][1];
    e->sink.most = e->literals[0][2];
    e->program = NULL;
  }
}

typedef struct {
  _Alignas(64) float numbers[BLOCK];
} block;

typedef struct {
  const float *results, *operands[TN_MAX_OPERANDS], *values[TN_MAX_INSTRUCTIONS];
  block loaded_results, loaded[TN_MAX_OPERANDS], computed[TN_MAX_INSTRUCTIONS];
  block literals[TN_MAX_ARGUMENTS];
} machine;

// NULL unless the matrix's own memory is that block.
static float *dense_block(const tn_matrix *matrix, tn_tile tile) {
  return tile.rows == 1 || matrix->first.pitch == tile.columns ? tn_matrix_rows(matrix, tile)
                                                               : NULL;
}

static const float *load(const tn_isa *isa, const tn_matrix *matrix, tn_tile tile, block *spare) {
  const float *own = dense_block(matrix, tile);
  if (!own) tn_matrix_read(isa, matrix, tile, tn_reals_of_rows(spare->numbers, tile.columns));
  return own ? own : spare->numbers;
}

static void run_scalar_expression(const tn_epilogue *e, machine *m, int index,
                                  const tn_numbers *arguments, int64_t count) {
  const void *blocks[TN_MAX_ARGUMENTS];
  for (int i = 0; i < TN_MAX_ARGUMENTS; i++) {
    blocks[i] = arguments[i].is_single ? m->literals[i].numbers : arguments[i].data;
    if (arguments[i].is_single)
      e->isa->copy((tn_cells){m->literals[i].numbers, 0, 1},
                   (tn_cells){(float *)arguments[i].data, 0, 0}, 1, count);
  }
  e->program->instructions[index].op->scalar->blocks[TN_AS_FLOAT](
      blocks, m->computed[index].numbers, (int)count, e->job->call.args.reporter);
}

// Gives the instruction's values, which are at `wanted` if that is set and they can go there.
static const float *execute(const tn_epilogue *e, machine *m, int index, int64_t count,
                            float *wanted) {
  const tn_instruction *instruction = &e->program->instructions[index];
  tn_numbers arguments[TN_MAX_ARGUMENTS] = {{e->literals[index], true}};
  for (int i = 0; i < TN_MAX_ARGUMENTS; i++) {
    int which = instruction->arguments[i].index;
    switch (instruction->arguments[i].source) {
      case TN_FROM_NOWHERE: arguments[i] = arguments[0]; break;
      case TN_FROM_RESULT: arguments[i] = (tn_numbers){m->results}; break;
      case TN_FROM_OPERAND: arguments[i] = (tn_numbers){m->operands[which]}; break;
      case TN_FROM_INSTRUCTION: arguments[i] = (tn_numbers){m->values[which]}; break;
      case TN_FROM_LITERAL: arguments[i] = (tn_numbers){&e->literals[index][i], true}; break;
    }
  }
  if (instruction->op == &tn_op_identity && !arguments[0].is_single) return arguments[0].data;
  float *out = wanted && e->functions[index] ? wanted : m->computed[index].numbers;
  if (e->functions[index])
    e->functions[index](arguments, out, count);
  else
    run_scalar_expression(e, m, index, arguments, count);
  return out;
}

// Operands that are the same in every row stay loaded from the block above.
static void run_block(const tn_epilogue *e, machine *m, tn_tile tile, bool is_top) {
  for (int i = 0; e->read_operands >> i; i++) {
    const tn_matrix *operand = &e->operands[i];
    if (e->read_operands >> i & 1 && (is_top || operand->rank > 1 || operand->first.pitch))
      m->operands[i] = load(e->isa, operand, tile, &m->loaded[i]);
  }
  float *out = dense_block(&e->out, tile);
  const float *last = NULL;
  for (int i = 0; i < e->program->count; i++)
    last = m->values[i] =
        execute(e, m, i, tile.rows * tile.columns, i + 1 == e->program->count ? out : NULL);
  if (last != out)
    tn_matrix_write(e->isa, &e->out, tile, tn_reals_of_rows((float *)last, tile.columns));
}

static void run_program(const tn_epilogue *e, tn_tile tile, const tn_reals *results) {
  machine m;
  tn_matrix own = {.first = results ? *results : (tn_reals){0}, .rank = 1};
  own.pitches[0] = own.first.pitch;
  int64_t width = tile.columns, most = e->is_crossed && tile.rows > 1 ? CROSSED_COLUMNS : BLOCK;
  if (width > most) width = tn_even_part(width, most, e->isa->lanes);
  const int64_t height = BLOCK / width;
  for (int64_t c = 0; c < tile.columns; c += width) {
    for (int64_t r = 0; r < tile.rows; r += height) {
      tn_tile part = {r, c, tn_min(height, tile.rows - r), tn_min(width, tile.columns - c)};
      tn_tile place = {tile.row + r, tile.column + c, part.rows, part.columns};
      if (e->reads_results)
        m.results =
            load(e->isa, results ? &own : &e->out, results ? part : place, &m.loaded_results);
      run_block(e, &m, place, r == 0);
    }
  }
}

void tn_epilogue_finish(const tn_epilogue *e, tn_tile tile, const tn_reals *results) {
  if (e->program)
    run_program(e, tile, results);
  else if (results)
    tn_matrix_write(e->isa, &e->out, tile, *results);
}
