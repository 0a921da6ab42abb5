// Layers that make, pick or rearrange elements.
#include "formats/caffe/lower.h"

static tn_status split(tn_lowering *l) {
  for (int i = 0; i < l->top_count; i++) l->tops[i] = TN_EMIT(l->rw, "Identity", l->x);
  return NULL;
}

// The axis had another name at first.
static tn_status read_axis_or(tn_lowering *l, const char *old_name, int *out_axis) {
  return tn_lower_axis(l, tn_fields_first(l->param, old_name) ? old_name : "axis", 1, out_axis);
}

static tn_status concat(tn_lowering *l) {
  int axis;
  tn_value **bottoms;
  TN_TRY(read_axis_or(l, "concat_dim", &axis));
  TN_TRY(TN_REGION_ALLOC(&l->net->region, bottoms, (size_t)l->bottom_count));
  for (int i = 0; i < l->bottom_count; i++) bottoms[i] = tn_lower_bottom(l, i);
  *l->tops =
      tn_emit(l->rw, "Concat", TN_ATTRIBUTES(TN_INT("axis", axis)), bottoms, l->bottom_count);
  return NULL;
}

// Cuts an axis into parts of these lengths, and the rest. Unlike a Slice, it refuses an axis that
// is too short, also in a run.
static void emit_parts(tn_rewriter *rw, tn_value *x, int axis, tn_value *lengths, tn_value **parts,
                       int count) {
  tn_value *rest =
      TN_EMIT(rw, "Sub", tn_emit_sizes(rw, x, axis, axis + 1), TN_EMIT(rw, "ReduceSum", lengths));
  tn_value *inputs[] = {x, TN_EMIT_CONCAT(rw, 0, lengths, rest)};
  tn_emit_many(rw, "Split", TN_ATTRIBUTES(TN_INT("axis", axis)), inputs, 2, parts, count);
}

static tn_status slice_equally(tn_lowering *l, int axis) {
  tn_dim size = l->x->info.dims[axis];
  if (tn_dim_known(size) && size.value % l->top_count)
    return tn_error(TN_INVALID_FORMAT, "axis %d of bottom %s does not divide into %d equal parts",
                    axis, tn_info_phrase(&l->x->info).text, l->top_count);
  tn_emit_many(l->rw, "Split",
               TN_ATTRIBUTES(TN_INT("axis", axis), TN_INT("num_outputs", l->top_count)), &l->x, 1,
               l->tops, l->top_count);
  return NULL;
}

static tn_status slice(tn_lowering *l) {
  int axis;
  int64_t *lengths;
  TN_TRY(read_axis_or(l, "slice_dim", &axis));
  if (!tn_fields_first(l->param, "slice_point")) return slice_equally(l, axis);
  TN_TRY(TN_REGION_ALLOC(&l->net->region, lengths, (size_t)l->top_count));
  int count = tn_fields_ints(l->param, "slice_point", 1, lengths, l->top_count);
  bool rises = count == l->top_count - 1;
  for (int i = count - 1; i > 0; i--) rises &= (lengths[i] -= lengths[i - 1]) > 0;
  if (!rises)
    return tn_error(TN_INVALID_FORMAT, "its %d tops need %d rising values of slice_point",
                    l->top_count, l->top_count - 1);
  emit_parts(l->rw, l->x, axis, tn_emit_ints(l->rw, lengths, count), l->tops, l->top_count);
  return NULL;
}

static tn_status crop(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  tn_value *reference = tn_lower_bottom(l, 1);
  int first, rank = l->x->info.rank;
  int64_t offsets[TN_MAX_RANK] = {0};
  TN_TRY(tn_lower_check_rank(l, 1, rank, rank));
  TN_TRY(tn_lower_axis(l, "axis", 2, &first));
  int count = tn_fields_ints(l->param, "offset", 0, offsets, rank - first);
  if (count > 1 && count != rank - first)
    return tn_error(TN_INVALID_FORMAT, "it needs 1 offset or %d, but has %d", rank - first, count);
  *l->tops = l->x;
  for (int axis = first; axis < rank; axis++) {
    int64_t offset = offsets[count > 1 ? axis - first : 0];
    tn_dim have = l->x->info.dims[axis], want = reference->info.dims[axis];
    if (!offset && tn_dim_same(have, want)) continue;
    if (tn_dim_known(have) && tn_dim_known(want) && offset + want.value > have.value)
      return tn_error(
          TN_INVALID_FORMAT, "axis %d of bottom %s does not hold that of %s at the offset %" PRId64,
          axis, tn_info_phrase(&l->x->info).text, tn_info_phrase(&reference->info).text, offset);
    tn_value *parts[3], *size = tn_emit_sizes(rw, reference, axis, axis + 1);
    emit_parts(rw, *l->tops, axis, TN_EMIT_CONCAT(rw, 0, TN_EMIT_INTS(rw, offset), size), parts, 3);
    *l->tops = parts[1];
  }
  return NULL;
}

