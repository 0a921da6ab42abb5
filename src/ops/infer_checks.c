// The checks of an input that the shape rules of every family use.
#include "ops/infer.h"

tn_status tn_infer_check_rank(const tn_infer *in, int index, int least, int most) {
  int rank = tn_infer_input(in, index)->rank;
  if (rank >= least && rank <= most) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s has rank %d, but needs %s %d",
                  tn_infer_phrase(in, index).text, rank,
                  least == most  ? "rank"
                  : rank < least ? "at least"
                                 : "at most",
                  rank < least ? least : most);
}

tn_status tn_infer_check_type(const tn_infer *in, int index) {
  const tn_info *first = tn_infer_input(in, 0), *other = tn_infer_input(in, index);
  if (!other || other->type == first->type) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s is %s, but input %s is %s; they must agree",
                  tn_infer_phrase(in, 0).text, tn_type_name(first->type),
                  tn_infer_phrase(in, index).text, tn_type_name(other->type));
}

// "int8, int16 or int32"
static tn_phrase types_phrase(unsigned types) {
  tn_phrase phrase = {""};
  for (unsigned left = types; left; left &= left - 1) {
    const char *joint = left == types ? "" : left & (left - 1) ? ", " : " or ";
    tn_phrase_add(&phrase, "%s%s", joint, tn_type_name((tn_type)__builtin_ctz(left)));
  }
  return phrase;
}

tn_status tn_infer_check_type_in(const tn_infer *in, int index, unsigned types) {
  const tn_info *input = tn_infer_input(in, index);
  if (!input || (!input->is_sequence && tn_type_in(input->type, types))) return NULL;
  return tn_error(
      TN_INVALID_FORMAT, "input %s is %s, but must be %s", tn_infer_phrase(in, index).text,
      input->is_sequence ? "a sequence" : tn_type_name(input->type), types_phrase(types).text);
}

tn_status tn_infer_check_single(const tn_infer *in, int index, unsigned types) {
  TN_TRY(tn_infer_check_type_in(in, index, types));
  const tn_info *input = tn_infer_input(in, index);
  if (!input || !tn_info_is_concrete(input) || tn_info_count(input) == 1) return NULL;
  return tn_error(TN_INVALID_FORMAT, "input %s must have one element",
                  tn_infer_phrase(in, index).text);
}

tn_status tn_infer_check_operand(const tn_info *given, const char *role, const tn_info *wanted) {
  bool fits = given->type == wanted->type && given->rank == wanted->rank;
  for (int axis = 0; fits && axis < given->rank; axis++)
    fits = !tn_dim_differ(given->dims[axis], wanted->dims[axis]);
  if (fits) return NULL;
  return tn_error(TN_INVALID_FORMAT, "%s must be %s %s, not %s %s", role,
                  tn_type_name(wanted->type), tn_info_phrase(wanted).text,
                  tn_type_name(given->type), tn_info_phrase(given).text);
}
