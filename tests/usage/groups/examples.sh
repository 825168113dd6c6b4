# The commands in the READMEs of the examples with several devices work, and training gives the same
# weights in one process and on four ranks.
source "$(dirname "$0")/groups.bash"

# block PAGE N: the commands of the page's Nth block.
block() {
  awk -v n="$2" '/^```$/ { inside = 0 } inside && count == n; /^```sh$/ { inside = ++count }' "$1"
}

cp -r "$source"/examples/{pipeline,data_parallel} .
cd pipeline
diff <(eval "$(block README.md 1)" | tail -n 5) - <<'END'
frame 0 jumps by 0
frame 1 jumps by 5
frame 2 jumps by 3
frame 3 jumps by 0
the largest jump is 5
END
eval "$(block "$source/docs/placement.md" 1)" > /dev/null

cd ../data_parallel
eval "$(block README.md 1)" | tail -n 1 > weights
grep -q '^loss 0\.00' weights

needs_mpi
eval "$(block README.md 2 | sed 's/^mpirun -n/on_ranks/')" >> weights
awk 'NR == 1 { split($0, first) }
     { for (i = 2; i <= NF; ++i) if (($i - first[i]) ^ 2 > 1e-8) ++wrong }
     END { exit wrong || NR != 5 }' weights
