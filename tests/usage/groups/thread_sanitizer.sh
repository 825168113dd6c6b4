# The runtime's channels and collectives have no data race, whether waiters spin or sleep, and a
# failure never hangs.
source "$(dirname "$0")/groups.bash"
needs clang++-22
echo 'int main() {}' > empty.cc
clang++-22 -fsanitize=thread empty.cc -o empty || skip "libclang-rt-22-dev is not installed"
# Some kernels lay out memory in a way that it cannot handle, which no package mends.
./empty || XJITC_NO_SKIPS= skip "ThreadSanitizer cannot run here"

xjitc compile stress.hlo --emit runtime-source -o out
flags=(-fsanitize=thread -O1 -g -Iout)
clang-22 "${flags[@]}" -c stress.c
clang++-22 "${flags[@]}" -std=c++20 -fno-exceptions -fno-rtti out/runtime_stub/{,comm/}*.cc out/*.o \
  stress.o -o stress
export TSAN_OPTIONS=halt_on_error=1
digest=$(timeout 300 ./stress 36 1)
all_print "$digest" 1 timeout 300 ./stress 36 64
