# The CMake example builds from an installation that was moved, and rebuilds only on a change.
source "$(dirname "$0")/common.bash"

use_installed
cp "$source/examples/build_rules/CMakeLists.txt" .
cat >> CMakeLists.txt <<'END'
xjitc_add_library(two-modules HLO pair.hlo)
install(TARGETS two-modules)
xjitc_add_golden_test(wrong HLO model.hlo INPUTS model.in.npz EXPECT wrong.npz OPTIONS --ulp 4)
xjitc_add_library(net ENTRIES project=project.mlir advance=advance.hlo WEIGHTS w1.safetensors DIMS x.0=1..40)
add_executable(entries entries.c)
target_link_libraries(entries PRIVATE net)
add_test(NAME golden_entries COMMAND entries $<TARGET_PROPERTY:net,XJITC_WEIGHTS> 1)
xjitc_add_golden_test(golden_call LIBRARY net CALL advance INPUTS net.advance.in.npz EXPECT net.advance.want.npz)
END
net_files
array wrong.npz 'f32[2]' '{0.5, 0.5}'

for generator in Ninja 'Unix Makefiles'; do
  rm -rf b=1
  cmake -B b=1 -G "$generator" -DCMAKE_INSTALL_PREFIX=installed > /dev/null
  cmake --build b=1
  runs_model b=1/predict
  ctest --test-dir b=1 --no-tests=error -R golden
  exits 8 'values differ' ctest --test-dir b=1 -R wrong --output-on-failure
  lacks 'Compiling|Linking' cmake --build b=1
  touch devices.json
  prints 'Linking C executable predict' cmake --build b=1
done
cmake --install b=1
prints 'two_modules_program' nm installed/lib*/libtwo-modules.a
[[ -f installed/include/two_modules.h ]]
