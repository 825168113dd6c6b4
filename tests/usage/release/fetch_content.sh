# The example builds with FetchContent, from the last commit. That compiles all of xjitc again,
# with the default compiler or the one that CXX names.
source "$(dirname "$0")/../common.bash"

git -C "$source" rev-parse HEAD > /dev/null || skip "this is not a git checkout"
fetch="include(FetchContent)\\
FetchContent_Declare(xjitc GIT_REPOSITORY file://$source GIT_TAG $(git -C "$source" rev-parse HEAD))\\
FetchContent_MakeAvailable(xjitc)"
sed "/^find_package/c $fetch" "$source/examples/build_rules/CMakeLists.txt" > CMakeLists.txt
cmake -B b -G Ninja -DXJITC_WERROR=ON -DXJITC_CROSS_RUNTIME=OFF > /dev/null
cmake --build b --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" -- -k 0 --quiet
runs_model b/predict
ctest --test-dir b --no-tests=error
