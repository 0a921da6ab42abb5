// Fails each allocation of each call that makes a network. The call must then succeed on the same
// network, which must end as the model "y = 2x + 1" all the same.
#include "ledger.h"
#include "tenon/network.h"

typedef struct {
  tn_network *network;
  tn_engine *engine;
} work;

static tn_status create(work *w) { return tn_network_create(17, &w->network); }
static tn_status load(work *w) { return tn_network_load(test_path("halves"), NULL, &w->network); }

static tn_status set_half_input(work *w) {
  return tn_network_set_input(w->network, "x", TN_FLOAT16, SHAPE(TN_DYNAMIC, 4));
}

static tn_status set_input(work *w) {
  return tn_network_set_input(w->network, "x", TN_FLOAT32, SHAPE(TN_DYNAMIC, 4));
}

static tn_status add_node(work *w, const char *op_type, const char *const *names, size_t inputs,
                          const tn_plugin_attribute *attribute) {
  return tn_network_add_node(
      w->network, TN_WITH(tn_network_node, .op_type = op_type, .outputs = names, .output_count = 1,
                          .inputs = names + 1, .input_count = inputs, .attributes = attribute,
                          .attribute_count = attribute != NULL));
}

static tn_status add_twice(work *w) {
  return add_node(w, "Add", (const char *[]){"twice", "x", "x"}, 2, NULL);
}

static tn_status add_cast(work *w) {
  tn_plugin_attribute to = {"to", .count = 1, .ints = &(int64_t){TN_FLOAT32}};
  return add_node(w, "Cast", (const char *[]){"wide", "twice"}, 1, &to);
}

static tn_status add_one(work *w) {
  return tn_network_add_constant(w->network, "one", TN_FLOAT32, SHAPE(1), &(float){1}, 4);
}

static tn_status add_sum(work *w) {
  return add_node(w, "Add", (const char *[]){"sum", "wide", "one"}, 2, NULL);
}

static tn_status rename_sum(work *w) { return tn_network_rename(w->network, "sum", "y"); }

static tn_status find(work *w) {
  return tn_network_find(w->network, "y", &(tn_type){0}, &(tn_shape){0});
}

static tn_status describe(work *w) {
  tn_buffer *json;
  tn_status status = tn_network_describe(w->network, &json);
  tn_buffer_destroy(json);
  return status;
}

static tn_status build(work *w) {
  return tn_engine_build_from_network(w->network,
                                      TN_WITH(tn_build_options, .device = "cpu", .threads = 1,
                                              .outputs = &(const char *){"y"}, .output_count = 1),
                                      &w->engine);
}

typedef tn_status (*call)(work *w);

// Says whether the calls came to that turn.
static bool attempt(const call *calls, long turn, long *refusals) {
  holdings before = ledger_holdings();
  work w = {0};
  tn_context *context;
  ledger_break(HOST, turn, false);
  for (; *calls; calls++) {
    tn_status status = (*calls)(&w);
    if (!status) continue;
    REFUSED_AS(TN_OUT_OF_MEMORY, status, "");
    OK((*calls)(&w));
    ++*refusals;
  }
  bool has_failed = ledger_mend();
  OK(tn_context_create(w.engine, &context));
  expect_usable(context);
  tn_context_destroy(context);
  tn_network_destroy(w.network);
  tn_engine_destroy(w.engine);
  ledger_expect(before);
  return has_failed;
}

TEST(networks) {
  const call by_hand[] = {create,     set_half_input, add_twice, add_cast, add_one, add_sum,
                          rename_sum, set_input,      find,      describe, build,   NULL};
  const call loaded[] = {load, set_input, add_cast, add_one, add_sum, rename_sum, build, NULL};
  long refusals = 0;
  for (long turn = 0; attempt(by_hand, turn, &refusals); turn++) continue;
  for (long turn = 0; attempt(loaded, turn, &refusals); turn++) continue;
  printf("refusals %ld\n", refusals);
}
