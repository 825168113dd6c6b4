# Handlers for XLA's FFI run unchanged, made with the headers of each JAX at hand. An xjitc_function
# in the same file can still serve `jax.ffi.ffi_call`.
source "$(dirname "$0")/common.bash"

# program NAME ATTRIBUTES: calls NAME twice over.
program() {
  local call="custom_call_target=\"$1\", api_version=API_VERSION_TYPED_FFI${2:+, $2}"
  cat > $1.hlo <<END
HloModule m
ENTRY e {
  x = f32[2,2] constant({{1, 2}, {3, 4}})
  roots = f32[2,2] sqrt(f32[2,2] multiply(x, x))
  y = f32[2,2] custom-call(roots), $call
  z = f32[2,2] custom-call(y), $call
  ROOT sum = f32[2,2] add(z, roots)
}
END
}
program weigh 'operand_layout_constraints={f32[2,2]{0,1}}, backend_config={mode = "ramp",
  by = 2.0 : f32, taps = dense<2> : tensor<3xi64>, more = {offset = 4 : ui8, on = true}}'
program bump 'output_to_operand_aliasing={{}: (0, {})}'
program plain_function
program stateful custom_call_has_side_effect=true
program copy_on_gpu
sed s/ramp/other/ weigh.hlo > wrong_mode.hlo
sed 's/: f32/: f64/' weigh.hlo > wrong_type.hlo
sed 's/dense<2> : tensor<3xi64>/[2]/' weigh.hlo > wrong_kind.hlo
run() { xjitc run $1.hlo --custom-call ${2:-$1} --plugin handlers.so "${@:3}"; }

for python in "${XJITC_PYTHON:-python3}" ${XJITC_OTHER_PYTHONS:-}; do
  headers=$("$python" -c '
import importlib.util
print(importlib.util.find_spec("jaxlib").submodule_search_locations[0])' 2> /dev/null)/include ||
    skip "JAX is not installed"
  c++ -std=c++17 -w -c -fPIC handlers.cc -I"$headers" -I"$source/runtime_stub"
  c++ -shared -s handlers.o -o handlers.so
  for how in --no-cache --interpret; do
    prints '\{5, 60, 55, 110\}' run weigh weigh $how
    prints '\{4, 4, 6, 8\}' run bump bump $how
    prints '\{2, 4, 6, 8\}' run plain_function plain_function $how
    refuses 'no such mode' run wrong_mode weigh $how
  done
  refuses 'Wrong scalar data type' run wrong_type weigh
  refuses 'attributes must be numbers' run wrong_kind weigh
  refuses 'does not provide XLA_FFI_State_Get' run stateful
  refuses 'has no stream.*--device-call' run copy_on_gpu
done

cat > caller.cc <<'END'
#include "xla/ffi/api/ffi.h"
#include "weigh.h"
extern "C" XLA_FFI_Error* weigh(XLA_FFI_CallFrame*);
int main() {
  xjitc_instance* instance;
  float sum[4];
  void* results[] = {sum};
  return xjitc_create(&weigh_program, nullptr, &instance) || xjitc_run(instance, nullptr, results) || sum[1] != 60;
}
END
xjitc compile weigh.hlo --custom-call weigh --emit static -o out
c++ -std=c++17 -w -c caller.cc -Iout -I"$headers"
for handler in handlers.o ./handlers.so './handlers.so -no-pie'; do
  c++ caller.o out/libweigh.a $handler
  ./a.out
done

use_gpu
prints '\{2, 4, 6, 8\}' xjitc run copy_on_gpu.hlo --device gpu --device-call copy_on_gpu --plugin handlers.so
prints '\{5, 60, 55, 110\}' run weigh weigh --device gpu
