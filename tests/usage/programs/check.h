/* What the C programs here share: a check, and runs of wide.hlo and pair.hlo that use it. */

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pair.h"
#include "wide.h"

#define CHECK(condition)                                                        \
  do {                                                                          \
    if (!(condition)) {                                                         \
      fprintf(stderr, "%s:%d: false: %s\n%s\n", __FILE__, __LINE__, #condition, \
              xjitc_last_error());                                              \
      exit(1);                                                                  \
    }                                                                           \
  } while (0)

static inline int fails_with(int status, int expected, const char* message) {
  return status == expected && strstr(xjitc_last_error(), message) != NULL;
}

/* The buffers are misaligned on purpose. */
static inline void check_wide(xjitc_instance* instance, float value) {
  float x[1 + wide_x_length];
  float cube[1 + wide_cube_length];
  for (int i = 1; i <= wide_x_length; ++i) x[i] = value;
  CHECK(wide_run(instance, &(wide_buffers){.x = x + 1, .cube = cube + 1}) == XJITC_OK);
  for (int i = 1; i <= wide_cube_length; ++i) CHECK(cube[i] == 65536 * value * value * value);
}

static inline void check_pair(xjitc_instance* instance, float value) {
  float x[] = {0, 1, 2, value};
  float y[4];
  CHECK(pair_run(instance, &(pair_buffers){.x = x, .y = y}) == XJITC_OK);
  for (int i = 0; i < 4; ++i) CHECK(y[i] == -2 * x[i]);
}
