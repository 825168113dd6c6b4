# One artifact gives the same results in one process and spread over ranks, whether each rank has
# several instances, one, or none. A failure on one rank reaches all.
source "$(dirname "$0")/groups.bash"
needs_mpi

# link MAIN: makes ./alone and ./spread from the folder `out`.
link() {
  cc "${strict[@]}" "$1" out/*.o out/libxjitc_rt.a -Iout -lm -o alone
  mpicc "$1" out/*.o out/mpi/xjitc_mpi.o out/libxjitc_rt.a -Iout -lm -o spread
}

for program in "${programs[@]}"; do
  rm -rf out
  xjitc compile "$program" --name model -o out
  link digest.c
  for ranks in 2 4; do all_print "$(./alone)" $ranks on_ranks $ranks ./spread; done
done
lacks libmpi ldd alone

rm -r out
xjitc compile stress.hlo -o out
link stress.c
digest=$(./alone 0 0)
for ranks in 1 2 3; do all_print "$digest" $ranks on_ranks $ranks ./spread 6 0; done

needs_gpu
xjitc compile stress.hlo --device gpu -o out
link stress.c
export LD_LIBRARY_PATH=$build/tests/fake_cuda FAKE_CUDA_DEVICES=1
all_print "$digest" 3 on_ranks 3 ./spread 2 0
