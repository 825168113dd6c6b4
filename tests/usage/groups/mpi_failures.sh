# Whichever rank fails, and whenever, every rank gets an error and none is left waiting.
source "$(dirname "$0")/groups.bash"
needs_mpi
mpi_seconds=60

xjitc compile stress.hlo -o out
mpicc failing_rank.c out/*.o out/mpi/xjitc_mpi.o out/libxjitc_rt.a -Iout -lm -o failing

# ranks_printed COUNT PATTERN
ranks_printed() { prints "^$1\$" grep -cE "^$2" printed; }

for rank in 0 2; do
  on_ranks 3 ./failing $rank small_arena null_argument other_argument bad_options device_result \
    callback destroy exit > printed
  ranks_printed 3 'create: 1 the arena has 1 bytes'
  ranks_printed 3 'null_argument: 1 argument 1 .* is null'
  ranks_printed 3 'other_argument: 1 not all ranks have the same arguments'
  ranks_printed 3 'bad_options: 1 the options need their size'
  ranks_printed 3 'device_result: 2 on MPI, results lie in host memory'
  ranks_printed 3 'callback: 4 check failed'
  ranks_printed 15 'again: 0'
  for call in destroy again create last; do ranks_printed 2 "$call: 5 rank $rank has exited"; done
done

# These end the job.
exits 1 'since MPI_Bcast failed' on_ranks 3 ./failing 1 MPI_Bcast
exits 1 'since MPI_Isend failed' on_ranks 3 ./failing 1 MPI_Isend
exits 1 'a run is still in progress' on_ranks 3 ./failing 1 exit_in_callback

# Two ranks with different programs.
for size in 2 3; do
  echo "HloModule m, replica_count=2 ENTRY e { ROOT c = s32[$size] iota(), iota_dimension=0 }" |
    xjitc compile - --name model -o size$size
  mpicc digest.c size$size/{*.o,mpi/xjitc_mpi.o,libxjitc_rt.a} -Isize$size -lm -o digest$size
done
exits 1 'not all ranks have the same program' on_ranks 1 ./digest2 : -n 1 ./digest3
