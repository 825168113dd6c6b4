"""Writes a JAX function's HLO, its inputs and its golden outputs, for xjitc.

    xjitc_export.export("model.hlo", predict, params, x)

and then

    xjitc run model.hlo --inputs model.in.npz --expect model.want.npz
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxlib import _hlo


def export(path: str | os.PathLike[str], function: Callable[..., Any], *arguments: Any) -> None:
    """Writes `function`, traced for `arguments`, to `path`.

    Beside it go STEM.in.npz, with the arguments, and STEM.want.npz, with what JAX computes from
    them. Each array of a pytree is an argument of its own, used or not; arrays that the function
    closes over become constants. A path that ends in .pb gets XLA's binary proto, which suits
    large constants better than text does.
    """
    path = Path(path)
    jitted = jax.jit(function, keep_unused=True)
    proto = jitted.lower(*arguments).compiler_ir("hlo").as_serialized_hlo_module_proto()
    results = jitted(*arguments)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(proto if path.suffix == ".pb" else _to_text(proto).encode())
    save_arrays(path.with_suffix(".in.npz"), arguments)
    save_arrays(path.with_suffix(".want.npz"), results)


def save_arrays(path: str | os.PathLike[str], tree: Any) -> None:
    """Writes the arrays of a pytree as arr_0, arr_1, ..., in the types that JAX gives them."""
    np.savez(path, *(_storable(leaf) for leaf in jax.tree.leaves(tree)))


def _to_text(proto: bytes) -> str:
    """XLA's default printing would replace large constants with {...}."""
    options = _hlo.HloPrintOptions.short_parsable()
    options.print_large_constants = True
    return str(_hlo.HloModule.from_serialized_hlo_module_proto(proto).to_string(options))


def _storable(leaf: Any) -> np.typing.NDArray[Any]:
    """A random key as its bits, and a type that NumPy lacks, such as bfloat16, as raw bytes."""
    value = jax.numpy.asarray(leaf)
    if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    array = np.array(value, order="C")
    return array if array.dtype.type.__module__ == "numpy" else array.view(f"V{array.itemsize}")
