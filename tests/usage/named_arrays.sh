# Arrays go to the arguments and results of their names, and each has one name everywhere.
source "$(dirname "$0")/common.bash"

cat > minus.hlo <<'END'
HloModule m
ENTRY e {
  x = s32[] parameter(0)
  b = s32[] parameter(1)
  difference = s32[] subtract(x, b)
  sum = s32[] add(x, b)
  ROOT t = (s32[], s32[]) tuple(difference, sum)
}
END
minus=(xjitc run minus.hlo --interpret)
gives_8() { prints '^difference = s32\[\] \{8\}' "${minus[@]}" "$@"; }

for arrays in 'b=1 x=9' 'x=9 b=1' 'arr_1=1 arr_0=9' 'b=1 arr_0=9'; do
  scalars in.safetensors $arrays
  gives_8 --inputs in.safetensors
done
for case in 'x=9 c=1:`c` s32\[\] names no' 'p=9 q=1:`p` s32\[\] names no' 'b=1:no array .* for x' \
  'x=9 arr_0=1:second value for x' 'x=9 b=1 c=1:names no'; do
  scalars bad.safetensors ${case%:*}
  refuses "${case#*:}" "${minus[@]}" --inputs bad.safetensors
done
refuses 'given are: `x` s32\[\], `b` s32\[\], `c`' "${minus[@]}" --inputs bad.safetensors
refuses 'are: x s32\[\], b s32\[\]$' "${minus[@]}" --inputs bad.safetensors

# A file of one array goes by its stem, or else by its place on the command line.
for file in x.npy first.npy; do array $file 's32[]' 9; done
for file in b.npy second.npy; do array $file 's32[]' 1; done
gives_8 --inputs b.npy --inputs x.npy
gives_8 --inputs first.npy --inputs second.npy
gives_8 --inputs first.npy --inputs b.npy
prints '\{18\}' "${minus[@]}" --inputs x.npy --inputs x.npy
refuses '`first` .* names no' "${minus[@]}" --inputs b.npy --inputs first.npy
gives_8 --bind b.npy --inputs first.npy
refuses '`second` .* names no' "${minus[@]}" --bind second.npy --inputs x.npy

# Where the shapes leave no doubt, any names will do.
echo 'HloModule m ENTRY e { x = s32[] parameter(0) ROOT y = s32[] negate(x) }' > negate.hlo
scalars other.safetensors other=3
prints '\{-3\}' xjitc run negate.hlo --interpret --inputs other.safetensors

for case in 'sum=a difference=8:0' 'difference=a sum=8:1' 'p=8 q=a:0' 'difference=8 q=a:1'; do
  scalars want.safetensors ${case%:*}
  exits "${case#*:}" '' "${minus[@]}" --inputs in.safetensors --expect want.safetensors
done

cat > tree.hlo <<'END'
HloModule m, frontend_attributes={xjitc.result.0="result['loss']"}
ENTRY e {
  linear____w__.3 = s32[] parameter(0), metadata={op_name="p['dec/linear']['w']"}
  linear____w__.2 = s32[] parameter(1), metadata={op_name="p['enc/linear']['w']"}
  p__a_b__.1 = s32[] parameter(2), metadata={op_name="p['a.b']"}
  p__a_b__.2 = s32[] parameter(3), metadata={op_name="p['a_b']"}
  pair = (s32[], s32[]) parameter(4), metadata={op_name="XLA_Args"}
  sub.1 = s32[] subtract(linear____w__.3, linear____w__.2)
  ROOT t = (s32[], s32[]) tuple(sub.1, p__a_b__.2)
}
END
# names FLAG... FILE: those in the header, which the manifest and the C API must have too.
names() {
  xjitc compile "$@" --name m -o out
  for name in $(sed -n 's/^  .*\* \(\w*\); .*/\1/p' out/m.h); do
    grep -q "\"name\": \"$name\"" out/m.json && grep -qaP "\b$name\x00" out/m.o && printf '%s ' "$name"
  done
}
all='p_dec_linear_w p_enc_linear_w p_a_b p_a_b_2 pair_0 pair_1 result_loss result_1 '
prints "^$all\$" names tree.hlo
xjitc ir tree.hlo --stage optimized -o optimized.hlo
prints "^$all\$" names optimized.hlo
for case in p_enc_linear_w enc/linear/w:p_enc_linear_w p.dec/linear.w:p_dec_linear_w \
  "p['a.b']:p_a_b" p_a_b_2 pair.0:pair_0; do
  scalars w.safetensors "${case%:*}=1"
  prints "^${all/${case#*:} /}\$" names tree.hlo --bind w.safetensors
done
scalars w.safetensors a.b=1
refuses 'could be p_a_b or p_a_b_2' xjitc check tree.hlo --bind w.safetensors
