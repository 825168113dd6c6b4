# Two entries share a weight file, which can be swapped without compiling. One has a ranged size.
source "$(dirname "$0")/common.bash"

net_files
net=(--entry project=project.mlir --entry advance=advance.hlo --dim x.0=1..40)
build_net() {
  xjitc compile "${net[@]}" --name net --emit static "$@"
  cc "${strict[@]}" entries.c out/libnet.a -Iout -lm -lpthread -ldl -o entries
}
build_net --weights w1.safetensors -o out
prints '^ok' ./entries out/net.weights 1
prints '^ok' xjitc run "${net[@]}" --weights w1.safetensors --call advance --inputs net.advance.in.npz \
  --expect net.advance.want.npz
exits 2 'project, advance' xjitc run "${net[@]}" --weights w1.safetensors

# The code does not depend on the values, and 4 bits take 4 bits.
make_weights w2.safetensors 2
xjitc compile "${net[@]}" --name net --emit static --weights w2.safetensors -o other --no-cache
cmp out/libnet.a other/libnet.a
xjitc pack out/net.json --weights w2.safetensors -o swapped.weights
cmp swapped.weights other/net.weights
prints '^ok' ./entries swapped.weights 2
(($(stat -c %s swapped.weights) < 64 * 32))

printf '\xef\xbb\xbf{"weight_map": {"w": "w1.safetensors",\r\n"scale": "w1.safetensors"}}\r\n' > index.json
xjitc pack out/net.json --weights index.json -o sharded.weights
cmp sharded.weights out/net.weights

# A failed `pack` leaves the old file.
scalars wrong.safetensors w=1 scale=2
refuses 'wrong.safetensors' xjitc pack out/net.json --weights wrong.safetensors
head -c 1000 w1.safetensors > short.safetensors
refuses 'short.safetensors' xjitc pack out/net.json --weights short.safetensors
cmp sharded.weights out/net.weights

for bytes in 20 1000; do
  head -c $bytes out/net.weights > short.weights
  refuses 'short.weights is cut short' ./entries short.weights 1
done
refuses 'is no weight file' ./entries w1.safetensors 1
refuses 'cannot map missing' ./entries missing 1
xjitc compile advance.hlo --weights w1.safetensors -o alone
refuses 'made for another program' ./entries alone/advance.weights 1

use_gpu
build_net --weights w1.safetensors --device gpu -o out
prints '^ok' ./entries out/net.weights 1
