#include "settings.h"

#include <math.h>
#include <strings.h>

const char *const setting_keys[SETTINGS] = {
    [RESIZE] = "tenon.resize",     [LAYOUT] = "tenon.layout",
    [CHANNELS] = "tenon.channels", [PIXEL_RANGE] = "tenon.pixel_range",
    [MEAN] = "tenon.mean",         [STD] = "tenon.std",
    [LABELS] = "tenon.labels"};

static bool parse_number(const char *text, double least, double most, double *out_number) {
  char *end;
  *out_number = strtod(text, &end);
  return end != text && !*end && *out_number >= least && *out_number <= most;
}

static bool parse_fitting(const char *text, recipe *r) {
  static const char *const names[] = {
      [STRETCH] = "stretch", [CROP] = "crop", [PAD] = "pad", [KEEP_SIZE] = "none"};
  size_t length = strcspn(text, ":");
  for (size_t i = 0; i < COUNT(names); i++) {
    if (strlen(names[i]) != length || strncasecmp(text, names[i], length) != 0) continue;
    r->fitting = (fitting)i;
    r->amount = i == CROP;
    if (!text[length]) return true;
    return i == CROP ? parse_number(text + length + 1, 0.01, 1, &r->amount)
                     : i == PAD && parse_number(text + length + 1, 0, 255, &r->amount);
  }
  return false;
}

static bool is_layout(const char *text) {
  for (const char *at = text; *at; at++)
    if (!strchr(at == text ? "nchw" : "chw", *at) || strchr(at + 1, *at)) return false;
  return strchr(text, 'h') && strchr(text, 'w');
}

static bool parse_values(const char *text, float least, channel_values *out_values) {
  out_values->count = 0;
  for (char *end; out_values->count < MOST_CHANNELS; text = end + 1) {
    float value = out_values->values[out_values->count++] = strtof(text, &end);
    if (end == text || !isfinite(value) || value < least) return false;
    if (*end != ',') return !*end;
  }
  return false;
}

const char *parse_setting(setting which, const char *text, recipe *r) {
  switch (which) {
    case RESIZE:
      return parse_fitting(text, r) ? NULL : "stretch, crop, crop:0.875, pad, pad:114 or none";
    case LAYOUT:
      return is_layout(r->layout = text) ? NULL : "axes such as nchw, nhwc or hw, with any n first";
    case CHANNELS:
      r->is_bgr = strcasecmp(text, "bgr") == 0;
      return r->is_bgr || strcasecmp(text, "rgb") == 0 ? NULL : "rgb or bgr";
    case PIXEL_RANGE:
      return parse_number(text, 1e-9, 1e9, &r->pixel_range) ? NULL : "a number such as 1 or 255";
    case MEAN:
      return parse_values(text, -INFINITY, &r->mean) ? NULL : "a number, or one for each channel";
    case STD:
      return parse_values(text, 1e-20f, &r->std) ? NULL
                                                 : "a positive number, or one for each channel";
    default: r->labels = text; return NULL;
  }
}

void keep_settings(arguments *args) {
  for (int i = 0; i < SETTINGS; i++)
    if (args->settings[i]) add_entry(args, setting_keys[i], args->settings[i]);
}

recipe read_recipe(const arguments *args, const json *description) {
  recipe r = {0};
  for (int i = 0; i < SETTINGS; i++) {
    const char *kept = json_get(json_get(description, "metadata"), setting_keys[i])->text;
    const char *text = args->settings[i] ? args->settings[i] : kept;
    const char *wanted = text ? parse_setting((setting)i, text, &r) : NULL;
    if (wanted)
      fail(EXIT_REFUSED, "the metadata '%s' must be %s, not '%s'", setting_keys[i], wanted, text);
  }
  return r;
}
