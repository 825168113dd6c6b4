#!/usr/bin/env bash
# demo.sh XJITC OUT: plans, compiles, links, runs and checks the transformer, in the folder OUT.
set -euo pipefail

xjitc=$(realpath "$1")
mkdir -p "$2"
cp "$(dirname "$0")"/{*.hlo,*.npz,config.json,main.c} "$2"
cd "$2"

xjitc() { "$xjitc" "$@"; }
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

model=(transformer.hlo --bind weights.npz --config config.json)
show xjitc plan "${model[@]}"
show xjitc run "${model[@]}" --inputs transformer.in.npz --expect transformer.want.npz
show xjitc compile "${model[@]}" -o cpu
show cc -O2 main.c cpu/*.o cpu/libxjitc_rt.a -Icpu -lm -lpthread -ldl -o sort_on_cpu
show ./sort_on_cpu

if command -v ptxas > /dev/null || [[ -x ${CUDA_HOME:-/usr/local/cuda}/bin/ptxas ]]; then
  show xjitc compile "${model[@]}" --device gpu -o gpu
  show cc -O2 main.c gpu/*.o gpu/libxjitc_rt.a -Igpu -lm -lpthread -ldl -o sort_on_gpu
  printf '\n%s/sort_on_gpu runs on any machine with an NVIDIA GPU and its driver.\n' "$2"
else
  printf '\nWith the CUDA toolkit installed, the demo also compiles for GPUs.\n'
fi
