# Each kind of output links with a plain C compiler, and needs only libc and libm.
source "$(dirname "$0")/common.bash"

# The system's own linker will do, where there is no lld.
XJITC_LINKER=ld xjitc compile model.hlo --emit shared -o by_ld
cc main.c -Iby_ld by_ld/libmodel.so -o by_ld/main
LD_LIBRARY_PATH=by_ld runs_model by_ld/main

xjitc compile model.hlo -o objects
cc -std=c99 "${strict[@]}" main.c objects/*.o objects/libxjitc_rt.a -Iobjects -lm -Wl,--fatal-warnings
runs_model ./a.out

xjitc compile model.hlo -o static --emit static
cc -static main.c static/libmodel.a -Istatic -lm
runs_model ./a.out

xjitc compile model.hlo -o shared --emit shared
cc main.c -Lshared -lmodel -Ishared
runs_model env LD_LIBRARY_PATH=shared ./a.out
lacks 'NEEDED.*\[lib([^cm]|[cm][^.])' readelf --dynamic shared/libmodel.so
lacks 'xjitc_v2|_Z' nm --dynamic shared/libmodel.so
prints 'model_program' nm --dynamic shared/libmodel.so
prints '"arena_bytes": [0-9]' cat shared/model.json

cat > caller.cc <<'END'
#include <cstdio>
#include <utility>
#include "model.h"
int main() {
  float x[] = {1, 2, 3}, weights[] = {1, 0, 0, 1, 0, 0}, y[2];
  model_instance first;
  model_instance second = std::move(first);
  if (first || !second || second.run({x, weights, y})) return 1;
  std::printf("%.3f %.3f\n", y[0], y[1]);
}
END
c++ -std=c++11 "${strict[@]}" caller.cc static/libmodel.a -Istatic
runs_model ./a.out

# A group has an object for each module, and none is left behind when it shrinks.
xjitc compile pair.hlo --name model -o objects
prints '^objects/model.1.o objects/model.o$' echo objects/*.o
xjitc compile model.hlo -o objects
prints '^objects/model.o$' echo objects/*.o
