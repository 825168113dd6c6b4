# Compiled channels and collectives agree with the interpreter, also when the stages `partitioned`
# and `optimized` are compiled again.
source "$(dirname "$0")/groups.bash"

for program in "${programs[@]}"; do
  xjitc run "$program" --interpret --outputs want.npz
  xjitc run "$program" --verify-passes --expect want.npz
  for stage in partitioned optimized; do
    # The optimized signature has a complex array as pairs of reals.
    if [[ $stage == optimized ]] && grep -q c64 "$program"; then continue; fi
    xjitc ir "$program" --stage $stage -o $stage.hlo
    xjitc run $stage.hlo --expect want.npz
  done
done
