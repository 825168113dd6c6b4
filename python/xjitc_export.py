"""Writes a JAX function's program, its inputs and its golden outputs, for xjitc.

    xjitc_export.export("model.hlo", predict, params, x)

and then

    xjitc run model.hlo --inputs model.in.npz --expect model.want.npz
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend.mlir import ir
from numpy.typing import NDArray


def export(
    path: str | os.PathLike[str],
    function: Callable[..., Any],
    *arguments: Any,
    donate_argnums: int | Iterable[int] | None = None,
) -> None:
    """Writes `function`, traced for `arguments`, to `path`.

    Beside it go STEM.in.npz, with the arguments, and STEM.want.npz, with what JAX computes from
    them. Each array of a pytree is an argument of its own, used or not; arrays that the function
    closes over become constants. A path that ends in .mlir gets StableHLO, and one in .pb XLA's
    binary proto, which suits large constants better than text does. Any other gets HLO text.

    A donated argument may share its buffer with a result. `donate_argnums` defaults to what
    `function` donates, if `jax.jit` made it. The arrays passed here stay valid.
    """
    path = Path(path)
    lowered = lower(function, *arguments, donate_argnums=donate_argnums)
    results = jax.jit(function, keep_unused=True)(*arguments)
    _name_results(lowered.compiler_ir("stablehlo"), results)
    if path.suffix == ".pb":
        program = lowered.compiler_ir("hlo").as_serialized_hlo_module_proto()
    else:
        # The debug info has the arguments' whole names, and each op's line of Python.
        dialect = "stablehlo" if path.suffix == ".mlir" else "hlo"
        program = lowered.as_text(dialect, debug_info=True).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(program)
    save_arrays(path.with_suffix(".in.npz"), arguments)
    save_arrays(path.with_suffix(".want.npz"), results)


def lower(
    function: Callable[..., Any],
    *arguments: Any,
    donate_argnums: int | Iterable[int] | None = None,
) -> Any:
    """What `jax.jit` lowers, but with exactly these arguments: none dropped, and none added."""
    with _embedding_constants():
        donated = _donated_by(function, arguments) if donate_argnums is None else donate_argnums
        return jax.jit(function, keep_unused=True, donate_argnums=donated).lower(*arguments)


def save_arrays(path: str | os.PathLike[str], tree: Any) -> None:
    """Writes the arrays of a pytree as arr_0, arr_1, ..., in the types that JAX gives them."""
    np.savez(path, *(_storable(leaf) for leaf in jax.tree.leaves(tree)))


@contextlib.contextmanager
def _embedding_constants() -> Iterator[None]:
    """Newer releases of JAX turn large constants into hidden arguments, unless told not to."""
    option, no_limit = "jax_embedded_constants_max_bytes", -1
    with contextlib.ExitStack() as stack:
        if option in jax.config.values:
            stack.callback(jax.config.update, option, jax.config.values[option])
            jax.config.update(option, no_limit)
        yield


def _donated_by(function: Any, arguments: tuple[Any, ...]) -> list[int]:
    """JAX ignores what a jitted function donates once another `jax.jit` wraps it."""
    if not isinstance(function, jax.stages.Wrapped):
        return []
    infos, _ = function.lower(*arguments).args_info
    return [i for i, info in enumerate(infos) if any(x.donated for x in jax.tree.leaves(info))]


def _name_results(module: Any, results: Any) -> None:
    """HLO has no names for results, so their paths travel as attributes of the module."""
    paths = [path for path, _ in jax.tree_util.tree_leaves_with_path(results)]
    if all(path in ((), (jax.tree_util.SequenceKey(i),)) for i, path in enumerate(paths)):
        return  # The positions say as much.
    attributes, key = module.operation.attributes, "mhlo.frontend_attributes"
    with module.context:
        entries = (
            {x.name: x.attr for x in ir.DictAttr(attributes[key])} if key in attributes else {}
        )
        for i, path in enumerate(paths):
            # Older releases of XLA print an attribute without escaping it.
            text = re.sub(r'["\\]', "'", "result" + jax.tree_util.keystr(path))
            entries[f"xjitc.result.{i}"] = ir.StringAttr.get(text)
        attributes[key] = ir.DictAttr.get(entries)


def _storable(leaf: Any) -> NDArray[Any]:
    """A random key as its bits, and a type that NumPy lacks, such as bfloat16, as raw bytes."""
    value = jax.numpy.asarray(leaf)
    if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    array = np.array(value, order="C")
    return array if array.dtype.type.__module__ == "numpy" else array.view(f"V{array.itemsize}")
