# `tune` writes a file that `--tuning` reads, and that changes the kernels that it names.
source "$(dirname "$0")/common.bash"

sed 's/ROOT cube.*//; s/square =/ROOT square =/; s/256/40/g' wide.hlo > small.hlo
prints 'better choices: [0-9]' xjitc tune small.hlo --seconds 0.2 -o found.tuning
prints '^ok' xjitc run small.hlo --tuning found.tuning --compare-interpreter
refuses 'small.hlo' xjitc tune small.hlo -o small.hlo
refuses 'only kernels for a CPU' xjitc tune small.hlo --device gpu -o gpu.tuning

# A stored file. Its key must go on naming the product of small.hlo.
flags=(--target x86_64-linux-gnu --cpu x86-64-v3)
cat > stored.tuning <<'END'
{"version": 1, "cpu": "x86-64-v3", "kernels": {
  "1d06c5f339520e70": {"tile_rows": 1, "tile_vectors": 1},
  "0123456789abcdef": {"lanes": [8]}}}
END
optimized() { xjitc ir small.hlo "${flags[@]}" --stage optimized "$@"; }
lacks '"tile_rows":1,' optimized
prints '"tile_rows":1,' optimized --tuning stored.tuning
{ printf '\xef\xbb\xbf// Tuned.\n\n' && cat stored.tuning; } | sed 's/$/\r/' > saved.tuning
prints '"tile_rows":1,' optimized --tuning saved.tuning

# The cache and the depfile know of it.
xjitc compile small.hlo "${flags[@]}" -o plain
xjitc compile small.hlo "${flags[@]}" -o tuned --tuning stored.tuning --depfile tuned.d
exits 1 'differ' cmp plain/small.o tuned/small.o
grep -q stored.tuning tuned.d

edited() { sed "$1" stored.tuning > edited.tuning && optimized --tuning edited.tuning; }
prints 'warning: it is for the CPU `znver4`' edited 's/x86-64-v3/znver4/'
lacks '"tile_rows":1,' edited 's/x86-64-v3/znver4/'
lacks '"tiles"' edited 's/"tile_rows": 1/"tiles": 4/'
refuses 'version 2, from a later' edited 's/"version": 1/"version": 2/'
refuses 'choices that no kernel takes' edited 's/"tile_rows": 1/"tile_rows": 0/'
refuses 'not JSON' edited 's/}}}//'
