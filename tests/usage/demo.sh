# The demo passes, and its model gives the same answer on the stand-in GPU.
source "$(dirname "$0")/common.bash"

prints '^sorted +1 1 2 3 3 3 4 5 5 5 6 7 8 9 9 9$' "$source/examples/transformer/demo.sh" "$build/bin/xjitc" demo
use_gpu
cd demo
./sort_on_gpu
xjitc run transformer.hlo --bind weights.npz --config config.json --device gpu \
  --inputs transformer.in.npz --expect transformer.want.npz
