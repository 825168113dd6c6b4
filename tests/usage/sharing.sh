# Threads, callbacks and forked processes that share an instance get the right answer or an error.
source "$(dirname "$0")/common.bash"

for name in wide pair calling; do xjitc compile $name.hlo -o out; done
cc -c "${strict[@]}" sharing.c -Iout
link() { cc sharing.o out/*.o out/libxjitc_rt.a -lm -Wl,--wrap={madvise,mmap,munmap}; }
link
./a.out

use_gpu
xjitc compile pair.hlo --device gpu -o out
link
./a.out gpu
