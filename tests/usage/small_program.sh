# A program on one thread links none of the runtime that it does not use.
source "$(dirname "$0")/common.bash"

xjitc compile model.hlo --threads 1 -o out
cc -O2 main.c out/*.o out/libxjitc_rt.a -Iout -lm
lacks 'pthread|dlopen|_comm_|_linalg_' nm a.out
strip a.out
(($(stat -c %s a.out) < 32000))
