/* Feeds four frames through the pipeline, and hears of each as soon as it is done. */

#include <stdio.h>

#include "pipeline.h"

enum { kFrames = 4, kSamples = 64 };

static int report(const xjitc_call* call) {
  const int32_t* frame = call->inputs[0].data;
  const float* jump = call->inputs[1].data;
  fprintf(call->user_data, "frame %d jumps by %g\n", *frame, *jump);
  return 0;
}

int main(void) {
  float frames[kFrames * kSamples] = {0};
  frames[1 * kSamples + 20] = 5;
  frames[2 * kSamples + 40] = -3;

  xjitc_callback callback = {.name = "report", .function = report, .user_data = stdout};
  xjitc_options options = {.size = sizeof options, .callbacks = &callback, .callback_count = 1};
  xjitc_instance* instance;
  float largest;
  int status = xjitc_create(&pipeline_program, &options, &instance);
  if (!status) status = xjitc_run(instance, (const void*[]){frames}, (void*[]){&largest});
  if (status) {
    fprintf(stderr, "%s\n", xjitc_last_error());
  } else {
    printf("the largest jump is %g\n", largest);
  }
  xjitc_destroy(instance);
  return status;
}
