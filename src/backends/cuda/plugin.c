// A plugin's CUDA source becomes a kernel that calls its `compute` with typed tensors, so one that
// expects other types or another number of them fails to compile, and never faults.
#include <ctype.h>

#include "backends/cuda/codegen.h"
#include "backends/cuda/gpu.h"
#include "ops/element.kernel.h"

// The kernel's argument is a list of words: the number of threads, and then each tensor's address,
// count and sizes.
enum { BLOCK = 256, MOST_BLOCKS = 1 << 20, MOST_WORDS = 512 };

static const tn_plugin_tensor *tensor_at(const tn_plugin_call *call, size_t index) {
  return index < call->input_count ? &call->inputs[index]
                                   : &call->outputs[index - call->input_count];
}

static size_t tensor_count(const tn_plugin_call *call) {
  return call->input_count + call->output_count;
}

static int count_words(const tn_plugin_call *call) {
  int words = 1;
  for (size_t i = 0; i < tensor_count(call); i++) words += 2 + tensor_at(call, i)->shape.rank;
  return words;
}

static void add_type(tn_text *source, tn_type type) {
  switch (type) {
    case TN_FLOAT32: tn_text_add(source, "float"); break;
    case TN_FLOAT64: tn_text_add(source, "double"); break;
    case TN_BOOL: tn_text_add(source, "bool"); break;
    default: tn_text_add(source, tn_is_real(type) ? "tn_%s" : "%s_t", tn_type_name(type));
  }
}

// Names and strings come from the model, so none of their bytes may reach the source as code.
static void add_item(tn_text *source, const tn_plugin_attribute *attribute, size_t index) {
  if (attribute->ints) {
    tn_text_add(source, "(int64_t)0x%" PRIx64 "ull", (uint64_t)attribute->ints[index]);
  } else if (attribute->floats) {
    tn_text_add(source, "__uint_as_float(0x%" PRIx32 "u)", tn_float_bits(attribute->floats[index]));
  } else {
    tn_text_add(source, "\"");
    for (const char *at = attribute->strings[index]; *at; at++)
      tn_text_add(source, "\\%03o", (unsigned char)*at);
    tn_text_add(source, "\"");
  }
}

static void add_attribute(tn_text *source, const tn_plugin_attribute *attribute) {
  tn_text_add(source, "#define ATTRIBUTE_");
  for (const unsigned char *at = (const unsigned char *)attribute->name; *at; at++)
    tn_text_add(source, "%c", *at < 0x80 && isalnum(*at) ? *at : '_');
  tn_text_add(source, attribute->is_list ? " {" : " (");
  for (size_t i = 0; i < attribute->count; i++) {
    if (i) tn_text_add(source, ", ");
    add_item(source, attribute, i);
  }
  tn_text_add(source, attribute->is_list ? "}\n" : ")\n");
}

static void add_kernel(tn_text *source, const tn_plugin_call *call) {
  tn_text_add(
      source,
      "\n#line 1 \"Tenon's call\"\n"
      "struct tn_words { int64_t tn_at[%d]; };\n"
      "extern \"C\" __global__ void __launch_bounds__(%d) tn_plugin(const tn_words tn_w) {\n"
      "  const int64_t *tn_at = tn_w.tn_at, tn_step = (int64_t)gridDim.x * blockDim.x;\n"
      "  int64_t tn_i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;\n"
      "  for (; tn_i < tn_at[0]; tn_i += tn_step)\n    compute(tn_i",
      count_words(call), BLOCK);
  int word = 1;
  for (size_t i = 0; i < tensor_count(call); word += 2 + tensor_at(call, i++)->shape.rank) {
    const tn_plugin_tensor *tensor = tensor_at(call, i);
    if (!tensor->type) {
      tn_text_add(source, ", tn_absent()");
      continue;
    }
    tn_text_add(source, ", tn_tensor<%s", i < call->input_count ? "const " : "");
    add_type(source, tensor->type);
    tn_text_add(source, ">{(");
    add_type(source, tensor->type);
    tn_text_add(source, " *)tn_at[%d], tn_at[%d], %d, tn_at + %d}", word, word + 1,
                tensor->shape.rank, word + 2);
  }
  tn_text_add(source, ");\n}\n");
}

tn_status tn_gpu_plugin_source(const tn_backend *backend, const tn_plugin_definition *plugin,
                               const tn_plugin_call *call, tn_text *out_source) {
  if (count_words(call) > MOST_WORDS)
    return tn_error(TN_UNSUPPORTED,
                    "its tensors and their axes are over the limit for CUDA source, which is %d "
                    "words of arguments",
                    MOST_WORDS);
  tn_source_stamp(backend, out_source);
  tn_source_include(out_source, "plugin.cuh");
  for (size_t i = 0; i < call->attribute_count; i++)
    if (!call->attributes[i].tensor) add_attribute(out_source, &call->attributes[i]);
  tn_text_add(out_source, "#line 1 \"cuda_source\"\n%s\n", plugin->cuda_source);
  add_kernel(out_source, call);
  return NULL;
}

// An ordinary launch, since the kernel knows nothing of dependent ones: it starts once all before
// it has ended, and the next kernel's wait lasts until it has.
tn_status tn_gpu_plugin_launch(void *kernel, const tn_plugin_call *call, void *stream) {
  if (!call->cuda_threads) return NULL;
  int64_t words[MOST_WORDS] = {call->cuda_threads}, *next = words + 1;
  for (size_t i = 0; i < tensor_count(call); i++) {
    const tn_plugin_tensor *tensor = tensor_at(call, i);
    *next++ = (int64_t)(intptr_t)tensor->data;
    *next++ = tensor->count;
    for (int axis = 0; axis < tensor->shape.rank; axis++) *next++ = tensor->shape.dims[axis];
  }
  tn_launches launches;
  launches.count = 0;
  int64_t blocks = tn_min(tn_ceil_div(call->cuda_threads, BLOCK), MOST_BLOCKS);
  tn_launch *launch = tn_launches_add(&launches, "tn_plugin", blocks, BLOCK);
  TN_LAUNCH_WITH(launch, words);
  return tn_gpu_launch_alone(kernel, launch, stream);
}
