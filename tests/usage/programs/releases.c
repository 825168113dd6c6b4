/* A library of an earlier release takes turns with new ones, under either one's public functions.
 */

#include "check.h"

extern const xjitc_program old_program;

static int keep_last(const xjitc_call* call) {
  *(float*)call->user_data = ((const float*)call->inputs[0].data)[3];
  return 0;
}

int main(void) {
  CHECK(old_program.abi_version < pair_program.abi_version);
  float last = 0;
  xjitc_callback callback = {xjitc_callback_name(&old_program, 0), keep_last, &last};
  xjitc_options options = {
      .size = sizeof options, .threads = 2, .callbacks = &callback, .callback_count = 1};
  xjitc_instance *old, *pair, *wide;
  CHECK(xjitc_create(&old_program, &options, &old) == XJITC_OK);
  CHECK(xjitc_create(&pair_program, &options, &pair) == XJITC_OK);
  options.size = offsetof(xjitc_options, seed); /* As the earlier header has it. */
  CHECK(xjitc_create(&wide_program, &options, &wide) == XJITC_OK);
  for (int value = 1; value <= 2; ++value) {
    float x[] = {0, 0, 0, (float)value}, y[4];
    CHECK(xjitc_run(old, (const void*[]){x}, (void*[]){y}) == XJITC_OK);
    CHECK(last == x[3] && y[3] == -2 * x[3]);
    check_pair(pair, (float)value);
    check_wide(wide, (float)value);
  }
  xjitc_destroy(old);
  xjitc_destroy(pair);
  xjitc_destroy(wide);
  return 0;
}
