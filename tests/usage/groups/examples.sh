# The commands in the READMEs of the examples with several devices work, and training gives the same
# weights in one process and on four ranks.
source "$(dirname "$0")/groups.bash"

# The commands of an example's Nth block.
block() { awk -v n="$1" '/^```$/ { inside = 0 } inside && count == n; /^```sh$/ { inside = ++count }' README.md; }

cp -r "$source"/examples/{pipeline,data_parallel} .
cd pipeline
diff <(eval "$(block 1)" | tail -n 5) - <<'END'
frame 0 jumps by 0
frame 1 jumps by 5
frame 2 jumps by 3
frame 3 jumps by 0
the largest jump is 5
END

cd ../data_parallel
eval "$(block 1)" | tail -n 1 > weights
grep -q '^loss 0\.00' weights

needs_mpi
eval "$(block 2 | sed 's/^mpirun -n/on_ranks/')" >> weights
awk 'NR == 1 { split($0, first) }
     { for (i = 2; i <= NF; ++i) if (($i - first[i]) ^ 2 > 1e-8) ++wrong }
     END { exit wrong || NR != 5 }' weights
