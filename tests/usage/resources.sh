# A run allocates nothing, and a failed allocation or thread start in create leaks nothing.
source "$(dirname "$0")/common.bash"

for name in wide pair; do xjitc compile $name.hlo -o out; done
cc -c "${strict[@]}" resources.c -Iout
cc resources.o out/*.o out/libxjitc_rt.a -lm \
  -Wl,--wrap={malloc,calloc,aligned_alloc,free,mmap,munmap,pthread_create,pthread_join}
./a.out
