# Channels, collectives and failures between GPUs, with and without peer access, and on shared GPUs.
source "$(dirname "$0")/groups.bash"
[[ -e $build/tests/fake_cuda/libcuda.so.1 ]] || skip "the stand-in driver is not built"
export LD_LIBRARY_PATH=$build/tests/fake_cuda

for program in "${programs[@]}"; do
  xjitc run "$program" --interpret --outputs want.npz
  xjitc run "$program" --device gpu --expect want.npz
  FAKE_CUDA_PEERS=0 xjitc run "$program" --device gpu --expect want.npz
done

for devices in cpu gpu; do
  xjitc compile stress.hlo --device $devices --visible-devices 5,3 -o $devices
  cc "${strict[@]}" stress.c $devices/*.o $devices/libxjitc_rt.a -I$devices -lm -o on_$devices
done
all_print "$(./on_cpu 0 0)" 1 ./on_gpu 4 0
