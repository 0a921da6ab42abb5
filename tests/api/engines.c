// Building, saving and loading through the C API.
#include "check.h"

static tn_status load(const void *data, size_t bytes, tn_engine **out_engine) {
  return tn_engine_load_from_memory(
      data, bytes, TN_WITH(tn_load_options, .device = test_device_name), out_engine);
}

TEST(tensors_are_found_by_index_and_name) {
  tn_engine *engine = test_engine("pair");
  const tn_tensor_info *info;
  EXPECT(tn_engine_input_count(engine) == 2 && tn_engine_output_count(engine) == 1);
  EXPECT(!tn_engine_input(engine, 2) && !tn_engine_output(engine, 1));
  OK(tn_engine_find_input(engine, "right", &info));
  EXPECT(info == tn_engine_input(engine, 1) && info->index == 1 && info->type == TN_FLOAT32);
  OK(tn_engine_find_output(engine, NULL, &info));
  EXPECT(info->shape.rank == 2 && info->shape.dims[0] == TN_DYNAMIC && info->shape.dims[1] == 2);
  EXPECT(strcmp(info->axis_names[0], "n") == 0 && !info->axis_names[1]);
  REFUSED(tn_engine_find_output(engine, "left", &info), "no output 'left'", "'sum'");
}

TEST(the_callers_bytes_may_be_freed_after_a_build) {
  char *model = malloc(4096);
  FILE *file = fopen(test_path("affine"), "rb");
  EXPECT(model && file);
  size_t bytes = fread(model, 1, 4096, file);
  fclose(file);
  tn_engine *engine;
  tn_context *context;
  OK(tn_engine_build_from_memory(model, bytes,
                                 TN_WITH(tn_build_options, .device = test_device_name), &engine));
  free(model);
  OK(tn_context_create(engine, &context));
  expect_usable(context);
  tn_engine_destroy(engine);
  tn_context_destroy(context);
}

static tn_buffer *embed(tn_engine *engine) {
  tn_context *context;
  tn_buffer *faces = ramp(TN_PLACE_DEVICE, (size_t)5 * 192, -400), *result, *copy;
  OK(tn_context_create(engine, &context));
  OK(tn_context_bind_input(context, NULL, BINDING(.buffer = faces, .shape = SHAPE(5, 3, 8, 8))));
  OK(tn_context_run(context));
  OK(tn_context_get_output(context, NULL, &result));
  OK(tn_buffer_create(NULL, TN_PLACE_HOST, tn_buffer_size(result), &copy));
  OK(tn_buffer_copy(copy, 0, result, 0, tn_buffer_size(result), NULL));
  tn_buffer_destroy(faces);
  tn_buffer_destroy(result);
  tn_context_destroy(context);
  return copy;
}

static void expect_equal_and_destroy(tn_buffer *a, tn_buffer *b) {
  EXPECT(tn_buffer_size(a) == tn_buffer_size(b));
  EXPECT(memcmp(tn_buffer_data(a), tn_buffer_data(b), tn_buffer_size(a)) == 0);
  tn_buffer_destroy(a);
  tn_buffer_destroy(b);
}

TEST(a_loaded_engine_gives_the_same_bits_and_saves_the_same_file) {
  tn_engine *fresh = test_engine("embedder"), *loaded;
  tn_buffer *first, *second;
  OK(tn_engine_save(fresh, test_path("embedder.engine")));
  OK(tn_engine_load(test_path("embedder.engine"),
                    TN_WITH(tn_load_options, .device = test_device_name), &loaded));
  expect_equal_and_destroy(embed(fresh), embed(loaded));
  OK(tn_engine_save_to_memory(fresh, &first));
  OK(tn_engine_save_to_memory(loaded, &second));
  EXPECT(tn_engine_recognize(tn_buffer_data(first), 16));
  expect_equal_and_destroy(first, second);
  tn_engine_destroy(loaded);
}

TEST(every_changed_bit_and_every_truncation_is_refused) {
  tn_engine *engine, *loaded;
  tn_buffer *file;
  OK(tn_engine_build(test_path("affine"), TN_WITH(tn_build_options, .device = "cpu"), &engine));
  OK(tn_engine_save_to_memory(engine, &file));
  unsigned char *bytes = tn_buffer_data(file);
  size_t size = tn_buffer_size(file);
  for (size_t bit = 0; bit < 8 * size; bit++) {
    bytes[bit / 8] ^= 1 << bit % 8;
    REFUSED_AS(TN_INVALID_FORMAT, load(bytes, size, &loaded), "cannot load");
    bytes[bit / 8] ^= 1 << bit % 8;
  }
  for (size_t length = 0; length < size; length++)
    REFUSED_AS(TN_INVALID_FORMAT, load(bytes, length, &loaded),
               length < 4 ? "not a Tenon engine" : "cut short");
  tn_buffer_destroy(file);
  tn_engine_destroy(engine);
}

TEST(bounds_on_shapes_are_kept) {
  tn_engine *engine;
  tn_context *context;
  tn_named_shape least = {"x", {2, {2, 4}}}, most = {NULL, {2, {8, 4}}};
  OK(tn_engine_build(test_path("affine"),
                     TN_WITH(tn_build_options, .device = test_device_name, .min_shapes = &least,
                             .min_shape_count = 1, .max_shapes = &most, .max_shape_count = 1),
                     &engine));
  OK(tn_context_create(engine, &context));
  REFUSED(tn_context_set_input_shape(context, "x", SHAPE(9, 4)), "axis 0", "is 9", "2 to 8");
  REFUSED(tn_context_set_input_shape(context, "x", SHAPE(1, 4)), "is 1", "2 to 8");
  expect_usable(context);
  tn_context_destroy(context);
  tn_engine_destroy(engine);
}

TEST(options_from_a_later_release_work_unless_they_are_set) {
  struct {
    tn_build_options known;
    int64_t later;
  } options = {{.struct_size = sizeof options, .device = "cpu"}, 1};
  tn_engine *engine;
  REFUSED_AS(TN_UNSUPPORTED, tn_engine_build(test_path("affine"), &options.known, &engine),
             "update the library");
  options.later = 0;
  OK(tn_engine_build(test_path("affine"), &options.known, &engine));
  tn_engine_destroy(engine);
  REFUSED(tn_engine_build(test_path("affine"), TN_WITH(tn_build_options, .device = "gpu"), &engine),
          "'gpu'", "cuda:N");
  REFUSED(
      tn_engine_build(test_path("affine"), TN_WITH(tn_build_options, .shape_count = 1), &engine),
      "'shapes' is NULL");
}

static bool cancel(void *calls, const char *phase, size_t done, size_t total) {
  EXPECT(strcmp(phase, "compiling") == 0 && done < total);
  ++*(int *)calls;
  return false;
}

TEST(the_progress_callback_can_cancel_a_build) {
  int calls = 0;
  tn_engine *engine;
  REFUSED_AS(
      TN_CANCELLED,
      tn_engine_build(test_path("affine"),
                      TN_WITH(tn_build_options, .device = test_device_name, .target = "sm_87",
                              .progress = cancel, .progress_user = &calls),
                      &engine),
      "cancelled");
  EXPECT(calls == 1 && !engine);
}
