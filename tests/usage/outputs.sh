# No output replaces an input, and the files of different builds never link together.
source "$(dirname "$0")/common.bash"

mkdir inputs
cp model.hlo model.in.npz model.want.npz inputs
cp devices.json inputs/model.json
array inputs/x.npy 'f32[3]' '{1, 2, 3}'
ln -s inputs linked
ln -s inputs/model.hlo soft.hlo
ln inputs/model.hlo hard.hlo
cp -r inputs before
spares() { refuses 'it is the input' xjitc "$@"; }
spares compile model.hlo --config inputs/model.json -o linked
spares compile model.hlo --bind inputs/x.npy -o out --depfile linked/x.npy
for path in ./inputs/model.hlo soft.hlo hard.hlo; do spares ir inputs/model.hlo --stage parsed -o $path; done
spares ir - --stage parsed -o soft.hlo < inputs/model.hlo
run=(run inputs/model.hlo --inputs inputs/model.in.npz)
spares "${run[@]}" --outputs linked/model.in.npz
spares "${run[@]}" --expect linked/model.in.npz --update
spares "${run[@]}" --expect inputs/model.want.npz --outputs linked/model.want.npz
spares "${run[@]}" --expect inputs/model.want.npz --junit soft.hlo
refuses 'two outputs' xjitc compile model.hlo -o out --depfile ./out/model.h
diff -r inputs before
[[ ! -e out ]]

# The kinds of one build can share a folder. Another build takes them all away.
for kind in objects static shared; do xjitc compile pair.hlo --name model --emit $kind -o out; done
code() { (cd out && echo $(ls | grep -E '^(lib)?model.*\.(o|a|so)$')); }
prints '^libmodel.a libmodel.so model.1.o model.o$' code
cp -r out old
xjitc compile model.hlo --emit static -o out
prints '^libmodel.a$' code
echo 'extern int model_program; int* mine = &model_program;' | cc -xc -c - -o out/model.o
xjitc compile wide.hlo --name model --emit shared -o out
prints '^libmodel.so model.o$' code

# Files that are mixed all the same: old code under a new header, and objects of two builds.
echo '#include "model.h"
int main(void) { xjitc_instance* i; return xjitc_create(&model_program, 0, &i); }' > create.c
cc create.c old/*.o old/libxjitc_rt.a -Iold -lm
refuses 'undefined.*model_program_' cc create.c old/*.o old/libxjitc_rt.a -Iout -lm
cc create.c -Iout -Lout -lmodel
LD_LIBRARY_PATH=out ./a.out
exits 127 'undefined symbol' env LD_LIBRARY_PATH=old ./a.out
xjitc compile pair.hlo --name model --cpu "$(uname -m | sed 's/x86_64/x86-64/; s/aarch64/generic/')" -o new
refuses 'undefined.*model\.1\.' cc create.c new/model.o old/model.1.o new/libxjitc_rt.a -Inew -lm

# A kill before any one of the renames leaves no code, or only that of the header.
cat > killer.c <<'END'
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
int rename(const char* from, const char* to) {
  static int count;
  if (++count == atoi(getenv("RENAMES"))) raise(SIGKILL);
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
END
cc -shared -fPIC killer.c -o killer.so
for renames in 1 3 5; do
  rm -r out
  cp -r old out
  exits 137 '' env RENAMES=$renames LD_PRELOAD=./killer.so xjitc compile model.hlo --no-cache -o out
  prints '^$' code
done
