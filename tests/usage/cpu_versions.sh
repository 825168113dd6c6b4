# A library for several CPUs picks at start-up, and one for a newer CPU refuses to start.
source "$(dirname "$0")/common.bash"

[[ $(uname -m) == x86_64 ]] || skip "this is not x86-64"
needs qemu-x86_64

xjitc compile model.hlo --cpu x86-64-v2,x86-64-v4,x86-64-v3 --emit static -o all
cc main.c all/libmodel.a -Iall -lm -o any
runs_model ./any
for cpu in Nehalem Haswell; do
  runs_model qemu-x86_64 -cpu $cpu -d in_asm -D $cpu.log ./any
done
prints 'IN: xjitc_m0_v2_' cat Nehalem.log
prints 'IN: xjitc_m0_v1_' cat Haswell.log
refuses 'compiled for x86-64-v2, and this CPU lacks' qemu-x86_64 -cpu core2duo ./any

# The versions share their constants.
constants=("$source/examples/transformer/transformer.hlo" --bind "$source/examples/transformer/weights.npz")
xjitc compile "${constants[@]}" --cpu x86-64-v2 -o one
xjitc compile "${constants[@]}" --cpu x86-64,x86-64-v2 -o two
read_only() { size -A "$1/transformer.o" | awk '$1 == ".rodata" { print $2 }'; }
(($(read_only two) < $(read_only one) * 3 / 2))
