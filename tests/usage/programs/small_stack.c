/* Creates, runs and destroys an instance of `deep` on a thread with 64 KB of stack. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "deep.h"

enum { kMaxArrays = 64 };

static int ignore(const xjitc_call* call) { return call->input_count == 0; }

/* With varied numbers that are small and finite in any floating-point type. */
static void* fill(const xjitc_array* array) {
  uint32_t* words = malloc(array->size_bytes + 4);
  for (int64_t i = 0; i <= array->size_bytes / 4; ++i) words[i] = 0x3f000000 | (rand() & 0xfffff);
  return words;
}

static void* run(void* threads) {
  const void* arguments[kMaxArrays];
  void* results[kMaxArrays];
  const xjitc_array* array;
  for (int i = 0; (array = xjitc_argument(&deep_program, i)); ++i) arguments[i] = fill(array);
  for (int i = 0; (array = xjitc_result(&deep_program, i)); ++i) results[i] = fill(array);
  xjitc_callback callback = {"outfeed", ignore, NULL};
  xjitc_options options = {.size = sizeof options,
                           .threads = *(int*)threads,
                           .callbacks = &callback,
                           .callback_count = 1};
  xjitc_instance* instance;
  if (xjitc_create(&deep_program, &options, &instance) || xjitc_run(instance, arguments, results)) {
    puts(xjitc_last_error());
    exit(1);
  }
  xjitc_destroy(instance);
  return NULL;
}

int main(void) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setguardsize(&small, 1 << 20); /* So that no frame can step over it. */
  if (pthread_attr_setstacksize(&small, 64 << 10) != 0) return 77;
  for (int threads = 1; threads <= 3; threads += 2) {
    pthread_t thread;
    if (pthread_create(&thread, &small, run, &threads) != 0) return 1;
    pthread_join(thread, NULL);
  }
  return 0;
}
