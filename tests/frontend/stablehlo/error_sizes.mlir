// Sizes that are missing, that break a constraint, or that the program lacks.
// RUN: xjitc check pairs.jax
// RUN: xjitc check pairs.jax --dim n=0
// RUN: xjitc check pairs.jax --dim n=1 --dim m=1
// RUN: xjitc check pairs.jax --dim n=4..1
// RUN: head -c 900 pairs.jax | xjitc check -
// RUN: xjitc check unnamed_sizes.mlir
// OUT: pairs.jax: error: `jit_pairs` has symbolic sizes without a value: n
// OUT: hint: fix each, as in `--dim n=8`, or give it a range, as in `--dim n=1..64`
// OUT: pairs.jax: error: the sizes break a rule of the exported function: Input shapes do not match the polymorphic shapes specification. Expected value >= 1 for dimension variable 'n'. Using the following polymorphic shapes specifications: args[0].shape = (2*n + 1,). Obtained dimension variables: 'n' = 0 from specification '2*n + 1' for dimension args[0].shape[0] (= 1), .
// OUT: xjitc: error: the program has no symbolic size `m`
// OUT: xjitc: error: --dim takes a name and a size or a range, as in `b=8` or `b=1..64`, not `n=4..1`
// OUT: stdin: error: this holds MLIR bytecode, but is no whole file of `jax.export`
// OUT: unnamed_sizes.mlir:3:1: error: `module` has symbolic sizes without a value: x.0
// OUT: func.func @main(%x: tensor<?xf32> {tf.aliasing_output = 0 : i32} loc("x")) -> (tensor<?xf32> {jax.re...
// OUT: ^
// OUT: hint: fix each, as in `--dim x.0=8`, or give it a range, as in `--dim x.0=1..64`
