#include "array.h"

#include <math.h>

bool is_real(tn_type type) {
  return type == TN_FLOAT32 || type == TN_FLOAT16 || type == TN_BFLOAT16 || type == TN_FLOAT64;
}

size_t array_count(const array *a) {
  size_t count = 1;
  for (int axis = 0; axis < a->shape.rank; axis++) count *= (size_t)a->shape.dims[axis];
  return count;
}

// A 16-bit float with this many bits of mantissa.
static double decode_short(uint16_t bits, int mantissa_bits) {
  int top = 0x7fff >> mantissa_bits;
  int exponent = (bits & 0x7fff) >> mantissa_bits;
  int mantissa = bits & ((1 << mantissa_bits) - 1);
  double size = exponent == top ? (mantissa ? NAN : INFINITY)
                                : ldexp(mantissa + (exponent ? 1 << mantissa_bits : 0),
                                        (exponent ? exponent : 1) - top / 2 - mantissa_bits);
  return bits & 0x8000 ? -size : size;
}

double array_element(const array *a, size_t index) {
  const void *data = tn_buffer_data(a->buffer);
  switch (a->type) {
    case TN_FLOAT32: return ((const float *)data)[index];
    case TN_FLOAT64: return ((const double *)data)[index];
    case TN_FLOAT16: return decode_short(((const uint16_t *)data)[index], 10);
    case TN_BFLOAT16: return decode_short(((const uint16_t *)data)[index], 7);
    case TN_INT8: return ((const int8_t *)data)[index];
    case TN_INT16: return ((const int16_t *)data)[index];
    case TN_INT32: return ((const int32_t *)data)[index];
    case TN_INT64: return (double)((const int64_t *)data)[index];
    case TN_UINT16: return ((const uint16_t *)data)[index];
    case TN_UINT32: return ((const uint32_t *)data)[index];
    case TN_UINT64: return (double)((const uint64_t *)data)[index];
    default: return ((const uint8_t *)data)[index];
  }
}

static uint16_t encode_short(float value, int mantissa_bits) {
  int top = 0x7fff >> mantissa_bits, least = 1 - top / 2;
  int exponent = value == 0 || ilogbf(value) < least ? least : ilogbf(value);
  int bits = top << mantissa_bits;
  // A mantissa that is rounded up carries into the exponent, at most as far as infinity.
  if (exponent <= top / 2)
    bits = ((exponent - least) << mantissa_bits) +
           (int)nearbyint(ldexp(fabsf(value), mantissa_bits - exponent));
  return (uint16_t)(value < 0 ? bits | 0x8000 : bits);
}

static void set_integer(const array *a, size_t index, float value) {
  size_t size = tn_type_size(a->type);
  bool is_signed = *tn_type_name(a->type) == 'i';
  double end = a->type == TN_BOOL ? 2 : ldexp(1, (int)(size < 8 ? 8 * size - is_signed : 52));
  int64_t whole = (int64_t)fmin(fmax(nearbyintf(value), is_signed ? -end : 0), end - 1);
  memcpy((char *)tn_buffer_data(a->buffer) + index * size, &whole, size);
}

void array_set(const array *a, size_t index, float value) {
  void *data = tn_buffer_data(a->buffer);
  switch (a->type) {
    case TN_FLOAT32: ((float *)data)[index] = value; break;
    case TN_FLOAT64: ((double *)data)[index] = value; break;
    case TN_FLOAT16: ((uint16_t *)data)[index] = encode_short(value, 10); break;
    case TN_BFLOAT16: ((uint16_t *)data)[index] = encode_short(value, 7); break;
    default: set_integer(a, index, value);
  }
}

array array_sample(const array *a, size_t index) {
  array sample = {a->type, a->shape};
  size_t bytes = tn_buffer_size(a->buffer) / (size_t)a->shape.dims[0];
  sample.shape.dims[0] = 1;
  check(tn_buffer_wrap(NULL, TN_PLACE_HOST, (char *)tn_buffer_data(a->buffer) + index * bytes,
                       bytes, NULL, NULL, &sample.buffer));
  return sample;
}

array fetch_output(tn_context *context, const tn_tensor_info *info) {
  array a = {.type = info->type};
  tn_buffer *result;
  check(tn_context_get_output_shape(context, info->name, &a.shape));
  check(tn_context_get_output(context, info->name, &result));
  check(tn_buffer_create(NULL, TN_PLACE_HOST, tn_buffer_size(result), &a.buffer));
  check(tn_buffer_copy(a.buffer, 0, result, 0, tn_buffer_size(result), NULL));
  tn_buffer_destroy(result);
  return a;
}
