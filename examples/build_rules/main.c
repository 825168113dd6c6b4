/* Runs the model once, and prints its two probabilities. */

#include <stdio.h>

#include "model.h"

int main(void) {
  float x[model_x_length] = {1, 2, 3};
  float weights[model_weights_length] = {1, 0, 0, 1, 0, 0};
  float result[model_result_length];
  model_buffers buffers = {.x = x, .weights = weights, .result = result};

  xjitc_instance* instance;
  int failed = xjitc_create(&model_program, NULL, &instance) || model_run(instance, &buffers);
  if (failed) {
    fprintf(stderr, "%s\n", xjitc_last_error());
  } else {
    printf("%.3f %.3f\n", result[0], result[1]);
  }
  xjitc_destroy(instance);
  return failed;
}
