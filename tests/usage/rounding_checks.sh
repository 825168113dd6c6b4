# The checks that evaluate the program a second time: by the interpreter, and in f64.
source "$(dirname "$0")/common.bash"

# (x + 1e4) - 1e4 keeps only three decimals of x in f32. The call and the bits must survive widening.
cat > lossy.hlo <<'END'
HloModule m
step {
  x = f32[] parameter(0)
  big = f32[] constant(1e4)
  sum = f32[] add(x, big)
  ROOT y = f32[] subtract(sum, big)
}
ENTRY e {
  x = f32[] parameter(0)
  bits = u32[] bitcast-convert(x)
  same = f32[] bitcast-convert(bits)
  ROOT y = f32[] call(same), to_apply=step
}
END
array x.npy 'f32[]' 0.1
lossy=(xjitc run lossy.hlo --inputs x.npy)
refuses 'hint: --compare-f64' "${lossy[@]}" --expect x.npy
refuses 'at most 0.000391 from f64, and the reference 0$' "${lossy[@]}" --expect x.npy --compare-f64
refuses '"got": 0.00039' "${lossy[@]}" --expect x.npy --compare-f64 --json
refuses 'differ from those of the program in f64' "${lossy[@]}" --compare-f64
prints '^ok' "${lossy[@]}" --compare-f64 --atol 1e-3
prints '^ok.*f64' xjitc run pair.hlo --compare-f64

# The interpreter rounds this sum to bf16, and compiled code need not. Both are right.
cat > narrow.hlo <<'END'
HloModule m
ENTRY e {
  x = bf16[256] parameter(0)
  y = bf16[256] parameter(1)
  c = bf16[] constant(10)
  big = bf16[256] broadcast(c), dimensions={}
  sum = bf16[256] add(x, big)
  difference = bf16[256] subtract(sum, big)
  ROOT z = bf16[256] add(difference, y)
}
END
prints 'all match.*from f64' xjitc run narrow.hlo --compare-interpreter
refuses 'differ' xjitc run narrow.hlo --compare-interpreter --rtol 3e-2
sed -i 's/constant(10)/constant(1000)/' narrow.hlo
refuses 'differ' xjitc run narrow.hlo --compare-interpreter

# The interpreter is exact on these very arguments, since it sums in f64. Nearby ones show the noise.
cat > lucky.hlo <<'END'
HloModule m
ENTRY e {
  x = f32[5] parameter(0)
  y = f32[5] parameter(1)
  ROOT z = f32[] dot(x, y), lhs_contracting_dims={0}, rhs_contracting_dims={0}
}
END
array cancels.npy 'f32[5]' '{10000.1, 0.3, 0.3, -10000.1, 0.3}'
array ones.npy 'f32[5]' '{1, 1, 1, 1, 1}'
prints 'all match.*from f64' xjitc run lucky.hlo --compare-interpreter --inputs cancels.npy --inputs ones.npy

# NaN on both sides is no pass. Arguments that avoid it are tried first.
cat > root.hlo <<'END'
HloModule m
ENTRY e {
  variance = f32[16] parameter(0)
  scale = f32[16] rsqrt(variance)
  ROOT y = f32[] dot(scale, variance), lhs_contracting_dims={0}, rhs_contracting_dims={0}
}
END
prints '"nan": 0' xjitc run root.hlo --compare-interpreter --json
array negative.npy 'f32[]' -1
echo 'HloModule m ENTRY e { x = f32[] parameter(0) ROOT y = f32[] sqrt(x) }' > sqrt.hlo
refuses 'every value of y is NaN' xjitc run sqrt.hlo --compare-interpreter --inputs negative.npy
sed -i 's/ROOT y = f32\[\] sqrt(x)/c = f32[] constant(nan) ROOT y = f32[] add(x, c)/' sqrt.hlo
refuses 'every value of y is NaN' xjitc run sqrt.hlo --compare-interpreter
