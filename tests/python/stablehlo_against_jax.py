"""Runs what JAX exports, as text and as a jax.export file, and compares the results with JAX's."""

import importlib.util
import os
import subprocess
from functools import partial

os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import numpy as np  # noqa: E402
import xjitc_export  # noqa: E402
from jax import export, lax  # noqa: E402
from jax.sharding import Mesh, PartitionSpec  # noqa: E402

random = np.random.default_rng(0)
X = random.uniform(-1, 1, (8, 4)).astype(np.float32)


def check(function, *arguments, shapes=None, platforms=None):
    specs = export.symbolic_args_specs(arguments, shapes) if shapes else arguments
    jitted = jax.jit(function)
    exported = export.export(jitted, platforms=platforms)(*specs)
    xjitc_export.save_arrays("in.npz", arguments)
    xjitc_export.save_arrays("want.npz", jitted(*arguments))
    forms = {"f.jax": bytes(exported.serialize())}
    if not platforms:
        text = (
            exported.mlir_module() if shapes else xjitc_export.lower(function, *arguments).as_text()
        )
        forms["f.mlir"] = text.encode()
    for name, content in forms.items():
        with open(name, "wb") as file:
            file.write(content)
        command = ["xjitc", "run", name, "--inputs", "in.npz", "--expect", "want.npz"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def polymorphic(x, start, key):
    n = x.shape[0]
    square = x.T @ x + n * jnp.eye(4)
    return (
        lax.top_k(x.T, n // 2),
        lax.dynamic_slice(x, (start, 0), (n - 1, 2)),
        jnp.pad(x, ((n, 1), (0, 0)))[::2],
        jnp.cumsum(x[::-1], 0),
        jax.random.uniform(key, (n,)),
        jnp.linalg.cholesky(jnp.broadcast_to(square, (n, 4, 4))),
        lax.conv(x[None, None], x[None, None, :2, :2], (2, 1), "SAME"),
        lax.fori_loop(0, n, lambda i, total: total + x[i] * n, jnp.zeros(4)),
    )


def sharded(x):
    index = lax.axis_index("a")
    return (
        lax.psum(x, "b") + index + lax.all_to_all(x, "a", 0, 1, tiled=True).reshape(x.shape),
        lax.all_gather(x, "b", axis=1, tiled=True) + lax.ppermute(x[:1, :1], "a", [(0, 1), (1, 0)]),
        lax.psum_scatter(x, "a", tiled=True),
    )


def special(x, positive):
    return (
        lax.erfc(4 * x),
        lax.erf_inv(x),
        lax.bessel_i1e(20 * x),
        lax.lgamma(positive),
        lax.digamma(positive),
        lax.zeta(positive + 1.5, positive),
        lax.polygamma(jnp.full_like(x, 2), positive),
        lax.nextafter(x, -x),
    )


def check_special_functions(dtype, tolerance):
    """With SciPy, which is more exact than JAX."""
    import scipy.special

    x, positive = (random.uniform(*range, 500).astype(dtype) for range in ((-1, 1), (0, 12)))
    a, b, s = (np.float64(value) for value in (x, positive, positive + dtype(1.5)))
    f = scipy.special
    want = [f.erfc(4 * a), f.erfinv(a), f.i1e(np.float64(20 * x)), f.gammaln(b), f.digamma(b)]
    want += [f.zeta(s, b), f.polygamma(2, b), np.nextafter(x, -x)]
    xjitc_export.export("f.mlir", special, x, positive)
    command = ["xjitc", "run", "f.mlir", "--inputs", "f.in.npz", "--outputs", "got.npz"]
    subprocess.run(command, check=True)
    for got, wanted in zip(np.load("got.npz").values(), want, strict=True):
        np.testing.assert_allclose(got, wanted, tolerance, tolerance / 4)


# The oldest JAX cannot serialize a typed key.
new_key = jax.random.PRNGKey if jax.__version__ == "0.5.0" else jax.random.key
for rows in (2, 8):
    check(polymorphic, X[:rows], 1, new_key(3), shapes=("n + 1, _", None, None))
check(lambda x, unused, key: lax.top_k(jnp.arcsinh(x), 2), X, X[0], new_key(0))
by_platform = partial(lax.platform_dependent, cpu=jnp.sin, default=jnp.cos)
check(lambda x: by_platform(x), X, platforms=["tpu", "cuda", "cpu"])
check(lambda z: (jnp.arctan(z), jnp.square(z), z.conj(), jnp.arccos(z)), X + 1j * X[::-1])

try:
    from jax import shard_map
except ImportError:
    from jax.experimental.shard_map import shard_map
mesh, both = Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b")), PartitionSpec("a", "b")
check(shard_map(sharded, mesh=mesh, in_specs=both, out_specs=both), X)

check(lambda x: (lax.lgamma(x), lax.digamma(x)), X + 4)
if importlib.util.find_spec("scipy"):  # The newest JAX comes without it, and expands most itself.
    check_special_functions(np.float32, 2e-6)
    jax.config.update("jax_enable_x64", True)
    check_special_functions(np.float64, 4e-15)
