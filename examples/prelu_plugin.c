// Caffe's PReLU layer as a plugin: y = x where x > 0, and otherwise x times its channel's slope.
//
//   cc -shared -fPIC -Iinclude examples/prelu_plugin.c -o prelu_plugin.so
//   tenon build det1.prototxt --weights det1.caffemodel -o det1.engine --plugin prelu_plugin.so
//   tenon run det1.engine --input image.npy --plugin prelu_plugin.so
//
// The slopes are the layer's blob, so they are input 1 and the engine stores them.
#include <tenon/plugin.h>

// The output starts with the type and shape of input 0, so there is only checking to do.
static const char *shapes(tn_plugin_call *call) {
  if (call->input_count != 2 || call->output_count != 1)
    return "it takes a tensor and its slopes, and gives one tensor";
  const tn_plugin_tensor *x = &call->inputs[0], *slopes = &call->inputs[1];
  if (x->type != TN_FLOAT32 || slopes->type != TN_FLOAT32) return "it takes only float32";
  if (x->shape.rank < 2) return "its input needs a batch and channels";
  int64_t channels = x->shape.dims[1];
  bool are_known = channels >= 0 && slopes->count >= 0;
  if (are_known && slopes->count != channels && slopes->count != 1)
    return tn_plugin_error(call, "there are %lld slopes for %lld channels",
                           (long long)slopes->count, (long long)channels);
  return NULL;
}

static const char *cpu(tn_plugin_call *call) {
  const tn_plugin_tensor *input = &call->inputs[0];
  const float *x = input->data, *slopes = call->inputs[1].data;
  float *y = call->outputs[0].data;
  int64_t planes = input->shape.dims[0] * input->shape.dims[1], area = input->count / planes;
  for (int64_t plane = 0; plane < planes; plane++) {
    float slope = slopes[plane % call->inputs[1].count];
    for (int64_t i = plane * area; i < (plane + 1) * area; i++)
      y[i] = x[i] > 0 ? x[i] : x[i] * slope;
  }
  return NULL;
}

// Tenon compiles this, and gives each element of the output a thread.
static const char cuda_source[] =
    "__device__ void compute(int64_t i, tn_tensor<const float> x, tn_tensor<const float> slopes,\n"
    "                        tn_tensor<float> y) {\n"
    "  int64_t area = x.count / (x.dims[0] * x.dims[1]);\n"
    "  y[i] = x[i] > 0 ? x[i] : x[i] * slopes[i / area % slopes.count];\n"
    "}\n";

const tn_plugin_definition *tn_plugin_library(size_t index) {
  static const tn_plugin_definition prelu = {
      .struct_size = sizeof prelu,
      .domain = "caffe",
      .name = "PReLU",
      .version = 1,
      .shapes = shapes,
      .cpu = cpu,
      .cuda_source = cuda_source,
  };
  return index == 0 ? &prelu : NULL;
}
