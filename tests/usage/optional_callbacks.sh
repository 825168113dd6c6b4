# A callback in a branch or a loop is needed only by a run that reaches it.
source "$(dirname "$0")/common.bash"

# As Equinox writes a check: the callback's own stack holds only the library's frames.
cat > checked.hlo <<'END'
HloModule checked
FileNames
1 "/venv/site-packages/library/errors.py"
2 "/home/*/main.py"
FunctionNames
1 "handle_error"
2 "error_if"
3 "solve"
FileLocations
1 {file_name_id=1 function_name_id=1 line=111}
2 {file_name_id=1 function_name_id=2 line=250}
3 {file_name_id=2 function_name_id=3 line=9}
StackFrames
1 {file_location_id=1 parent_frame_id=1}
2 {file_location_id=3 parent_frame_id=1}
3 {file_location_id=2 parent_frame_id=3}
keep { ROOT x = s32[] parameter(0) }
fail {
  x = s32[] parameter(0)
  ROOT y = s32[] custom-call(x), custom_call_target="xla_ffi_python_cpu_callback", backend_config={index = 0 : ui64}, metadata={stack_frame_id=1}
}
check {
  x = s32[] parameter(0)
  is_bad = compare(x, s32[] constant(0)), direction=LT
  ROOT y = s32[] conditional(is_bad, x, x), true_computation=fail, false_computation=keep
}
is_large {
  x = s32[] parameter(0)
  ROOT large = compare(x, s32[] constant(100)), direction=GT
}
shrink {
  x = s32[] parameter(0)
  by = s32[] custom-call(), custom_call_target="xla_ffi_python_cpu_callback", backend_config={index = 1 : ui64}, metadata={source_file="old.py" source_line=4}
  ROOT y = subtract(x, by)
}
ENTRY main {
  x = s32[] parameter(0)
  good = s32[] call(x), to_apply=check, metadata={stack_frame_id=3}
  ROOT y = s32[] while(good), condition=is_large, body=shrink
}
END
array good.npy 's32[]' 5
array negative.npy 's32[]' -5
array large.npy 's32[]' 500
origin='`solve` at /home/\*/main.py:9, by way of `handle_error` at library/errors.py:111'

check() {
  "$@" --inputs good.npy
  refuses "nothing serves the callback .callback_0.; it comes from $origin" "$@" --inputs negative.npy
  refuses 'callback_1.; it comes from old.py:4' "$@" --inputs large.npy
  refuses 'hint: --plugin' "$@" --inputs large.npy
}
prints 's32\[\] \{5\}' xjitc run checked.hlo --inputs good.npy
check xjitc run checked.hlo
check xjitc run checked.hlo --interpret
check xjitc bench checked.hlo --seconds 0
xjitc ir checked.hlo --stage optimized -o optimized.hlo
check xjitc run optimized.hlo

cat > caller.c <<'END'
#include <stdio.h>
#include "calling.h"
#include "checked.h"
int main(void) {
  xjitc_instance* instance;
  if (xjitc_create(&calling_program, NULL, &instance) != XJITC_INVALID_ARGUMENT) return 1;
  if (xjitc_create(&checked_program, NULL, &instance)) return 1;
  int32_t bad = -5, good = 5, y = 0;
  if (checked_run(instance, &(checked_buffers){&bad, &y}) != XJITC_INVALID_ARGUMENT) return 1;
  puts(xjitc_last_error());
  return checked_run(instance, &(checked_buffers){&good, &y}) || y != 5;
}
END
for name in calling checked; do xjitc compile $name.hlo -o out; done
cc "${strict[@]}" caller.c out/*.o out/libxjitc_rt.a -Iout -lm
prints "$origin" ./a.out
prints '"callback_0" \(optional\): \(s32\[\]\) -> \(s32\[\]\)' cat out/checked.h
prints 'From `solve` at .*main.py:9' cat out/checked.h
prints '"outfeed" \(required\)' cat out/calling.h

# A loop that is sure to run needs its callbacks from the start.
cat > counted.hlo <<'END'
HloModule counted
goes_on {
  state = (s32[]) parameter(0)
  i = get-tuple-element(state), index=0
  ROOT more = compare(i, s32[] constant(3)), direction=LT
}
step {
  state = (s32[]) parameter(0)
  i = get-tuple-element(state), index=0
  out = token[] outfeed(i, token[] after-all())
  ROOT next = tuple(add(i, s32[] constant(1)))
}
ENTRY main { ROOT end = while(tuple(s32[] constant(0))), condition=goes_on, body=step }
END
xjitc compile counted.hlo -o out
prints '"outfeed" \(required\)' cat out/counted.h

use_gpu
check xjitc run checked.hlo --device gpu
