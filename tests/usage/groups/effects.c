/* The functions of `effects.hlo`. Each prints its config, and the feeds check their arrays. */

#include <stdio.h>
#include <string.h>

#include "xjitc.h"

static const float kValues[] = {1, 2, 3, 4};

static int has_shapes(const xjitc_buffer* arrays, size_t count) {
  return count == 2 && arrays[0].type == XJITC_C64 && arrays[0].rank == 1 &&
         arrays[0].dims[0] == 2 && arrays[1].type == XJITC_PRED && arrays[1].rank == 0;
}

int note(const xjitc_call* call) { return fprintf(stderr, "%s ", call->backend_config) < 0; }

int infeed(const xjitc_call* call) {
  if (!has_shapes(call->outputs, call->output_count)) return 1;
  memcpy(call->outputs[0].data, kValues, sizeof kValues);
  memset(call->outputs[1].data, 1, 1);
  return note(call);
}

int outfeed(const xjitc_call* call) {
  if (!has_shapes(call->inputs, call->input_count)) return 1;
  return memcmp(call->inputs[0].data, kValues, sizeof kValues) != 0 || note(call);
}
