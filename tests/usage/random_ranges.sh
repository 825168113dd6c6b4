# Random JAX functions of symbolic sizes give JAX's results at any size of their ranges.
source "$(dirname "$0")/common.bash"
python=${XJITC_PYTHON:-python3}
"$python" -c 'import jax, flatbuffers' 2> /dev/null || skip "JAX is not installed"
"$python" "$source/tests/python/random_ranges.py" 50 12
use_gpu
"$python" "$source/tests/python/random_ranges.py" 0 3 --device gpu
