# Work is cut more finely for more threads, and no bit of a result shows it.
source "$(dirname "$0")/common.bash"

cat > work.hlo <<'END'
sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = add(a, b) }
ENTRY main {
  image = f32[1,14,14,64] parameter(0)
  filter = f32[3,3,64,128] parameter(1)
  features = f32[1,14,14,128] convolution(image, filter), window={size=3x3 pad=1_1x1_1},
      dim_labels=b01f_01io->b01f
  left = f32[100,1028] parameter(2)
  right = f32[1028,200] parameter(3)
  product = f32[100,200] dot(left, right), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  total = reduce(right, f32[] constant(0)), dimensions={0}, to_apply=sum
  ROOT results = tuple(features, product, total)
}
END
tasks() { xjitc ir work.hlo --stage kernels --cpu x86-64-v3 --target x86_64-linux-gnu "$@" | grep -oP 'product .* tasks=\K\d+'; }
(($(tasks --threads 64) > 2 * $(tasks --threads 2)))

# same_bits PROGRAM NAMES_OF_ITS_PARAMETERS
same_bits() {
  {
    echo 'ENTRY main {'
    sed -n '/^ENTRY/,$s/^  \(\w*\) = \(\S*\) parameter.*/\1 = \2 rng(f32[] constant(-1), f32[] constant(1)), distribution=rng_uniform/p' "$1"
    echo "ROOT all = tuple($2) }"
  } | xjitc run - --outputs in.npz
  xjitc run "$1" --inputs in.npz --threads 1 --outputs one.npz
  for threads in 2 7 64; do
    prints '^ok' xjitc run "$1" --inputs in.npz --threads $threads --expect one.npz --ulp 0
  done
}
same_bits work.hlo 'image, filter, left, right'
same_bits "$source/tests/kernels/training_step.hlo" 'x, w, v'
prints '^ok' xjitc run work.hlo --threads 64 --compare-interpreter

# The parts of a batch are the same for any number of threads.
batch=$source/tests/random_programs/regressions/parts_of_a_batch.hlo
for threads in 1 2 64; do
  prints '^ *in each of 2 threads' xjitc ir "$batch" --stage buffers --threads $threads --cpu x86-64-v3 --target x86_64-linux-gnu
  prints '^ok' xjitc run "$batch" --threads $threads --compare-interpreter
done
prints 'sort' xjitc bench "$batch" --profile --seconds 0

# A routine gets threads even where no kernel beside it has work for them.
cat > factors.hlo <<'END'
ENTRY main { ROOT l = f64[2,80,80] cholesky(f64[2,80,80] parameter(0)), lower=true }
END
prints '2 threads' xjitc bench factors.hlo --threads 2 --seconds 0
prints '^timed' xjitc ir factors.hlo --stage buffers --threads 2

# A program of a microsecond or two starts none.
echo 'ENTRY main { ROOT e = f32[4096] exponential(f32[4096] parameter(0)) }' > brief.hlo
prints '1 thread' xjitc bench brief.hlo --threads 2 --seconds 0
