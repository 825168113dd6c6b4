# Optimized HLO compiles with the choices in its `backend_config`, or says why it cannot.
source "$(dirname "$0")/common.bash"

xjitc ir wide.hlo --stage optimized -o optimized.hlo
with_rows() { sed -E "s/\"tile_rows\":[0-9]+/\"tile_rows\":$1/" optimized.hlo > tuned.hlo; }
code_size() { xjitc ir "$1" --stage llvm | wc -l; }

with_rows 1
(($(code_size tuned.hlo) < $(code_size optimized.hlo)))
sed 's/ROOT cube.*//; s/square =/ROOT square =/; s/256/40/g' wide.hlo > small.hlo
xjitc ir small.hlo --stage optimized -o optimized.hlo
with_rows 3
prints '^ok' xjitc run tuned.hlo --compare-interpreter
with_rows 0
refuses 'tuned.hlo:[0-9]+:.*tile_rows' xjitc compile tuned.hlo -o out

# The JSON may be spaced in any way, but may hold nothing else.
with_rows 1
sed -E 's/\{"xjitc":\{/{ "xjitc" : { /' tuned.hlo > spaced.hlo
prints '"tile_rows":1,' xjitc ir spaced.hlo --stage optimized
sed 's/{"xjitc"/{xjitc/' tuned.hlo > unquoted.hlo
refuses 'unquoted.hlo:[0-9]+:.*not of the form' xjitc compile unquoted.hlo -o out

# kernel SHAPE BODY: a program whose one kernel was written by hand.
kernel() {
  echo "body { p = f32[16,16] parameter(0) $2 }
    ENTRY e { x = f32[16,16] parameter(0)
              ROOT y = $1 fusion(x), kind=kLoop, calls=body, backend_config={\"xjitc\":{}} }" > kernel.hlo
  xjitc run kernel.hlo --compare-interpreter
}
contract='lhs_contracting_dims={1}, rhs_contracting_dims={0}'
prints '^ok' kernel 'f32[16,16]' "a = dot(p, p), $contract ROOT b = tanh(a)"
refuses 'inside the loop' kernel 'f32[16,16]' "a = dot(p, p), $contract ROOT b = dot(a, p), $contract"
refuses 'cannot hold' kernel 'f32[16,16]' 'ROOT c = cholesky(p), lower=true'
refuses 'cannot hold' kernel 'bf16[16,16]' 'h = bf16[16,16] convert(p) ROOT s = add(h, h)'
refuses 'writes 16 elements, but its kernel loops over 256' kernel '(f32[16,16], f32[1,16])' \
  'a = negate(p) b = slice(p), slice={[0:1], [0:16]} ROOT t = tuple(a, b)'

# A chain with a sum can be cut in any way that its rows allow.
cat > slope.hlo <<'END'
ENTRY main {
  x = f32[3000,100] parameter(0)
  scores = dot(x, f32[100] parameter(1)), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  ROOT slope = dot(logistic(scores), x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
}
END
xjitc ir slope.hlo --stage optimized -o optimized.hlo
with_cut() {
  sed -E "s/\"lanes\":\[[0-9,]*\]//; s/\"(tiles|height)\":[0-9]+/$1/" optimized.hlo > tuned.hlo
  xjitc run tuned.hlo --compare-interpreter
}
for cut in '"tiles":'{1,2,3000} '"height":'{1,7,1400,1500}; do prints '^ok' with_cut "$cut"; done
refuses 'cannot be cut into 7 tiles' with_cut '"tiles":7'
refuses 'cannot be cut into tiles of 1501 rows' with_cut '"height":1501'
refuses 'one choice is `tiles` or `height`' with_cut '"height":7,"tiles":2'
refuses 'only a CPU can run' xjitc ir optimized.hlo --device gpu --stage kernels
