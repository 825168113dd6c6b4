/* Asks the compiled transformer to sort sixteen digits, checks its answer, and times it. */

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "transformer.h"

enum { kLength = transformer_digits_length, kMaxRuns = 10000 };

static int compare(const void* a, const void* b) { return *(const int32_t*)a - *(const int32_t*)b; }

static void print(const char* label, const int32_t* digits) {
  printf("%-8s", label);
  for (int i = 0; i < kLength; ++i) printf(" %d", digits[i]);
  printf("\n");
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double median_microseconds(xjitc_instance* instance, const transformer_buffers* buffers) {
  static int32_t nanoseconds[kMaxRuns];
  size_t count = 0;
  for (double end = now() + 0.5; count < kMaxRuns && now() < end; ++count) {
    double start = now();
    transformer_run(instance, buffers);
    nanoseconds[count] = (int32_t)(1e9 * (now() - start));
  }
  qsort(nanoseconds, count, sizeof nanoseconds[0], compare);
  return nanoseconds[count / 2] / 1e3;
}

int main(void) {
  int32_t digits[kLength] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
  int32_t answer[kLength];
  float confidence[kLength];
  transformer_buffers buffers = {.digits = digits, .result_0 = answer, .result_1 = confidence};

  xjitc_instance* instance;
  if (xjitc_create(&transformer_program, NULL, &instance) || transformer_run(instance, &buffers)) {
    fprintf(stderr, "%s\n", xjitc_last_error());
    xjitc_destroy(instance);
    return 1;
  }
  print("digits", digits);
  print("sorted", answer);
  printf("latency  %.1f us\n", median_microseconds(instance, &buffers));
  xjitc_destroy(instance);

  qsort(digits, kLength, sizeof digits[0], compare);
  if (memcmp(digits, answer, sizeof digits) == 0) return 0;
  fprintf(stderr, "that is not the sorted order\n");
  return 1;
}
