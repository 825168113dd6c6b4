# run_both.sh PROGRAM SCRATCH [FLAG...]: prints the results for the arguments in the program's `IN`
# lines. Compiled code and the interpreter must print the same.
set -euo pipefail
program=$1 scratch=$2
shift 2
arguments=$(sed -nE 's|^// IN: ([^ ]+) (.*)|\1 constant(\2)|p' "$program" | paste -sd,)
xjitc run - --interpret --outputs "$scratch/in.npz" <<< "ENTRY e { ROOT t = tuple($arguments) }"
xjitc run "$program" --inputs "$scratch/in.npz" --interpret "$@" | tee "$scratch/interpreted"
xjitc run "$program" --inputs "$scratch/in.npz" --verify-passes "$@" | diff "$scratch/interpreted" -
