# Several programs share a process, whether as objects, archives or shared libraries.
source "$(dirname "$0")/common.bash"

for kind in objects static shared; do
  for name in wide pair; do xjitc compile $name.hlo --emit $kind -o $kind; done
done
cc -c "${strict[@]}" api.c -Iobjects
cc api.o objects/*.o objects/libxjitc_rt.a -lm
./a.out
cc api.o static/*.a -lm
./a.out
cc api.o shared/*.so -lm
LD_LIBRARY_PATH=shared ./a.out

# The archives can also go into the caller's own plug-in.
cc -shared -fPIC api.c static/*.a -Istatic -lm -o plugin.so -Wl,--no-undefined,-z,text
