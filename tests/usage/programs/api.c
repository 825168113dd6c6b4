/* Two programs in one process, through each promise that xjitc.h makes. */

#include <fenv.h>
#include <string.h>

#include "check.h"

static void describes_its_arrays(void) {
  const xjitc_array* x = xjitc_argument(&wide_program, 0);
  CHECK(strcmp(x->name, "x") == 0 && x->type == XJITC_F32 && x->alias == -1);
  CHECK(x->rank == 2 && x->dims[1] == 256 && x->size_bytes == 4 * wide_x_length);
  CHECK(strcmp(xjitc_result(&pair_program, 0)->name, "y") == 0);
  CHECK(!xjitc_argument(&wide_program, 1) && !xjitc_result(&wide_program, 1));
  CHECK(!xjitc_callback_name(&wide_program, 0));
}

static void uses_the_callers_arena(void) {
  xjitc_options options = {.size = sizeof options, .threads = 3};
  options.arena_bytes = xjitc_arena_bytes(&wide_program, &options);
  char* memory = calloc(options.arena_bytes + 2, 1);
  options.arena = memory + 1;
  xjitc_instance* instance;
  CHECK(xjitc_create(&wide_program, &options, &instance) == XJITC_OK);
  check_wide(instance, 1);
  xjitc_destroy(instance);
  CHECK(memchr(memory, 0x43, options.arena_bytes)); /* A byte of 256.0f. */
  CHECK(memory[0] == 0 && memory[options.arena_bytes + 1] == 0);

  --options.arena_bytes;
  CHECK(fails_with(xjitc_create(&wide_program, &options, &instance), XJITC_INVALID_ARGUMENT,
                   "the arena has"));
  CHECK(!instance);
  free(memory);
}

static void run_backwards(void* calls, void (*work)(void*, int32_t), void* closure, int32_t count) {
  ++*(int*)calls;
  while (count-- > 0) work(closure, count);
}

static void uses_the_callers_pool(void) {
  int calls = 0;
  xjitc_options options = {
      .size = sizeof options, .threads = 7, .pool_run = run_backwards, .pool = &calls};
  xjitc_instance* instance;
  CHECK(xjitc_create(&wide_program, &options, &instance) == XJITC_OK);
  check_wide(instance, 2);
  CHECK(calls > 0);
  xjitc_destroy(instance);
}

static void reads_options_of_other_releases(void) {
  struct {
    xjitc_options known;
    int later;
  } newer;
  memset(&newer, 0, sizeof newer);
  xjitc_instance* instance;
  CHECK(xjitc_create(&wide_program, &newer.known, &instance) == XJITC_INVALID_ARGUMENT);
  newer.known.size = sizeof newer;
  CHECK(xjitc_create(&wide_program, &newer.known, &instance) == XJITC_OK);
  xjitc_destroy(instance);
  newer.later = 1;
  CHECK(xjitc_create(&wide_program, &newer.known, &instance) == XJITC_INVALID_ARGUMENT);

  xjitc_program other = wide_program;
  ++other.abi_version;
  CHECK(fails_with(xjitc_create(&other, NULL, &instance), XJITC_UNSUPPORTED, "another runtime"));
}

static void survives_bad_calls(void) {
  xjitc_instance* instance;
  CHECK(xjitc_create(&pair_program, NULL, &instance) == XJITC_OK);
  CHECK(fails_with(xjitc_run(instance, NULL, NULL), XJITC_INVALID_ARGUMENT, "argument 0 (x)"));
  CHECK(fails_with(xjitc_promise_unchanged(instance, 1, 1), XJITC_INVALID_ARGUMENT, "argument 1"));
  CHECK(xjitc_run(NULL, NULL, NULL) == XJITC_INVALID_ARGUMENT);
  check_pair(instance, 5);
  xjitc_destroy(instance);
  xjitc_destroy(NULL);
}

static void keeps_promised_arguments_only_until_promised_again(void) {
  xjitc_instance* instance;
  CHECK(xjitc_create(&wide_program, NULL, &instance) == XJITC_OK);
  for (int value = 1; value <= 2; ++value) {
    CHECK(xjitc_promise_unchanged(instance, 0, 1) == XJITC_OK);
    check_wide(instance, (float)value);
    check_wide(instance, (float)value);
  }
  CHECK(xjitc_promise_unchanged(instance, 0, 0) == XJITC_OK);
  check_wide(instance, 4);
  xjitc_destroy(instance);
}

static void restores_the_floating_point_state(void) {
  xjitc_instance* instance;
  CHECK(xjitc_create(&wide_program, NULL, &instance) == XJITC_OK);
  fesetround(FE_UPWARD);
  check_wide(instance, 1);
  volatile float one = 1;
  volatile float tiny = 1e-40f;
  CHECK(one + tiny > one);
  fesetround(FE_TONEAREST);
  xjitc_destroy(instance);
}

int main(void) {
  describes_its_arrays();
  uses_the_callers_arena();
  uses_the_callers_pool();
  reads_options_of_other_releases();
  survives_bad_calls();
  keeps_promised_arguments_only_until_promised_again();
  restores_the_floating_point_state();
  return 0;
}
