/* Runs a program without arguments twice, and prints a digest of its results. */

#include <stdio.h>
#include <stdlib.h>

#include "model.h"

enum { kMaxArrays = 16 };

static int ignore(const xjitc_call* call) { return call == NULL; }

int main(void) {
  xjitc_callback callback = {xjitc_callback_name(&model_program, 0), ignore, NULL};
  xjitc_options options = {.size = sizeof options, .callbacks = &callback, .callback_count = 1};
  void* results[kMaxArrays];
  size_t count = 0;
  for (; xjitc_result(&model_program, count); ++count) {
    results[count] = calloc(1, (size_t)xjitc_result(&model_program, count)->size_bytes + 1);
  }
  xjitc_instance* instance;
  if (xjitc_create(&model_program, &options, &instance) || xjitc_run(instance, NULL, results) ||
      xjitc_run(instance, NULL, results)) {
    fprintf(stderr, "%s\n", xjitc_last_error());
    return 1;
  }
  xjitc_destroy(instance);
  uint32_t digest = 0;
  for (size_t i = 0; i < count; ++i) {
    for (int64_t j = 0; j < xjitc_result(&model_program, i)->size_bytes; ++j) {
      digest = digest * 31 + ((const uint8_t*)results[i])[j];
    }
  }
  printf("%08x\n", digest);
  return 0;
}
