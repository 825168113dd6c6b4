/* entries FILE N: runs both entries of `net` on a weight file that weights.hlo made from N. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

#define CHECK(condition)                                                                     \
  do {                                                                                       \
    if (!(condition)) {                                                                      \
      fprintf(stderr, "line %d: false: %s\n%s\n", __LINE__, #condition, xjitc_last_error()); \
      exit(1);                                                                               \
    }                                                                                        \
  } while (0)

static void check_rows(xjitc_instance* instance, int n, int rows) {
  float* x = malloc(sizeof(float) * 64 * rows);
  float* y = malloc(sizeof(float) * (32 * rows + 1));
  for (int i = 0; i < 64 * rows; ++i) x[i] = (float)(i % 7);
  y[32 * rows] = 99;
  net_project_buffers buffers = {.x = x, .result_y = y};
  CHECK(net_project_run(instance, &(net_project_sizes){rows}, &buffers) == XJITC_OK);
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j < 32; ++j) {
      int sum = 0;
      for (int i = 0; i < 64; ++i) sum += (row * 64 + i) % 7 * ((i + 3 * j + n) % 16 - 8);
      CHECK(y[row * 32 + j] == (float)(sum * (j + n)));
    }
  }
  CHECK(y[32 * rows] == 99);
  CHECK(net_project_run(instance, &(net_project_sizes){41}, &buffers) == XJITC_INVALID_ARGUMENT);
  CHECK(strstr(xjitc_last_error(), "is 41, but net_project was compiled for 1..40"));
  free(x);
  free(y);
}

static void check_state(const char* path, int n) {
  static _Alignas(16) char bytes[1 << 16];
  FILE* file = fopen(path, "rb");
  xjitc_options options = {.size = sizeof options, .weights = bytes};
  options.weights_bytes = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  xjitc_instance* instance;
  CHECK(xjitc_create(&net_advance_program, &options, &instance) == XJITC_OK);
  float state[32] = {0};
  net_advance_buffers buffers = {.state = state, .next = state};
  for (int i = 0; i < 3; ++i) CHECK(net_advance_run(instance, &buffers) == XJITC_OK);
  for (int j = 0; j < 32; ++j) CHECK(state[j] == (float)(3 * (j + n)));
  xjitc_destroy(instance);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  xjitc_instance* instance;
  CHECK(xjitc_create(&net_project_program, NULL, &instance) == XJITC_INVALID_ARGUMENT);
  CHECK(strstr(xjitc_last_error(), net_weights_file));
  xjitc_options options = {.size = sizeof options, .weights_path = argv[1]};
  CHECK(xjitc_create(&net_project_program, &options, &instance) == XJITC_OK);
  for (int rows = 40; rows > 0; --rows) check_rows(instance, atoi(argv[2]), rows);
  xjitc_destroy(instance);
  check_state(argv[1], atoi(argv[2]));
  puts("ok");
  return 0;
}
