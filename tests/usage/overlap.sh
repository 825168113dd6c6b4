# `state = step(state)` is right without a declared alias, and what cannot be right is an error.
source "$(dirname "$0")/common.bash"

echo 'HloModule m ENTRY e { x = f32[5000000] parameter(0) ROOT y = negate(x) }' > large.hlo
for name in wide pair step large; do xjitc compile $name.hlo -o out; done
cc -O1 "${strict[@]}" overlap.c out/*.o out/libxjitc_rt.a -Iout -lm
./a.out
