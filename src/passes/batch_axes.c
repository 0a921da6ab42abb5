#include "passes/batch_axes.h"

#include <ctype.h>

#include "ops/infer.h"

typedef struct {
  const tn_node *node;
  int input, axis, output;
  int rank, output_rank;
} question;

static int rank_of(const tn_node *node, int input) { return tn_node_input(node, input)->info.rank; }

static int64_t from_start(int64_t axis, int rank) { return axis < 0 ? axis + rank : axis; }

static int axis_attribute(const tn_node *node, int64_t fallback) {
  return (int)from_start(tn_node_int(node, "axis", fallback), rank_of(node, 0));
}

// From the attribute, or else from the input. False unless they are absent or known.
static bool read_ints(const tn_node *node, const char *name, int input, tn_ints *out_ints) {
  const tn_attribute *attribute = tn_node_attribute(node, name);
  const tn_value *value = input >= 0 ? tn_node_input(node, input) : NULL;
  *out_ints = (tn_ints){.given = attribute || value};
  if (!attribute)
    return !value || (tn_info_elements(&value->info, out_ints) && tn_ints_are_known(out_ints));
  if (attribute->count > TN_MAX_RANK) return false;
  for (; (size_t)out_ints->count < attribute->count; out_ints->count++)
    out_ints->items[out_ints->count] = tn_dim_of(attribute->ints[out_ints->count]);
  return true;
}

static int find_axis(const tn_ints *axes, int axis, int rank) {
  for (int i = 0; i < axes->count; i++)
    if (from_start(axes->items[i].value, rank) == axis) return i;
  return -1;
}

int tn_node_axis_entry(const tn_node *node, int axes_input, int axis) {
  tn_ints axes;
  if (!read_ints(node, "axes", axes_input, &axes)) return -1;
  return axes.given ? find_axis(&axes, axis, rank_of(node, 0)) : axis;
}

// ---- Operators that keep their axes ----

static int aligned(const question *q) { return q->axis + q->output_rank - q->rank; }

static int first_aligned(const question *q) { return q->input ? TN_MIXED : aligned(q); }

// A second output would be MaxPool's indices, which count the batch, or a norm's new statistics.
static int images(const question *q) {
  if (q->output || tn_node_int(q->node, "training_mode", 0)) return TN_MIXED;
  return !q->input && !q->axis ? 0 : TN_MIXED;
}

static int leading(const question *q) { return q->input < 2 && !q->axis ? 0 : TN_MIXED; }

static int beside(const question *q, int64_t fallback) {
  return q->axis == axis_attribute(q->node, fallback) ? TN_MIXED : q->axis;
}

static int all_beside_axis(const question *q) { return beside(q, 0); }

static int beside_axis(const question *q) { return q->input ? TN_MIXED : beside(q, 0); }

static int beside_last(const question *q) { return q->input ? TN_MIXED : beside(q, -1); }

static int softmax(const question *q) {
  if (q->node->opset >= 13) return beside(q, -1);
  return q->axis < axis_attribute(q->node, 1) ? q->axis : TN_MIXED;
}

static int layer_norm(const question *q) {
  int axis = aligned(q);
  return axis < axis_attribute(q->node, -1) ? axis : TN_MIXED;
}

static int quantize(const question *q) {
  if (q->input || tn_node_int(q->node, "block_size", 0)) return TN_MIXED;
  return tn_info_count(&tn_node_input(q->node, 1)->info) == 1 ? q->axis : beside(q, 1);
}

static int cumulate(const question *q) {
  tn_ints axes;
  if (q->input || !read_ints(q->node, "axis", 1, &axes)) return TN_MIXED;
  return find_axis(&axes, q->axis, q->rank) < 0 ? q->axis : TN_MIXED;
}

static int triangle(const question *q) {
  return !q->input && q->axis < q->rank - 2 ? q->axis : TN_MIXED;
}

static int pad(const question *q) {
  tn_ints pads, axes;
  if (q->input || !read_ints(q->node, "pads", 1, &pads) || !read_ints(q->node, "axes", 3, &axes))
    return TN_MIXED;
  int at = tn_node_axis_entry(q->node, 3, q->axis);
  return at < 0 || (!pads.items[at].value && !pads.items[at + pads.count / 2].value) ? q->axis
                                                                                     : TN_MIXED;
}

