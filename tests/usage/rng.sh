# `rng` draws anew in each run and on each instance, and a seed repeats the whole sequence.
source "$(dirname "$0")/common.bash"

cat > noise.hlo <<'END'
HloModule replicated, replica_count=2
ENTRY main { ROOT first = u32[20000] rng(u32[] constant(0), u32[] constant(999)), distribution=rng_uniform }
HloModule single
ENTRY main { ROOT second = u32[20000] rng(u32[] constant(0), u32[] constant(999)), distribution=rng_uniform }
END
build_draws() {
  xjitc compile noise.hlo -o out "$@"
  cc "${strict[@]}" draws.c out/*.o out/libxjitc_rt.a -Iout -lm
}
build_draws
for seed in 0 1 2; do ./a.out $seed 1 > seed$seed; done
[[ $(sort -u seed? | wc -l) == 27 ]]
./a.out 1 8 | diff - seed1

# Each kind of draw, also in loops and branches, is the interpreter's.
cat > kinds.hlo <<'END'
HloModule kinds, replica_count=2
goes_on {
  sum = f32[] parameter(0)
  goal = f32[] rng(f32[] constant(4), f32[] constant(5)), distribution=rng_uniform
  ROOT more = compare(sum, goal), direction=LT
}
grow {
  sum = f32[] parameter(0)
  step = f32[] rng(f32[] constant(0), f32[] constant(1)), distribution=rng_uniform
  ROOT next = add(sum, step)
}
ENTRY main {
  state = u64[2] rng-get-and-update-state(), delta=3
  a = f32[7,9] rng(f32[] constant(-1), f32[] constant(3)), distribution=rng_uniform
  b = f32[65] rng(f32[] constant(10), f32[] constant(2)), distribution=rng_normal
  c = f64[5] rng(f64[] constant(10), f64[] constant(2)), distribution=rng_normal
  d = bf16[999] rng(bf16[] constant(1), bf16[] constant(2)), distribution=rng_uniform
  e = s8[33] rng(s8[] constant(-100), s8[] constant(100)), distribution=rng_uniform
  sum = f32[] while(f32[] constant(0)), condition=goes_on, body=grow
  f = f32[] conditional(pred[] constant(true), sum, sum), true_computation=grow, false_computation=grow
  ROOT all = tuple(state, a, b, c, d, e, f)
}
END
xjitc run kinds.hlo --seed 7 --compare-interpreter
xjitc run kinds.hlo --seed 7 --compare-f64
xjitc run kinds.hlo --seed 7 --interpret --outputs want.npz
xjitc run kinds.hlo --seed 7 --expect want.npz
refuses 'differ' xjitc run kinds.hlo --expect want.npz
xjitc ir kinds.hlo --stage optimized -o optimized.hlo
xjitc run optimized.hlo --seed 7 --expect want.npz
xjitc run optimized.hlo --seed 7 --expect want.npz --interpret
xjitc bench kinds.hlo --seed 7 --seconds 0

# The partitions of a `shard_map` agree on a draw outside it, and differ inside it.
cat > sharded.hlo <<'END'
HloModule sharded
shmap_body {
  shared = u32[1] parameter(0)
  own = u32[1] rng(u32[] constant(0), u32[] constant(1000000000)), distribution=rng_uniform
  ROOT both = u32[2] concatenate(shared, own), dimensions={0}
}
ENTRY main {
  outside = u32[] rng(u32[] constant(0), u32[] constant(1000000000)), distribution=rng_uniform
  twice = u32[2] broadcast(outside), dimensions={}
  marked = u32[2] custom-call(twice), custom_call_target="Sharding", sharding={devices=[2]0,1}
  tile = u32[1] custom-call(marked), custom_call_target="SPMDFullToShardShape", sharding={manual}
  pair = u32[2] call(tile), to_apply=shmap_body
  ROOT all = u32[4] custom-call(pair), custom_call_target="SPMDShardToFullShape", sharding={devices=[2]0,1}
}
END
prints '\{([0-9]+), [0-9]+, \1, ' xjitc run sharded.hlo
lacks ', ([0-9]+), [0-9]+, \1\}' xjitc run sharded.hlo

use_gpu
xjitc run kinds.hlo --seed 7 --expect want.npz --device gpu
build_draws --device gpu
./a.out 1 1 | diff - seed1