// Puts `sizes` in the place of the axes from `first` up to `end`.
static tn_value *emit_respanned(tn_lowering *l, int first, int end, tn_value *sizes) {
  static const int64_t KEPT[TN_MAX_RANK] = {0};
  tn_rewriter *rw = l->rw;
  tn_value *after = tn_emit_sizes(rw, l->x, end, l->x->info.rank);
  return TN_EMIT(rw, "Reshape", l->x,
                 TN_EMIT_CONCAT(rw, 0, tn_emit_ints(rw, KEPT, first), sizes, after));
}

static tn_status flatten(tn_lowering *l) {
  int first, last;
  TN_TRY(tn_lower_axis(l, "axis", 1, &first));
  TN_TRY(tn_lower_axis(l, "end_axis", -1, &last));
  if (last < first) return tn_error(TN_INVALID_FORMAT, "end_axis comes before axis");
  *l->tops = first == 1 && last + 1 == l->x->info.rank
                 ? TN_EMIT(l->rw, "Flatten", l->x)
                 : emit_respanned(l, first, last + 1, TN_EMIT_INTS(l->rw, -1));
  return NULL;
}

static tn_status reshape(tn_lowering *l) {
  int rank = l->x->info.rank;
  int64_t sizes[TN_MAX_RANK], first = tn_fields_int(l->param, "axis", 0);
  int64_t spanned = tn_fields_size(l->param, "num_axes", -1, -1);
  int count = tn_fields_ints(tn_fields_message(l->param, "shape"), "dim", -1, sizes, TN_MAX_RANK);
  if (first < 0) first += rank + 1;
  int64_t end = spanned < 0 ? rank : first + spanned;
  if (first < 0 || first > rank || end > rank)
    return tn_error(TN_INVALID_FORMAT, "axis and num_axes do not lie within bottom %s",
                    tn_info_phrase(&l->x->info).text);
  *l->tops = emit_respanned(l, (int)first, (int)end, tn_emit_ints(l->rw, sizes, count));
  return NULL;
}

// The axes that are not listed follow those that are.
static tn_status permute(tn_lowering *l) {
  int64_t order[TN_MAX_RANK];
  int rank = l->x->info.rank, listed = tn_fields_ints(l->param, "order", 0, order, rank);
  for (int axis = 0, count = listed; axis < rank && count < rank; axis++) {
    bool is_listed = false;
    for (int i = 0; i < listed; i++) is_listed |= order[i] == axis;
    if (!is_listed) order[count++] = axis;
  }
  *l->tops = tn_emit_transpose(l->rw, l->x, order);
  return NULL;
}

static tn_status shuffle_channel(tn_lowering *l) {
  static const int64_t SWAP[] = {0, 2, 1, 3, 4};
  tn_rewriter *rw = l->rw;
  TN_TRY(tn_lower_check_rank(l, 0, 4, 4));
  tn_value *groups = TN_EMIT_INTS(rw, tn_fields_size(l->param, "group", 1, 1));
  tn_value *each = TN_EMIT(rw, "Div", tn_emit_sizes(rw, l->x, 1, 2), groups);
  tn_value *grouped = emit_respanned(l, 1, 2, TN_EMIT_CONCAT(rw, 0, groups, each));
  *l->tops = tn_emit_in_shape(rw, tn_emit_transpose(rw, grouped, SWAP), TN_EMIT(rw, "Shape", l->x));
  return NULL;
}