// Exporters write x[:, 1:] with a slice of the first axis too, from 0 to some huge end.
static int slice(const question *q) {
  tn_ints axes, starts, ends, steps;
  if (q->input || !read_ints(q->node, "axes", 3, &axes)) return TN_MIXED;
  if (axes.given && find_axis(&axes, q->axis, q->rank) < 0) return q->axis;
  if (!read_ints(q->node, "starts", 1, &starts) || !read_ints(q->node, "ends", 2, &ends) ||
      !read_ints(q->node, "steps", 4, &steps))
    return TN_MIXED;
  int at = tn_node_axis_entry(q->node, 3, q->axis);
  bool is_whole =
      at >= starts.count || (!starts.items[at].value && ends.items[at].value >= INT32_MAX &&
                             (!steps.given || steps.items[at].value == 1));
  return is_whole ? q->axis : TN_MIXED;
}

// Whether an axis whose size stays is certainly copied.
static bool resizes_plainly(const tn_node *node) {
  const char *coordinates = tn_node_string(node, "coordinate_transformation_mode", "");
  if (strcmp(tn_node_string(node, "keep_aspect_ratio_policy", "stretch"), "stretch") != 0 ||
      strcmp(coordinates, "tf_crop_and_resize") == 0)
    return false;
  return strcmp(coordinates, "tf_half_pixel_for_nn") != 0 ||
         (strcmp(tn_node_string(node, "mode", "nearest"), "nearest") == 0 &&
          !strstr(tn_node_string(node, "nearest_mode", ""), "ceil"));
}

static int resize(const question *q) {
  if (q->input || !resizes_plainly(q->node)) return TN_MIXED;
  int at = tn_node_axis_entry(q->node, -1, q->axis);
  const tn_value *sizes = tn_node_input(q->node, 3);
  if (at < 0 || (sizes && tn_info_count(&sizes->info))) return q->axis;
  const tn_attribute *listed = tn_node_attribute(q->node, "scales");
  if (listed) return listed->floats[at] == 1 ? q->axis : TN_MIXED;
  const tn_tensor *scales = tn_node_input(q->node, q->node->input_count > 2 ? 2 : 1)->info.constant;
  return scales && ((const float *)scales->data)[at] == 1 ? q->axis : TN_MIXED;
}

// ---- Operators that add, remove or move axes ----

static int without(const question *q, const tn_ints *axes) {
  if (q->input || find_axis(axes, q->axis, q->rank) >= 0) return TN_MIXED;
  int axis = q->axis;
  for (int i = 0; i < axes->count && q->output_rank < q->rank; i++)
    axis -= from_start(axes->items[i].value, q->rank) < q->axis;
  return axis;
}

static int reduce(const question *q) {
  tn_ints axes;
  if (!read_ints(q->node, "axes", 1, &axes)) return TN_MIXED;
  return axes.count || tn_node_int(q->node, "noop_with_empty_axes", 0) ? without(q, &axes)
                                                                       : TN_MIXED;
}

static int arg_extreme(const question *q) {
  return without(q, &(tn_ints){1, {tn_dim_of(axis_attribute(q->node, 0))}});
}

static int unsqueeze(const question *q) {
  tn_ints axes;
  if (q->input || !read_ints(q->node, "axes", 1, &axes)) return TN_MIXED;
  int axis = q->axis;
  for (int at = 0; at <= axis; at++) axis += find_axis(&axes, at, q->output_rank) >= 0;
  return axis;
}

static int transpose(const question *q) {
  tn_ints perm;
  if (!read_ints(q->node, "perm", -1, &perm)) return TN_MIXED;
  return perm.given ? find_axis(&perm, q->axis, q->rank) : q->rank - 1 - q->axis;
}

static int gather(const question *q) {
  int along = axis_attribute(q->node, 0);
  if (q->input) return along + q->axis;
  return q->axis < along ? q->axis : q->axis > along ? aligned(q) : TN_MIXED;
}

// ---- Products ----

static int matmul(const question *q) {
  int from_end = q->rank - q->axis;
  bool is_other_a_vector = rank_of(q->node, 1 - q->input) == 1;
  if (q->rank == 1 || from_end == 1 + q->input) return TN_MIXED;
  if (q->input && from_end == 1) return q->output_rank - 1;
  return aligned(q) + is_other_a_vector;
}

static int gemm(const question *q) {
  if (q->input == 2) return aligned(q);
  bool is_transposed = tn_node_int(q->node, q->input ? "transB" : "transA", 0) != 0;
  return (q->axis ^ is_transposed) == q->input ? q->input : TN_MIXED;
}

