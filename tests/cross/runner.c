/* runner LIBRARY: runs `model_program` on the raw arguments from standard input, and writes its
 * raw results to standard output. Callbacks do nothing. */

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime_stub/xjitc.h"

enum { kMaxCount = 4096 };

static int ignore(const xjitc_call* call) { return call->output_count != 0; }

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (!library) return fprintf(stderr, "error: %s\n", dlerror()), 1;
#define CALL(function) ((__typeof__(function)*)dlsym(library, #function))
  const xjitc_program* program = dlsym(library, "model_program");

  static const void* arguments[kMaxCount];
  static void* results[kMaxCount];
  static xjitc_callback callbacks[kMaxCount];
  xjitc_options options = {.size = sizeof options, .callbacks = callbacks};
  const xjitc_array* array;
  for (size_t i = 0; (array = CALL(xjitc_argument)(program, i)); ++i) {
    void* buffer = malloc(array->size_bytes + 1);
    if (fread(buffer, 1, array->size_bytes, stdin) != (size_t)array->size_bytes) return 1;
    arguments[i] = buffer;
  }
  for (size_t i = 0; (array = CALL(xjitc_result)(program, i)); ++i) {
    results[i] = calloc(array->size_bytes + 1, 1);
  }
  for (const char* name; (name = CALL(xjitc_callback_name)(program, options.callback_count));) {
    callbacks[options.callback_count++] = (xjitc_callback){.name = name, .function = ignore};
  }

  xjitc_instance* instance;
  if (CALL(xjitc_create)(program, &options, &instance) ||
      CALL(xjitc_run)(instance, arguments, results)) {
    return fprintf(stderr, "error: %s\n", CALL(xjitc_last_error)()), 1;
  }
  for (size_t i = 0; (array = CALL(xjitc_result)(program, i)); ++i) {
    fwrite(results[i], 1, array->size_bytes, stdout);
  }
  CALL(xjitc_destroy)(instance);
  return 0;
}
