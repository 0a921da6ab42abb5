// Which input takes the pictures, and what its axes are.
#include "feeder.h"

static bool could_be_channels(int64_t size) { return size == 1 || size == 3 || size == 4; }

static const char *guess_layout(const tn_shape *shape) {
  const int64_t *dims = shape->dims;
  if (shape->rank == 4)
    return could_be_channels(dims[1]) ? "nchw" : could_be_channels(dims[3]) ? "nhwc" : NULL;
  if (shape->rank != 3) return NULL;
  return dims[0] == 3 ? "chw" : could_be_channels(dims[2]) ? "hwc" : "nhw";
}

static int place_of(const char *layout, char letter) {
  const char *at = strchr(layout, letter);
  return at ? (int)(at - layout) : -1;
}

static bool check_values(const channel_values *given, const char *flag, const char *name,
                         int channels, reason *why) {
  return given->count <= 1 || given->count == channels ||
         REFUSE(why, "%s has %d values, but input '%s' has %d channel%s", flag, given->count, name,
                channels, channels == 1 ? "" : "s");
}

bool find_axes(const recipe *r, const tn_tensor_info *input, picture_axes *out_axes, reason *why) {
  const tn_shape *shape = &input->shape;
  const char *layout = r->layout ? r->layout : guess_layout(shape);
  if (!layout)
    return REFUSE(why,
                  "input '%s' is %s, which does not look like pictures; --layout names its axes",
                  input->name, shape_text(shape).text);
  if (strlen(layout) != (size_t)shape->rank)
    return REFUSE(why, "input '%s' has %d axes, but the layout %s has %zu", input->name,
                  shape->rank, layout, strlen(layout));
  int c = place_of(layout, 'c');
  int64_t channels = c < 0 ? 1 : shape->dims[c] == TN_DYNAMIC ? 3 : shape->dims[c];
  if (!could_be_channels(channels))
    return REFUSE(why,
                  "in the layout %s, input '%s' has %" PRId64 " channels; pictures have 1, 3 or 4",
                  layout, input->name, channels);
  *out_axes = (picture_axes){
      layout,       place_of(layout, 'n'), c, place_of(layout, 'h'), place_of(layout, 'w'),
      (int)channels};
  return check_values(&r->mean, "--mean", input->name, (int)channels, why) &&
         check_values(&r->std, "--std", input->name, (int)channels, why);
}

const tn_tensor_info *find_picture_input(const tn_engine *engine, const char *name,
                                         const bool *is_bound) {
  const tn_tensor_info *input = NULL;
  size_t unbound = 0;
  for (size_t i = 0; i < tn_engine_input_count(engine); i++)
    if (!is_bound[i] && !unbound++) input = tn_engine_input(engine, i);
  if (name || unbound != 1) check(tn_engine_find_input(engine, name, &input));
  if (is_bound[input->index]) fail(EXIT_USAGE, "input '%s' is given twice", input->name);
  return input;
}