// The letter of each axis in a term of an equation. An ellipsis gives digits, counted from its end.
static void spell(const char *term, int rank, char *letters) {
  size_t length = strcspn(term, ",-");
  int count = 0, unnamed = rank;
  for (size_t i = 0; i < length; i++) unnamed -= isalpha((unsigned char)term[i]) != 0;
  for (size_t i = 0; i < length; i++) {
    while (term[i] == '.' && unnamed > 0) letters[count++] = (char)('0' + --unnamed);
    if (isalpha((unsigned char)term[i])) letters[count++] = term[i];
  }
  letters[count] = '\0';
}

static int einsum(const question *q) {
  const char *term = tn_node_string(q->node, "equation", ""), *result = strchr(term, '>');
  if (!result) return TN_MIXED;
  for (int i = 0; i < q->input; i++) term = strchr(term, ',') + 1;
  char given[TN_MAX_RANK + 1] = "", kept[TN_MAX_RANK + 1] = "";
  spell(term, q->rank, given);
  spell(result + 1, q->output_rank, kept);
  char letter = given[q->axis];
  const char *at = strchr(kept, letter);
  return at && strchr(given, letter) == strrchr(given, letter) ? (int)(at - kept) : TN_MIXED;
}

// The mask broadcasts to [batch, heads, queries, keys].
static int attention(const question *q) {
  return q->axis + (q->input == 3 ? 4 - q->rank : 0) ? TN_MIXED : 0;
}

static int recurrent(const question *q) {
  enum { LENGTHS = 4, HIDDEN, CELL };
  int axis = !tn_node_int(q->node, "layout", 0);
  bool is_sequence_or_state = !q->input || q->input == HIDDEN || q->input == CELL;
  if (q->input != LENGTHS && (!is_sequence_or_state || q->axis != axis)) return TN_MIXED;
  return q->output ? axis : 2 * axis;
}

// ---- The table ----

typedef struct {
  int (*follow)(const question *q);
  bool broadcasts;
  const char *names;
} axis_rule;

// The first also serves every operator that is a scalar expression.
static const axis_rule rules[] = {
    {aligned, true, "BitShift Identity IsInf Mean Sum Where"},
    {first_aligned, true, "CastLike Expand Tile"},
    {images, false,
     "AveragePool BatchNormalization Col2Im Conv ConvInteger ConvTranspose DepthToSpace "
     "GlobalAveragePool GlobalLpPool GlobalMaxPool GroupNormalization InstanceNormalization LRN "
     "LpPool MaxPool QLinearConv STFT SpaceToDepth"},
    {leading, false, "GridSample"},
    {all_beside_axis, false, "Concat GatherElements"},
    {beside_axis, false, "Split"},
    {beside_last, false, "LpNormalization TopK"},
    {softmax, false, "Hardmax LogSoftmax Softmax"},
    {layer_norm, true, "LayerNormalization RMSNormalization"},
    {quantize, false, "DequantizeLinear QuantizeLinear"},
    {cumulate, false, "CumSum"},
    {triangle, false, "Trilu"},
    {pad, false, "Pad"},
    {slice, false, "Slice"},
    {resize, false, "Resize Upsample"},
    {reduce, false,
     "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
     "ReduceSum ReduceSumSquare Squeeze"},
    {arg_extreme, false, "ArgMax ArgMin"},
    {unsqueeze, false, "Unsqueeze"},
    {transpose, false, "Transpose"},
    {gather, false, "Gather"},
    {matmul, true, "MatMul"},
    {gemm, true, "Gemm"},
    {einsum, false, "Einsum"},
    {attention, false, "Attention"},
    {recurrent, false, "GRU LSTM RNN"},
};

bool tn_node_is_among(const tn_node *node, const char *names) {
  if (node->op->kind == TN_OP_PLUGIN) return false;  // Its name promises nothing.
  size_t length = strlen(node->op->name);
  for (const char *at = names; (at = strstr(at, node->op->name)); at += length)
    if ((at == names || at[-1] == ' ') && (!at[length] || at[length] == ' ')) return true;
  return false;
}

static const axis_rule *rule_for(const tn_node *node) {
  for (size_t i = 0; i < TN_COUNT(rules); i++)
    if (tn_node_is_among(node, rules[i].names)) return &rules[i];
  return node->op->scalar ? rules : NULL;
}

int tn_node_follow_axis(const tn_node *node, int input, int axis, int output) {
  const axis_rule *rule = rule_for(node);
  question q = {node, input, axis, output, rank_of(node, input), node->outputs[output]->info.rank};
  int found = rule ? rule->follow(&q) : TN_MIXED;
  return found >= 0 && found < q.output_rank ? found : TN_MIXED;
}

bool tn_node_broadcasts(const tn_node *node) {
  const axis_rule *rule = rule_for(node);
  return rule && rule->broadcasts;
}
