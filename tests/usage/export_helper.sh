# What the Python helper writes compiles to JAX's answers. XJITC_PYTHON names a Python with JAX,
# and XJITC_OTHER_PYTHONS some with other releases of it.
source "$(dirname "$0")/common.bash"

python=${XJITC_PYTHON:-python3}
"$python" -c 'import jax' 2> /dev/null || skip "$python has no JAX"

cat > export.py <<'END'
import jax, jax.numpy as jnp, numpy as np, xjitc_export
table = np.arange(2000.0)
def f(params, key, unused, state):
    noise = jax.random.uniform(key, (2,))
    total = params["enc/linear"]["w"].T * 2 + params["dec/linear"]["w"].T
    return {"sum": total, 'pi"cked': [jnp.asarray(table)[(noise * 2000).astype(int)], state + 1]}
w = jnp.ones((2, 3), jnp.bfloat16)
arguments = {"enc/linear": {"w": w}, "dec/linear": {"w": -w}}, jax.random.key(1), 1.5, jnp.ones(7)
xjitc_export.export("text/f.hlo", jax.jit(f, donate_argnums=3), *arguments)
xjitc_export.export("proto/f.pb", f, *arguments, donate_argnums=3)
assert arguments[3].sum() == 7
END
for python in "$python" ${XJITC_OTHER_PYTHONS:-}; do
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$source/python "$python" export.py
  for program in text/f.hlo proto/f.pb; do
    prints '^ok' xjitc run $program --inputs "${program%.*}.in.npz" --expect "${program%.*}.want.npz"
    xjitc compile $program -o out
    prints 'const uint16_t\* params_enc_linear_w; /\* bf16\[2,3\]' cat out/f.h
    prints 'uint16_t\* result_sum;' cat out/f.h
    prints '"aliases":\[\{"argument":4,"result":1\}\]' tr -d ' \n' < out/f.json
  done
done
