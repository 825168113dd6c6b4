# What an earlier release made still works: its optimized HLO, and its libraries beside new ones.
source "$(dirname "$0")/common.bash"

cat > stored.hlo <<'END'
HloModule stored
ENTRY main {
  a = f32[1,1,1] constant({{{9}}})
  ROOT l = (f32[1,1,1], s32[1]) custom-call(a), custom_call_target="xjitc_v1_linalg_potrf"
}
END
prints '\{3\}' xjitc run stored.hlo

# The workspace of an SVD has grown since.
cat > svd.hlo <<'END'
ENTRY main {
  a = f32[1,2,3] constant({{{3, 4, 0}, {0, 0, 2}}})
  call = (f32[1,2], s32[1], f32[1,2,3], f32[1,2,2], f32[1,2], f32[1,2], f32[1,3], f32[1,2])
    custom-call(a), custom_call_target="xjitc_v1_linalg_gesvd"
  ROOT values = f32[1,2] get-tuple-element(call), index=0
}
END
for how in --interpret --no-cache; do prints '\{5, 2\}' xjitc run svd.hlo $how; done
prints 'f32\[1,60\]' xjitc ir svd.hlo --stage optimized

# Stored lanes hold, though the estimates would now take one element at a time.
cat > lanes.hlo <<'END'
kernel {
  x = f32[40] parameter(0)
  a = f32[6] slice(x), slice={[0:40:7]}
  b = f32[6] slice(x), slice={[1:40:7]}
  c = f32[6] slice(x), slice={[2:40:7]}
  ab = f32[6] add(a, b)
  ROOT sum = f32[6] add(ab, c)
}
ENTRY main {
  x = f32[40] iota(), iota_dimension=0
  ROOT y = f32[6] fusion(x), kind=kLoop, calls=kernel, backend_config={"xjitc":{"lanes":[8]}}
}
END
prints '\{3, 24, 45, 66, 87, 108\}' xjitc run lanes.hlo

# Only the public functions of the runtime lack the version in their names.
for name in wide pair; do xjitc compile $name.hlo --emit static -o new; done
version=$(sed -n 's/.*"abi_version": \([0-9]*\).*/\1/p' new/pair.json)
nm --defined-only --extern-only new/libpair.a | awk '$2 ~ /[TDRB]/ { print $3 }' > symbols
grep -v "xjitc_v$version\|^pair" symbols | while read -r name; do grep -q "$name(" new/xjitc.h; done

[[ $(uname -m) == x86_64 ]] || exit 0
gunzip < "$source/tests/usage/abi_1/libold.a.gz" > libold.a
cc -shared -Wl,--whole-archive libold.a -Wl,--no-whole-archive -o libold.so
cc -c "${strict[@]}" releases.c -Inew
for libraries in 'libold.a new/*.a' 'new/*.a libold.a' './libold.so new/*.a'; do
  cc releases.o $libraries -lm
  ./a.out
done
