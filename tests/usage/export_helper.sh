# What the Python helper writes compiles to JAX's answers. XJITC_PYTHON names a Python with JAX.
source "$(dirname "$0")/common.bash"

python=${XJITC_PYTHON:-python3}
"$python" -c 'import jax' 2> /dev/null || skip "$python has no JAX"

PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$source/python "$python" - <<'END'
import jax, jax.numpy as jnp, numpy as np, xjitc_export
table = np.arange(2000.0)
def f(params, key, unused):
    noise = jax.random.uniform(key, (2,))
    return {"sum": params["w"].T * 2, "picked": jnp.asarray(table)[(noise * 2000).astype(int)]}
for path in "text/f.hlo", "proto/f.pb":
    xjitc_export.export(path, f, {"w": jnp.ones((2, 3), jnp.bfloat16)}, jax.random.key(1), 1.5)
END
for program in text/f.hlo proto/f.pb; do
  prints '^ok' xjitc run $program --inputs "${program%.*}.in.npz" --expect "${program%.*}.want.npz"
  xjitc compile $program -o out
  prints 'const uint16_t\* params_w; /\* bf16\[2,3\]' cat out/f.h
done
