# A filter in PyTorch's order reaches Winograd's method, and a thin matrix lies along its length.
source "$(dirname "$0")/common.bash"

cat > values.hlo <<'END'
ENTRY main {
  filter = f32[32,32,3,3] rng(f32[] constant(-1), f32[] constant(1)), distribution=rng_uniform
  thin = f32[300,8] rng(f32[] constant(-1), f32[] constant(1)), distribution=rng_uniform
  ROOT both = tuple(filter, thin)
}
END
xjitc run values.hlo --outputs w.safetensors
sed -i 's/"arr_0"/"wide_"/; s/"arr_1"/"thin_"/' w.safetensors

program() {
  echo "ENTRY main {
    wide_ = f32[32,32,3,3] parameter(0)
    thin_ = f32[300,8] parameter(1)
    image = f32[1,$1,$1,32] parameter(2)
    x = f32[300] parameter(3)
    y = convolution(image, wide_), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_oi01->b01f
    z = dot(x, thin_), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    ROOT both = tuple(y, z) }" > net.hlo
}
for side in 5 20; do
  program $side
  prints '^ok' xjitc run net.hlo --weights w.safetensors --compare-interpreter
done
kernels=(xjitc ir net.hlo --weights w.safetensors --stage kernels --target x86_64-linux-gnu --cpu x86-64-v3)
prints 'winograd' "${kernels[@]}"
prints 'f32\[8,300\]' "${kernels[@]}"
