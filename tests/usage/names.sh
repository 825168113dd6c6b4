# Any name yields a header that compiles, a depfile that Make reads, and no file outside -o.
source "$(dirname "$0")/common.bash"

mkdir inputs
cat > 'inputs/2 a-b#$.hlo' <<'END'
HloModule int
ENTRY e {
  int = f32[] parameter(0)
  a-b = f32[] parameter(1)
  a_b.1 = f32[] parameter(2)
  _ = f32[] parameter(3)
  errno = f32[] parameter(4)
  uint8_t = pred[] parameter(5)
  c = f32[] custom-call(int), custom_call_target="*/ \"\n../x"
  ROOT class = f32[] custom-call(c), custom_call_target="while"
}
END
calls=(--custom-call $'*/ "\n../x' --custom-call while)
xjitc compile inputs/*.hlo "${calls[@]}" -o 'o ut' --depfile 'o ut/rule.d'
printf '#include <errno.h>\n#include "model_2_a_b__.h"\n' > user.c
cc -fsyntax-only "${strict[@]}" user.c '-Io ut'
c++ -fsyntax-only "${strict[@]}" -xc++ user.c '-Io ut'
prints 'a_b_2;' cat 'o ut'/model_*.h
prints '"\*/ \\"\\n../x"' cat 'o ut'/*.json
printf '\ttrue\n' >> 'o ut/rule.d'
make -q -f 'o ut/rule.d'
touch -d tomorrow inputs/*
exits 1 '' make -q -f 'o ut/rule.d'

for stem in int xjitc stdint $'a\n"*' ..; do
  rm -rf out
  cp model.hlo "inputs/$stem.hlo"
  xjitc compile "inputs/$stem.hlo" -o out
  for header in out/*.h; do cc -fsyntax-only -Iout "$header"; done
  prints '^5$' echo "$(ls -A out | wc -l)"
done
refuses 'C identifier' xjitc compile model.hlo --name ../up -o out
refuses 'line break' xjitc compile inputs/a$'\n'* -o out --depfile rule.d

# `=` may be anywhere in the target or in any input.
for name in 'a=b' '=' '+=x' 'c:d\ e#$='; do
  cp model.hlo "$name"
  cp devices.json "$name.json"
  touch -d yesterday "$name" "$name.json"
  xjitc compile "$name" --config "$name.json" --name m -o "$name.out" --depfile rule.d
  printf '\ttrue\n' >> rule.d
  for input in "$name" "$name.json"; do
    make -q -f rule.d
    touch -d tomorrow "$input"
    exits 1 '' make -q -f rule.d
    touch -d yesterday "$input"
  done
done

# A header with the name of the C library's gives both.
xjitc compile model.hlo --name math -o math
printf '#include <math.h>\n#include "math.h"\ndouble f(void) { return cos(math_x_length); }\n' > user.c
cc -fsyntax-only "${strict[@]}" user.c -Imath
c++ -fsyntax-only "${strict[@]}" -xc++ user.c -Imath

# A standard macro's name is changed, and no other macro can break the header or is lost.
names=(SIZE_MAX M_PI defined XJITC_OK W T_MAX MINE st_mtime m_W_length)
for i in "${!names[@]}"; do echo "${names[i]} = f32[] parameter($i)"; done |
  cat <(echo 'HloModule m ENTRY e {') - <(echo '}') | xjitc compile - --name m -o macros
cat > user.c <<'END'
#include <math.h>
#include <sys/stat.h>
#define MINE 1
#include "m.h"
int f(m_buffers* b) { return b->SIZE_MAX_value == b->M_PI_value && b->W == b->T_MAX && MINE; }
END
cc -fsyntax-only "${strict[@]}" user.c -Imacros
c++ -fsyntax-only "${strict[@]}" -xc++ user.c -Imacros

# A program with no arrays at all has a valid header too.
echo 'HloModule m ENTRY e { ROOT t = () tuple() }' | xjitc compile - -o empty
cc -fsyntax-only "${strict[@]}" empty/model.h
