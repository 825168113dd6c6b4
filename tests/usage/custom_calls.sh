# A declared custom call links against the caller's function, or against a plug-in's.
source "$(dirname "$0")/common.bash"

cat > m.hlo <<'END'
HloModule m
ENTRY e {
  x = f32[2] parameter(0)
  ROOT y = f32[2] custom-call(x), custom_call_target="scale", backend_config="3"
}
END
cat > scale.c <<'END'
#include <stdio.h>
#include <stdlib.h>
#include "m.h"
int scale(const xjitc_call* call) {
  const float* x = call->inputs[0].data;
  float* y = call->outputs[0].data;
  if (x[0] < 0) return snprintf(call->error, call->error_capacity, "x is negative");
  for (int i = 0; i < call->inputs[0].dims[0]; ++i) y[i] = x[i] * atoi(call->backend_config);
  return 0;
}
END
refuses 'custom-call' xjitc compile m.hlo -o out
xjitc compile --custom-call scale m.hlo -o out
cc -shared -fPIC "${strict[@]}" -Wmissing-prototypes scale.c -Iout -o scale.so

run=(xjitc run m.hlo --custom-call scale --inputs x.npy)
array x.npy 'f32[2]' '{1, 2}'
prints '\{3, 6\}' "${run[@]}" --plugin scale.so
refuses 'scale' "${run[@]}"
refuses 'cannot load' "${run[@]}" --plugin missing.so
array x.npy 'f32[2]' '{-1, 2}'
refuses 'x is negative' "${run[@]}" --plugin scale.so

# A result that aliases an operand starts as a copy of it, wherever the two lie in their tuples.
cat > aliases.hlo <<'END'
HloModule aliases
ENTRY e {
  x = f32[2] parameter(0)
  twice = f32[2] add(x, x)
  pair = (f32[2], f32[2]) tuple(x, twice)
  order = token[] after-all()
  both = (token[], (f32[2], f32[2])) custom-call(order, pair), custom_call_target="increment",
    output_to_operand_aliasing={{1}: (1, {})}
  counted = (f32[2], f32[2]) get-tuple-element(both), index=1
  again = f32[2] custom-call(counted), custom_call_target="increment",
    output_to_operand_aliasing={{}: (0, {1})}
  first = f32[2] get-tuple-element(counted), index=0
  ROOT all = f32[6] concatenate(x, first, again), dimensions={0}
}
END
cat > increment.c <<'END'
#include "xjitc.h"
int increment(const xjitc_call* call) {
  for (size_t i = 0; i < call->output_count; ++i) ((float*)call->outputs[i].data)[0] += 10;
  return 0;
}
END
cc -shared -fPIC "${strict[@]}" increment.c -Iout -o increment.so
array x.npy 'f32[2]' '{1, 2}'
run=(xjitc run aliases.hlo --custom-call increment --inputs x.npy --plugin increment.so)
prints '\{1, 2, 11, 2, 22, 4\}' "${run[@]}"
prints '\{1, 2, 11, 2, 22, 4\}' "${run[@]}" --interpret

# The function gets its operands, and gives its results, in the layouts that the call asks for.
cat > layouts.hlo <<'END'
ENTRY e {
  x = f32[2,3] constant({{1, 2, 3}, {4, 5, 6}})
  read = f32[2,3]{1,0} custom-call(x), custom_call_target="copy_bytes",
    operand_layout_constraints={f32[2,3]{0,1}}
  written = f32[2,3]{0,1} custom-call(x), custom_call_target="copy_bytes",
    operand_layout_constraints={f32[2,3]{1,0}}
  ROOT both = f32[4,3] concatenate(read, written), dimensions={0}
}
END
cat > copy_bytes.c <<'END'
#include <string.h>
#include "xjitc.h"
int copy_bytes(const xjitc_call* call) {
  memcpy(call->outputs[0].data, call->inputs[0].data, 6 * sizeof(float));
  return call->inputs[0].dims[0] != 2;
}
END
cc -shared -fPIC "${strict[@]}" copy_bytes.c -Iout -o copy_bytes.so
run=(xjitc run layouts.hlo --custom-call copy_bytes --plugin copy_bytes.so)
prints '\{1, 4, 2, 5, 3, 6, 1, 3, 5, 2, 4, 6\}' "${run[@]}"
prints '\{1, 4, 2, 5, 3, 6, 1, 3, 5, 2, 4, 6\}' "${run[@]}" --interpret
