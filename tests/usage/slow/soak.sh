# Instances come and go on many threads, with no race and no leak in the runtime's source.
source "$(dirname "$0")/../common.bash"

for name in wide pair; do xjitc compile $name.hlo --emit runtime-source -o out; done
for sanitizers in address,undefined thread; do
  flags=(-O1 -g -fsanitize=$sanitizers -fno-sanitize-recover=all -Iout)
  cc "${flags[@]}" -c soak.c
  c++ "${flags[@]}" -std=c++20 soak.o out/*.o out/runtime_stub/{,comm/}*.cc
  # ThreadSanitizer cannot lay out its memory under every kernel's randomization.
  setarch --addr-no-randomize ./a.out 100
done
