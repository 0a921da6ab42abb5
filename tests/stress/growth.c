// Repeats a round of work, and holds the memory after each round against that after the first ones.
#include <unistd.h>

#include "ledger.h"

// Two rounds fill every cache and pool.
enum { WARM_ROUNDS = 2 };

// These include the driver's own. They mean nothing where a sanitizer keeps what has been freed.
static long resident_bytes(void) {
#ifdef __SANITIZE_ADDRESS__
  return 0;
#endif
  char line[128], *resident;
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file && fgets(line, sizeof line, file) && (resident = strchr(line, ' ')));
  fclose(file);
  return strtol(resident, NULL, 10) * sysconf(_SC_PAGESIZE);
}

// Prints the bytes in use. The resident ones are not exact, so they are the caller's to judge.
static void repeat(void (*round)(void *subject), void *subject, long rounds) {
  EXPECT(rounds > WARM_ROUNDS);
  for (int i = 0; i < WARM_ROUNDS; i++) round(subject);
  holdings warm = ledger_holdings(), now = warm;
  long resident = resident_bytes();
  for (long i = WARM_ROUNDS; i < rounds; i++) {
    round(subject);
    now = ledger_holdings();
    EXPECT(now.blocks[HOST] == warm.blocks[HOST] && now.blocks[DEVICE] == warm.blocks[DEVICE]);
    EXPECT(now.bytes[DEVICE] == warm.bytes[DEVICE]);
    // malloc rounds a size up by as much as 16 bytes more if it reuses a larger block.
    EXPECT(labs(now.bytes[HOST] - warm.bytes[HOST]) <= 16 * warm.blocks[HOST]);
  }
  printf("host_bytes %ld\nhost_growth %ld\n", now.bytes[HOST], now.bytes[HOST] - warm.bytes[HOST]);
  printf("device_bytes %ld\nresident_growth %ld\n", now.bytes[DEVICE], resident_bytes() - resident);
}

enum { SHAPES = 1250, RUNS_OF_A_SHAPE = 2 };

// More shapes than a context keeps plans for, and in an order that goes up and down.
static void run_all_shapes(void *context) {
  for (size_t i = 0; i < SHAPES; i++) {
    size_t rows = 1 + i * 211 % SHAPES;
    bind_ramp(context, i % 2 ? TN_PLACE_DEVICE : TN_PLACE_HOST, rows, (float)i);
    for (int n = 0; n < RUNS_OF_A_SHAPE; n++)
      OK(n % 2 ? tn_context_run(context) : tn_context_enqueue(context, NULL));
    expect_result(context, rows, (float)i);
  }
}

// MODEL RUNS
ANYWHERE_TEST(many_runs) {
  ledger_watch_device();
  tn_context *context = test_context(test_arguments[0]);
  repeat(run_all_shapes, context, number_argument(1) / SHAPES / RUNS_OF_A_SHAPE);
  tn_context_destroy(context);
}

static void load_run_and_release(void *file) {
  tn_engine *engine;
  tn_context *context;
  OK(load_from(file, test_device_name, &engine));
  OK(tn_context_create(engine, &context));
  tn_engine_destroy(engine);
  bind_ramp(context, TN_PLACE_DEVICE, 3, 5);
  OK(tn_context_run(context));
  expect_result(context, 3, 5);
  tn_context_destroy(context);
}

// MODEL LOADS
ANYWHERE_TEST(many_loads) {
  ledger_watch_device();
  tn_buffer *file = engine_file(test_arguments[0], test_device_name);
  holdings before = ledger_holdings();
  repeat(load_run_and_release, file, number_argument(1));
  EXPECT(ledger_holdings().blocks[DEVICE] == before.blocks[DEVICE]);
  tn_buffer_destroy(file);
}
