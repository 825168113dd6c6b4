# Output depends on neither the run, the folder, the cache nor the compiler's threads.
source "$(dirname "$0")/common.bash"

# produce FOLDER [LAUNCHER...]
produce() (
  mkdir -p "$1/out"
  cp "$source/examples/transformer/transformer.hlo" "$1"
  cd "$1"
  for kind in static shared; do "${@:2}" xjitc compile "$PWD"/*.hlo --emit $kind -o "$PWD/out"; done
  for stage in parsed partitioned optimized buffers llvm asm; do
    "${@:2}" xjitc ir "$PWD"/*.hlo --stage $stage -o out/$stage.txt
  done
)
produce first
first_cpu=$(taskset -cp $$ | grep -oP ': \K\d+')
XJITC_CACHE_DIR=$scratch/other produce 'second folder' taskset -c "$first_cpu"
diff -r first/out 'second folder/out'
exits 1 '' grep -rF "$scratch" first/out
