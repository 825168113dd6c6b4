/* Buffers that overlap give the right answer, or an error that names both. */

#include <string.h>

#include "check.h"
#include "large.h"
#include "step.h"

enum { kLength = step_x_length, kPlaces = 6 };

/* Tries each array at each of a few places, where each overlaps its neighbours. */
static void steps_wherever_the_arrays_lie(void) {
  static int32_t before[4 * kLength], memory[4 * kLength];
  const int offsets[kPlaces] = {0, 1, kLength, kLength + 1, 2 * kLength, 3 * kLength};
  for (int i = 0; i < 4 * kLength; ++i) before[i] = i * i;
  xjitc_instance* instance;
  CHECK(xjitc_create(&step_program, NULL, &instance) == XJITC_OK);
  for (int n = 0; n < 2 * kPlaces * kPlaces * kPlaces * kPlaces; ++n) {
    int at[4]; /* Each case comes twice in a row. */
    for (int i = 0, rest = n / 2; i < 4; ++i, rest /= kPlaces) at[i] = offsets[rest % kPlaces];
    int32_t want[4 * kLength];
    memcpy(want, before, sizeof before);
    memcpy(memory, before, sizeof before);
    int status = xjitc_run(instance, (const void*[]){memory + at[0], memory + at[1]},
                           (void*[]){memory + at[2], memory + at[3]});
    if (abs(at[2] - at[3]) < kLength) {
      CHECK(fails_with(status, XJITC_INVALID_ARGUMENT, "result 0 (a) overlaps result 1 (b)"));
    } else {
      CHECK(status == XJITC_OK);
      for (int i = 0; i < kLength; ++i) {
        want[at[2] + i] = before[at[1] + i] + before[at[0] + kLength - 1 - i];
        want[at[3] + i] = before[at[1] + i] - before[at[0] + kLength - 1 - i];
      }
    }
    CHECK(memcmp(memory, want, sizeof want) == 0);
  }
  xjitc_destroy(instance);
}

static void asks_for_an_alias_when_it_cannot_copy(void) {
  xjitc_instance* instance;
  CHECK(xjitc_create(&large_program, NULL, &instance) == XJITC_OK);
  float* x = calloc(large_x_length, sizeof(float));
  int status = large_run(instance, &(large_buffers){.x = x, .y = x});
  CHECK(fails_with(status, XJITC_INVALID_ARGUMENT, "result 0 (y) overlaps argument 0 (x)"));
  CHECK(strstr(xjitc_last_error(), "input_output_alias"));
  free(x);
  xjitc_destroy(instance);

  static int32_t state[kLength], other[kLength];
  const uint8_t on_device[] = {1, 0};
  xjitc_run_options options = {
      .size = sizeof options, .arguments_on_device = on_device, .results_on_device = on_device};
  CHECK(xjitc_create(&step_program, NULL, &instance) == XJITC_OK);
  status =
      xjitc_run_with(instance, (const void*[]){state, other}, (void*[]){state, other}, &options);
  CHECK(fails_with(status, XJITC_INVALID_ARGUMENT, "(a) overlaps argument 0 (x), in GPU memory"));
  xjitc_destroy(instance);
}

static void steps_through_a_group(void) {
  xjitc_instance* instance;
  CHECK(xjitc_create(&pair_program, NULL, &instance) == XJITC_OK);
  float state[] = {1, 2, 3, 4, 5};
  CHECK(pair_run(instance, &(pair_buffers){.x = state, .y = state + 1}) == XJITC_OK);
  CHECK(state[0] == 1 && state[1] == -2 && state[4] == -8);
  xjitc_destroy(instance);
}

static void keeps_buffers_out_of_the_arena(void) {
  size_t needed = xjitc_arena_bytes(&pair_program, NULL);
  float* memory = calloc(needed + 32, 1);
  xjitc_options options = {.size = sizeof options, .arena = memory, .arena_bytes = needed + 32};
  xjitc_instance* instance;
  CHECK(xjitc_create(&pair_program, &options, &instance) == XJITC_OK);
  float* after = memory + needed / sizeof(float);
  CHECK(pair_run(instance, &(pair_buffers){.x = after, .y = after + 4}) == XJITC_OK);
  CHECK(fails_with(pair_run(instance, &(pair_buffers){.x = after - 1, .y = after + 4}),
                   XJITC_INVALID_ARGUMENT, "argument 0 (x) overlaps xjitc_options.arena"));
  CHECK(fails_with(pair_run(instance, &(pair_buffers){.x = after, .y = memory}),
                   XJITC_INVALID_ARGUMENT, "result 0 (y) overlaps xjitc_options.arena"));
  xjitc_destroy(instance);
  free(memory);
}

int main(void) {
  steps_wherever_the_arrays_lie();
  asks_for_an_alias_when_it_cannot_copy();
  steps_through_a_group();
  keeps_buffers_out_of_the_arena();
  return 0;
}