static tn_status tile(tn_lowering *l) {
  int axis;
  int64_t repeats[TN_MAX_RANK];
  TN_TRY(tn_lower_axis(l, "axis", 1, &axis));
  for (int i = 0; i < TN_MAX_RANK; i++) repeats[i] = 1;
  repeats[axis] = tn_fields_size(l->param, "tiles", 1, 0);
  if (!repeats[axis]) return tn_error(TN_INVALID_FORMAT, "tiles is missing");
  *l->tops = TN_EMIT(l->rw, "Tile", l->x, tn_emit_ints(l->rw, repeats, l->x->info.rank));
  return NULL;
}

static tn_status batch_reindex(tn_lowering *l) {
  TN_TRY(tn_lower_check_rank(l, 1, 1, 1));
  *l->tops = TN_EMIT(l->rw, "Gather", l->x, tn_emit_cast(l->rw, tn_lower_bottom(l, 1), TN_INT64));
  return NULL;
}

// The last bottom has one number for each sample, which is kept unless that is 0.
static tn_status filter(tn_lowering *l) {
  tn_rewriter *rw = l->rw;
  if (l->top_count != l->bottom_count - 1)
    return tn_error(TN_INVALID_FORMAT, "it needs one top for each bottom but the last");
  tn_value *selector =
      TN_EMIT(rw, "Reshape", tn_lower_bottom(l, l->top_count), tn_emit_sizes(rw, l->x, 0, 1));
  selector = tn_emit_cast(rw, selector, TN_BOOL);
  for (int i = 0; i < l->top_count; i++)
    l->tops[i] = TN_EMIT_WITH(rw, "Compress", TN_ATTRIBUTES(TN_INT("axis", 0)),
                              tn_lower_bottom(l, i), selector);
  return NULL;
}

static tn_status parameter(tn_lowering *l) {
  tn_shape shape = {0};
  shape.rank =
      tn_fields_ints(tn_fields_message(l->param, "shape"), "dim", 1, shape.dims, TN_MAX_RANK);
  tn_info info = tn_info_of_shape(TN_FLOAT32, &shape);
  *l->tops = tn_lower_blob(l, NULL, &info);
  return NULL;
}

// One shape or filler may serve all the tops.
static tn_status dummy_data(tn_lowering *l) {
  tn_caffe_inputs declared = {0};
  tn_status status = tn_caffe_declare_tops(l->layer, &declared);
  const tn_pbtxt_field *next = tn_fields_first(l->param, "data_filler");
  tn_fields filler = l->param;
  for (int i = 0; i < l->top_count && !status; i++) {
    if (next) filler = tn_fields_as_message(l->param, next);
    if (next) next = tn_pbtxt_find(next->next, "data_filler");
    const tn_shape *shape = &declared.items[i].shape;
    if (shape->rank < 0 || strcmp(tn_fields_string(filler, "type", "constant"), "constant") != 0)
      status = tn_error(TN_UNSUPPORTED, "each top needs a shape, and a constant filler");
    else
      l->tops[i] = TN_EMIT(l->rw, "Expand", tn_lower_real(l, tn_fields_real(filler, "value", 0)),
                           tn_emit_ints(l->rw, shape->dims, shape->rank));
  }
  tn_free(declared.items);
  return status;
}

const tn_caffe_type tn_caffe_moves[] = {
    {"BatchReindex", batch_reindex, .least_bottoms = 2},
    {"Concat", concat, "concat_param", "axis concat_dim", .most_bottoms = TN_VARIADIC},
    {"Crop", crop, "crop_param", "axis offset", .least_bottoms = 2},
    {"DummyData", dummy_data, "dummy_data_param", "shape num channels height width data_filler",
     .most_tops = TN_VARIADIC, .has_no_bottoms = true},
    {"Filter", filter, .least_bottoms = 2, .most_bottoms = TN_VARIADIC, .most_tops = TN_VARIADIC},
    {"Flatten", flatten, "flatten_param", "axis end_axis"},
    {"Parameter", parameter, "parameter_param", "shape", .has_no_bottoms = true},
    {"Permute", permute, "permute_param", "order"},
    {"Reshape", reshape, "reshape_param", "shape axis num_axes"},
    {"ShuffleChannel", shuffle_channel, "shuffle_channel_param", "group"},
    {"Slice", slice, "slice_param", "axis slice_dim slice_point", .most_tops = TN_VARIADIC},
    {"Split", split, .most_tops = TN_VARIADIC},
    {"Tile", tile, "tile_param", "axis tiles"},
    {0},
};
