# Code for AArch64, and its runtime, pass the test of the C API under emulation.
source "$(dirname "$0")/common.bash"

needs aarch64-linux-gnu-gcc qemu-aarch64 python3
grep -q '^XJITC_CROSS_RUNTIME:BOOL=ON' "$build/CMakeCache.txt" || skip "XJITC_CROSS_RUNTIME is off"
target=(--target aarch64-linux-gnu)
export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu

for name in wide pair; do xjitc compile $name.hlo "${target[@]}" -o out; done
aarch64-linux-gnu-gcc api.c out/*.o out/libxjitc_rt.a -Iout -lm
qemu-aarch64 ./a.out
prints 'fmla.*\.4s' xjitc ir wide.hlo "${target[@]}" --stage asm

xjitc compile model.hlo "${target[@]}" --emit shared -o shared
aarch64-linux-gnu-gcc main.c shared/libmodel.so -Ishared
runs_model qemu-aarch64 -E LD_LIBRARY_PATH=shared ./a.out

# A tail of three bytes, which LLVM alone would get wrong.
echo 'HloModule m ENTRY e { x = s64[3] parameter(0) ROOT y = s8[3] convert(x) }' > narrow.hlo
array x.npz 's64[3]' '{1, 2, 3}'
XJITC=xjitc "$source/tests/cross/run_on_aarch64.py" run narrow.hlo --inputs x.npz --outputs y.npz
xjitc run narrow.hlo --inputs x.npz --expect y.npz

refuses 'runtime-source' xjitc compile model.hlo --target aarch64-linux-musl -o out
