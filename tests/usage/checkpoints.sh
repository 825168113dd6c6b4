# Work behind an `opt-barrier` is done again, as `jax.checkpoint` asks, and so saves memory.
source "$(dirname "$0")/common.bash"

# A chain of layers, each of whose wide hidden values is needed again on the way back.
{
  hidden() { echo "$1 = f32[256,512] dot($2, $3), lhs_contracting_dims={1}, rhs_contracting_dims={0}"; }
  narrow() { echo "$1 = f32[256,2] dot($2, w), lhs_contracting_dims={1}, rhs_contracting_dims={1}"; }
  echo 'ENTRY main { x0 = f32[256,2] parameter(0) w = f32[2,512] parameter(1)'
  for i in {0..5}; do
    hidden h$i x$i w
    echo "t$i = f32[256,512] tanh(h$i)"
    narrow x$((i + 1)) t$i
  done
  echo 'g6 = f32[256,2] tanh(x6)'
  for i in {5..0}; do
    echo "in$i = (f32[256,2], f32[256,2]) tuple(x$i, g$((i + 1)))"
    echo "out$i = (f32[256,2], f32[256,2]) opt-barrier(in$i)"
    echo "y$i = f32[256,2] get-tuple-element(out$i), index=0"
    echo "c$i = f32[256,2] get-tuple-element(out$i), index=1"
    hidden again$i y$i w
    hidden back$i c$i w
    echo "u$i = f32[256,512] tanh(again$i) d$i = f32[256,512] multiply(u$i, back$i)"
    narrow g$i d$i
  done
  echo '}'
} > saved.hlo
sed 's/opt-barrier/copy/' saved.hlo > kept.hlo

arena() { xjitc ir "$@" --stage buffers | sed -n 's/^arena of \([0-9]*\) bytes/\1/p'; }
((2 * $(arena saved.hlo) < $(arena kept.hlo)))
prints '^ok' xjitc run saved.hlo --compare-f64 --rtol 1e-2
xjitc ir saved.hlo --stage optimized -o optimized.hlo
(($(arena optimized.hlo) == $(arena saved.hlo)))
