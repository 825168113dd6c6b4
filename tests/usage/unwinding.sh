# A debugger or profiler can unwind through generated code, by the objects' `.eh_frame`.
source "$(dirname "$0")/common.bash"

cat > traced.hlo <<'END'
ENTRY main {
  x = f32[300] iota(), iota_dimension=0
  ROOT y = f32[300] custom-call(f32[300] tanh(x)), custom_call_target="trace"
}
END
cat > traced.c <<'END'
#include <execinfo.h>

#include "traced.h"

int trace(const xjitc_call* call) {
  void* frames[32];
  backtrace_symbols_fd(frames, backtrace(frames, 32), 1);
  return call->output_count != 1;
}

int main(void) {
  float y[300];
  void* results[] = {y};
  xjitc_instance* instance;
  return xjitc_create(&traced_program, NULL, &instance) || xjitc_run(instance, NULL, results) > 0;
}
END
xjitc compile traced.hlo --custom-call trace -o out
cc -rdynamic "${strict[@]}" traced.c out/*.o out/libxjitc_rt.a -Iout -lm -lpthread -ldl
prints '\(main\+' ./a.out

# Each function of each unit keeps its own entry.
xjitc compile wide.hlo -o wide
(($(readelf --debug-dump=frames wide/wide.o | grep -c FDE) == $(readelf -sW wide/wide.o | grep -c ' FUNC ')))
