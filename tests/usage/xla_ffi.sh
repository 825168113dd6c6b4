# A handler for XLA's FFI is refused, while an xjitc_function serves `jax.ffi.ffi_call`, even from
# the same file. The handler is made with JAX's own headers.
source "$(dirname "$0")/common.bash"
headers=$("${XJITC_PYTHON:-python3}" -c '
import importlib.util
print(importlib.util.find_spec("jaxlib").submodule_search_locations[0])' 2> /dev/null)/include ||
  skip "JAX is not installed"

cat > both.cc <<'END'
#include <cstring>
#include "xjitc.h"
#include "xla/ffi/api/ffi.h"
using Array = xla::ffi::Buffer<xla::ffi::F32>;
static xla::ffi::Error Add(Array, Array, xla::ffi::Result<Array>) { std::abort(); }
XLA_FFI_DEFINE_HANDLER_SYMBOL(add_for_xla, Add,
                              xla::ffi::Ffi::Bind().Arg<Array>().Arg<Array>().Ret<Array>());
extern "C" int add_for_xjitc(const xjitc_call* call) {
  static int calls = 0;
  auto first = [](const xjitc_buffer& array) { return static_cast<float*>(array.data); };
  *first(call->outputs[0]) = *first(call->inputs[0]) + *first(call->inputs[1]) + 100 * calls++;
  return calls > 1 && std::strcmp(call->name, "add_for_xjitc") != 0;
}
END
c++ -std=c++17 -w -c -fPIC both.cc -I"$headers" -I"$source/runtime_stub"
c++ -shared -s both.o -o both.so

for target in add_for_xla add_for_xjitc; do
  cat > $target.hlo <<END
HloModule m
ENTRY e {
  x = f32[1] constant({1})
  y = f32[1] custom-call(x, x), custom_call_target="$target", api_version=API_VERSION_TYPED_FFI
  ROOT z = f32[1] custom-call(y, x), custom_call_target="$target", api_version=API_VERSION_TYPED_FFI
}
END
done
refusal="add_for_xla is a handler for XLA's FFI"
for how in --no-cache --interpret; do
  refuses "$refusal" xjitc run add_for_xla.hlo --custom-call add_for_xla --plugin both.so $how
  prints '\{103\}' xjitc run add_for_xjitc.hlo --custom-call add_for_xjitc --plugin both.so $how
done

cat > caller.c <<'END'
#include <stdio.h>
#include "sum.h"
int main(void) {
  xjitc_instance* instance;
  float z;
  if (xjitc_create(&sum_program, NULL, &instance)) return 2;
  for (int run = 0; run < 2; ++run) {
    if (xjitc_run(instance, NULL, (void*[]){&z}) != XJITC_UNSUPPORTED) return 3;
  }
  return puts(xjitc_last_error()) < 0;
}
END
xjitc compile add_for_xla.hlo --name sum --custom-call add_for_xla --emit static -o out
cc -c caller.c -Iout
for handler in both.o ./both.so './both.so -no-pie'; do
  c++ caller.o out/libsum.a $handler
  prints "$refusal" ./a.out
done
