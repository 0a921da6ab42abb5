// Networks that are made by hand, or loaded and changed.
#include "check.h"
#include "tenon/network.h"

#define NAMES(...) \
  (const char *const[]) { __VA_ARGS__ }
#define NODE(op, output, ...)                                             \
  TN_WITH(tn_network_node, .op_type = (op), .inputs = NAMES(__VA_ARGS__), \
          .input_count = COUNT((NAMES(__VA_ARGS__))), .outputs = NAMES(output), .output_count = 1)

static void expect_tensor(tn_network *network, const char *name, tn_type type,
                          const tn_shape *shape) {
  tn_type found_type;
  tn_shape found;
  OK(tn_network_find(network, name, &found_type, &found));
  EXPECT(found_type == type && found.rank == shape->rank);
  EXPECT(memcmp(found.dims, shape->dims, (size_t)found.rank * sizeof *found.dims) == 0);
}

static tn_network *make_affine(void) {
  tn_network *network;
  OK(tn_network_create(17, &network));
  OK(tn_network_set_input(network, "x", TN_FLOAT32, SHAPE(TN_DYNAMIC, 4)));
  OK(tn_network_add_constant(network, "one", TN_FLOAT32, SHAPE(1), &(float){1}, 4));
  OK(tn_network_add_node(network, NODE("Add", "twice", "x", "x")));
  OK(tn_network_add_node(network, NODE("Add", "y", "twice", "one")));
  return network;
}

// Destroys the network before the engine is saved, loaded and run.
static void expect_to_be_affine(tn_network *network) {
  tn_engine *built, *loaded;
  tn_buffer *file;
  tn_context *context;
  OK(tn_engine_build_from_network(network,
                                  TN_WITH(tn_build_options, .device = test_device_name,
                                          .outputs = NAMES("y", "y"), .output_count = 2),
                                  &built));
  OK(tn_network_rename(network, "y", "later"));
  tn_network_destroy(network);
  OK(tn_engine_save_to_memory(built, &file));
  OK(tn_engine_load_from_memory(tn_buffer_data(file), tn_buffer_size(file),
                                TN_WITH(tn_load_options, .device = test_device_name), &loaded));
  EXPECT(tn_engine_output_count(loaded) == 1);
  OK(tn_context_create(loaded, &context));
  expect_usable(context);
  tn_context_destroy(context);
  tn_buffer_destroy(file);
  tn_engine_destroy(loaded);
  tn_engine_destroy(built);
}

TEST(a_network_made_by_hand_knows_its_shapes_and_builds) {
  tn_network *network = make_affine();
  expect_tensor(network, "y", TN_FLOAT32, SHAPE(TN_DYNAMIC, 4));
  tn_plugin_attribute axis = {"axis", .count = 1, .ints = &(int64_t){1}};
  OK(tn_network_add_constant(network, "k", TN_INT64, SHAPE(1), &(int64_t){2}, 8));
  OK(tn_network_add_node(
      network, TN_WITH(tn_network_node, .op_type = "TopK", .inputs = NAMES("y", "k"),
                       .input_count = 2, .outputs = NAMES("best", "where"), .output_count = 2,
                       .attributes = &axis, .attribute_count = 1)));
  expect_tensor(network, "where", TN_INT64, SHAPE(TN_DYNAMIC, 2));
  EXPECT(strcmp(tn_network_input(network, 0), "x") == 0 && !tn_network_input(network, 1));
  EXPECT(!tn_network_output(network, 0));
  expect_to_be_affine(network);
}

TEST(a_loaded_network_follows_its_inputs_shape_and_type) {
  tn_network *network;
  tn_buffer *json;
  OK(tn_network_load(test_path("affine"), NULL, &network));
  EXPECT(strcmp(tn_network_output(network, 0), "y") == 0);
  OK(tn_network_set_input(network, "x", TN_FLOAT16, SHAPE(3, 4)));
  expect_tensor(network, "x", TN_FLOAT16, SHAPE(3, 4));
  expect_tensor(network, "y", TN_FLOAT32, SHAPE(3, 4));
  OK(tn_network_set_input(network, "x", TN_FLOAT32, SHAPE(3, 5)));
  REFUSED_AS(TN_INVALID_FORMAT, tn_network_find(network, "y", &(tn_type){0}, &(tn_shape){0}),
             "(Add)", "[3,5]");
  OK(tn_network_set_input(network, "x", TN_FLOAT32, SHAPE(TN_DYNAMIC, 4)));
  OK(tn_network_describe(network, &json));
  EXPECT(strstr(tn_buffer_data(json), "\"Mul\""));
  tn_buffer_destroy(json);
  expect_to_be_affine(network);
}

TEST(a_refused_change_leaves_a_network_as_it_was) {
  tn_network *network = make_affine(), *none;
  tn_engine *engine;
  REFUSED_AS(TN_UNSUPPORTED, tn_network_create(3, &none), "opset 3");
  REFUSED_AS(TN_FILE_ERROR, tn_network_load(test_path("absent"), NULL, &none), "absent");
  REFUSED(tn_engine_build_from_network(network, NULL, &engine), "no outputs");
  REFUSED(tn_network_set_input(network, "y", TN_FLOAT32, SHAPE(1)), "already has a tensor 'y'");
  REFUSED(tn_network_set_input(network, "x", TN_FLOAT32, SHAPE(-2, 4)), "'x'", "-2");
  REFUSED(tn_network_add_constant(network, "c", TN_FLOAT32, SHAPE(3), "", 1), "12 bytes");
  REFUSED(tn_network_rename(network, "x", "one"), "already has");
  REFUSED(tn_network_rename(network, "twise", "z"), "the nearest is 'twice'");
  REFUSED(tn_network_add_node(network, NODE("Relu", "z", "c")), "no tensor 'c'");
  REFUSED(tn_network_add_node(network, NODE("Relu", "y", "one")), "already has");
  REFUSED(tn_network_add_node(network, NODE("Relu", "z", "x", "one")), "at most 1");
  REFUSED(tn_network_add_node(network, NODE("MatMul", "z", "x", "one")), "(MatMul)", "[1]");
  REFUSED_AS(TN_UNSUPPORTED, tn_network_add_node(network, NODE("Frob", "z", "x")), "Frob");
  REFUSED_AS(TN_UNSUPPORTED, tn_network_add_node(network, NODE("If", "z", "x")), "subgraphs");
  tn_network_node node = *NODE("Softmax", "z", "x");
  node.attribute_count = 1;
  REFUSED(tn_network_add_node(network, &node), "'attributes' is NULL");
  node.attributes = &(tn_plugin_attribute){"axis", .count = 1};
  REFUSED(tn_network_add_node(network, &node), "attribute 'axis'", "set one of");
  node.attributes = &(tn_plugin_attribute){"axis", .count = 1, .floats = &(float){1}};
  REFUSED(tn_network_add_node(network, &node), "must be an integer");
  OK(tn_network_add_node(network, NODE("Relu", "z", "x")));
  expect_to_be_affine(network);
}
