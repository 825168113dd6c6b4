/* Fits a small network to sin(2a + b), and prints the last loss and the weights on one line.
 * Nothing here depends on whether the four devices are threads or MPI ranks. */

#include <math.h>
#include <stdio.h>

#include "train.h"

enum { kBatch = 256, kFeatures = 2, kHidden = 16, kSteps = 1000 };

typedef struct {
  float hidden[kFeatures * kHidden];
  float output[kHidden];
} Weights;

/* Between -1 and 1, and the same on every rank. */
static float next_random(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (float)(state >> 8) / (1 << 23) - 1;
}

int main(void) {
  Weights weights, updated;
  for (int i = 0; i < kFeatures * kHidden; ++i) weights.hidden[i] = next_random();
  for (int i = 0; i < kHidden; ++i) weights.output[i] = next_random() / kHidden;

  xjitc_instance* instance;
  int status = xjitc_create(&train_program, NULL, &instance);
  float x[kBatch][kFeatures], y[kBatch], loss = 0;
  for (int step = 0; step < kSteps && !status; ++step) {
    for (int i = 0; i < kBatch; ++i) {
      x[i][0] = next_random();
      x[i][1] = next_random();
      y[i] = sinf(2 * x[i][0] + x[i][1]);
    }
    status = xjitc_run(instance, (const void*[]){weights.hidden, weights.output, x, y},
                       (void*[]){updated.hidden, updated.output, &loss});
    weights = updated;
  }
  if (status) fprintf(stderr, "%s\n", xjitc_last_error());
  xjitc_destroy(instance);
  if (status) return status;

  printf("loss %.5f weights", loss);
  for (int i = 0; i < kFeatures * kHidden; ++i) printf(" %.5f", weights.hidden[i]);
  for (int i = 0; i < kHidden; ++i) printf(" %.5f", weights.output[i]);
  printf("\n");
  return 0;
}
