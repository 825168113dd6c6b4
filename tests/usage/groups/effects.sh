# Effects keep their order across places, and C functions see complex arrays as such.
source "$(dirname "$0")/groups.bash"

cc -shared -fPIC "${strict[@]}" effects.c -I"$source/runtime_stub" -o effects.so
run=(xjitc run effects.hlo --custom-call note --plugin effects.so --outputs out.npz)
prints '^(in host out ){20}$' "${run[@]}"
prints '^(in host out ){20}$' "${run[@]}" --interpret

needs_gpu
LD_LIBRARY_PATH=$build/tests/fake_cuda prints '^(in host out ){20}$' "${run[@]}" --device gpu
