// Caffe networks and export through the C API.
#include "check.h"

// y = 2x + 1, as the model "affine".
static const char PROTOTXT[] =
    "input: 'x' input_shape { dim: 1 dim: 4 }\n"
    "layer { name: 's' type: 'Scale' bottom: 'x' top: 't' scale_param { num_axes: 0 } }\n"
    "layer { type: 'Power' bottom: 't' top: 'y' power_param { shift: 1 } }\n";
// layer { name: "s" blobs { data: 2 } }
static const uint8_t CAFFEMODEL[] = {0xa2, 6, 10, 0x0a, 1, 's', 0x3a, 5, 0x2d, 0, 0, 0, 0x40};

static tn_status build(tn_build_options *options, tn_engine **out_engine) {
  options->device = test_device_name;
  return tn_engine_build_from_memory(PROTOTXT, strlen(PROTOTXT), options, out_engine);
}

static void expect_affine_and_destroy(tn_engine *engine) {
  tn_context *context;
  OK(tn_context_create(engine, &context));
  expect_usable(context);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
}

TEST(a_caffe_network_is_built_from_memory_and_exported_to_it) {
  void *weights = malloc(sizeof CAFFEMODEL);
  tn_engine *engine;
  tn_buffer *onnx;
  EXPECT(weights);
  memcpy(weights, CAFFEMODEL, sizeof CAFFEMODEL);
  OK(build(TN_WITH(tn_build_options, .weights_data = weights, .weights_bytes = sizeof CAFFEMODEL),
           &engine));
  free(weights);
  OK(tn_engine_export_to_memory(engine, &onnx));
  expect_affine_and_destroy(engine);
  OK(tn_engine_build_from_memory(tn_buffer_data(onnx), tn_buffer_size(onnx),
                                 TN_WITH(tn_build_options, .device = test_device_name), &engine));
  tn_buffer_destroy(onnx);
  expect_affine_and_destroy(engine);
}

TEST(weights_come_from_one_place) {
  tn_engine *engine;
  REFUSED(build(TN_WITH(tn_build_options, .threads = 1), &engine), "'s' (Scale)", ".caffemodel");
  REFUSED(build(TN_WITH(tn_build_options, .weights_bytes = 8), &engine), "'weights_data' is NULL");
  REFUSED(
      build(TN_WITH(tn_build_options, .weights_path = "a", .weights_data = CAFFEMODEL), &engine),
      "not both");
  REFUSED_AS(TN_FILE_ERROR,
             build(TN_WITH(tn_build_options, .weights_path = test_path("absent")), &engine),
             "absent'");
}
