#include "plan/tactic.h"

#include "base/hash.h"

tn_fit tn_fits_all(const tn_site *site, int variant) {
  (void)site, (void)variant;
  return TN_FITS_ANY_SHAPE;
}

tn_status tn_choice_refusal(const tn_choice *choice) {
  return tn_error(TN_INTERNAL, "%s does not fit its step", tn_choice_phrase(choice).text);
}

tn_phrase tn_choice_phrase(const tn_choice *choice) {
  tn_phrase phrase = {""};
  tn_phrase_add(&phrase, "%s", choice->tactic->name);
  if (choice->tactic->describe) choice->tactic->describe(choice, &phrase);
  return phrase;
}

uint64_t tn_choice_id(const tn_choice *choice) {
  uint64_t id = tn_hash_int(tn_hash_text(0, choice->tactic->name), choice->variant);
  return tn_hash(id, choice->options, sizeof choice->options);
}

int tn_choice_compare(const void *left, const void *right) {
  const tn_choice *a = left, *b = right;
  if (a->seconds != b->seconds) return a->seconds < b->seconds ? -1 : 1;
  uint64_t a_id = tn_choice_id(a), b_id = tn_choice_id(b);
  return (a_id > b_id) - (a_id < b_id);
}

static uint64_t hash_view(uint64_t seed, const tn_view *view) {
  size_t bytes = (size_t)view->rank * sizeof(int64_t);
  return tn_hash(tn_hash(tn_hash_int(seed, view->type), view->dims, bytes), view->strides, bytes);
}

uint64_t tn_step_signature(const tn_site *site, const tn_call *call) {
  uint64_t hash = tn_hash_text(site->precision, call->op->name);
  hash = tn_program_hash(tn_hash(hash, call->params, call->op->params_size), call->program);
  hash = hash_view(hash, &call->args.out);
  for (int i = 0; i < call->args.input_count; i++) hash = hash_view(hash, &call->args.in[i]);
  for (int i = 0; i < call->operand_count; i++) hash = hash_view(hash, &call->operands[i]);
  for (int i = 0; i < site->node->input_count; i++) {
    const tn_value *input = site->node->inputs[i].value;
    hash = tn_hash_int(hash, input && input->info.constant);
  }
  return hash;
}
