# Copies take another way where their buffers lie a few bytes apart in their pages.
source "$(dirname "$0")/common.bash"

echo 'ENTRY e { ROOT both = tuple(u8[5001] parameter(0), u8[300007] parameter(1)) }' > copies.hlo
for name in wide pair copies; do xjitc compile $name.hlo -o out; done
cc -O1 "${strict[@]}" page_offsets.c out/*.o out/libxjitc_rt.a -Iout -lm
./a.out
