# What each release of JAX at hand exports gives JAX's results.
source "$(dirname "$0")/../common.bash"
"${XJITC_PYTHON:-python3}" -c 'import jax, flatbuffers' 2> /dev/null || skip "JAX is not installed"
for python in "${XJITC_PYTHON:-python3}" ${XJITC_OTHER_PYTHONS:-}; do
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$source/python "$python" "$source/tests/python/stablehlo_against_jax.py"
done
