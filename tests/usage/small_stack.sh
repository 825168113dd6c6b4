# Linear algebra, sorts, FFTs, collectives and long chains of callbacks all run on a small thread.
source "$(dirname "$0")/common.bash"

runs_on_small_stack() {
  xjitc compile deep.hlo -o out "$@"
  cc "${strict[@]}" small_stack.c out/*.o out/libxjitc_rt.a -Iout -lm
  ./a.out
}

cat > deep.hlo <<'END'
HloModule deep, replica_count=2
less {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT less = compare(a, b), direction=LT
}
add {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT sum = add(a, b)
}
ENTRY main {
  z = c128[100,100] parameter(0)
  batch = f32[16,32,32] parameter(1)
  x = f32[4,4096] parameter(2)
  qr = (c128[100,100], c128[100]) custom-call(z), custom_call_target="cusolver_geqrf_ffi"
  eigh = (c128[100,100], f64[100], s32[]) custom-call(z), custom_call_target="cusolver_syevd_ffi", backend_config={lower = true}
  svd = (c128[100,100], f64[100], c128[100,100], c128[100,100], s32[]) custom-call(z), custom_call_target="lapack_zgesdd_ffi", backend_config={mode = 65 : ui8}
  lu = (c128[100,100], s32[100], s32[]) custom-call(z), custom_call_target="cusolver_getrf_ffi"
  factors = cholesky(batch), lower=true
  solved = triangular-solve(batch, batch), left_side=true, lower=true, transpose_a=NO_TRANSPOSE
  sorted = f32[4,4096] sort(x), dimensions={1}, to_apply=less
  top = (f32[4,50], s32[4,50]) topk(x), k=50, largest=true
  spectrum = c64[4,2049] fft(x), fft_type=RFFT, fft_length={4096}
  sum = f32[4,4096] all-reduce(x), to_apply=add
  ROOT all = tuple(qr, eigh, svd, lu, factors, solved, sorted, top, spectrum, sum)
}
END
runs_on_small_stack

{
  echo 'HloModule deep ENTRY main { x = f32[2] parameter(0) t0 = token[] after-all()'
  echo "many = tuple(x$(printf ', x%.0s' {1..12}))"
  for i in {1..150}; do echo "t$i = token[] outfeed(many, t$((i - 1)))"; done
  echo '}'
} > deep.hlo
runs_on_small_stack
