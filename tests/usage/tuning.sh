# Optimized HLO compiles with the choices in its `backend_config`, or says why it cannot.
source "$(dirname "$0")/common.bash"

xjitc ir wide.hlo --stage optimized -o optimized.hlo
with_rows() { sed -E "s/\"tile_rows\":[0-9]+/\"tile_rows\":$1/" optimized.hlo > tuned.hlo; }
code_size() { xjitc ir "$1" --stage llvm | wc -l; }

with_rows 1
(($(code_size tuned.hlo) < $(code_size optimized.hlo)))
sed 's/ROOT cube.*//; s/square =/ROOT square =/; s/256/40/g' wide.hlo > small.hlo
xjitc ir small.hlo --stage optimized -o optimized.hlo
with_rows 3
prints '^ok' xjitc run tuned.hlo --compare-interpreter
with_rows 0
refuses 'tuned.hlo:[0-9]+:.*tile_rows' xjitc compile tuned.hlo -o out
