# What the scripts about groups share.
source "$(dirname "${BASH_SOURCE[0]}")/../common.bash"
cp "$source"/tests/usage/groups/*.{c,hlo} .

# Groups without arguments, whose interpreted results are golden files.
programs=("$source"/tests/passes/placement/run/*.hlo)

# on_ranks COUNT COMMAND...: Open MPI on this machine alone, by shared memory and loopback.
on_ranks() {
  timeout "${mpi_seconds:-300}" mpirun --allow-run-as-root --oversubscribe --bind-to none --host localhost -n "$1" \
    --mca plm isolated --mca oob_tcp_if_include lo --mca pml ob1 --mca btl self,vader \
    --mca btl_vader_single_copy_mechanism none --mca mpi_yield_when_idle 1 "${@:2}" < /dev/null
}

needs_mpi() {
  needs mpicc mpirun
  [[ -n $(find "$build/runtime_stub" -name 'transport.cc.o' -path '*mpi*') ]] ||
    skip "xjitc was built without MPI"
}

# all_print LINE COUNT COMMAND...: the command prints that line so many times, and nothing else.
all_print() {
  "${@:3}" > printed
  for _ in $(seq "$2"); do echo "$1"; done | diff - printed
}
