# Channels, collectives and failures between GPUs, with and without peer access, and on shared GPUs.
source "$(dirname "$0")/groups.bash"
needs_gpu
export LD_LIBRARY_PATH=$build/tests/fake_cuda

for program in "${programs[@]}"; do
  xjitc run "$program" --interpret --outputs want.npz
  xjitc run "$program" --device gpu --expect want.npz
  FAKE_CUDA_PEERS=0 xjitc run "$program" --device gpu --expect want.npz
done

# Each GPU is sent only its tile of an argument, which here has gaps.
array x.npy 's32[2,2,4]' '{{{1, 2, 3, 4}, {5, 6, 7, 8}}, {{9, 10, 11, 12}, {13, 14, 15, 16}}}'
prints 'x = s32\[1,2,2\] parameter' xjitc ir gaps.hlo --device gpu --stage partitioned
xjitc run gaps.hlo --inputs x.npy --outputs want.npz
xjitc run gaps.hlo --inputs x.npy --device gpu --expect want.npz
xjitc run gaps.hlo --inputs x.npy --device gpu --interpret --expect want.npz

for devices in cpu gpu; do
  xjitc compile stress.hlo --device $devices --visible-devices 5,3 -o $devices
  cc "${strict[@]}" stress.c $devices/*.o $devices/libxjitc_rt.a -I$devices -lm -o on_$devices
done
all_print "$(./on_cpu 0 0)" 1 ./on_gpu 4 0
