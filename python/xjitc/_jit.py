"""A stand-in for `jax.jit` that compiles with xjitc."""

import functools
import inspect
import tempfile
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from types import MethodType
from typing import Any

import numpy as np

from xjitc._compiler import build_library
from xjitc._model import load


def _type_of(leaf: Any) -> Hashable:
    """All that tracing can depend on."""
    if type(leaf) is np.ndarray:
        return leaf.shape, leaf.dtype
    aval = getattr(leaf, "aval", None)
    if aval is not None:
        return type(leaf), aval.shape, aval.dtype, aval.weak_type
    return type(leaf), getattr(leaf, "shape", None), getattr(leaf, "dtype", None)


def _key_kind(value: Any) -> Any:
    """What `wrap_key_data` needs, if `value` is a random key or stands for one."""
    import jax

    dtype = getattr(value, "dtype", None)
    if dtype is None or isinstance(dtype, np.dtype) or not str(dtype).startswith("key<"):
        return None
    kinds = ("threefry2x32", "rbg", "unsafe_rbg")
    return next(kind for kind in kinds if jax.random.key(0, impl=kind).dtype == dtype)


class Jitted:
    """A function that is compiled for each new set of shapes, types and static arguments."""

    def __init__(
        self,
        function: Callable[..., Any],
        numbers: tuple[int, ...],
        names: tuple[str, ...],
        flags: tuple[str, ...],
    ) -> None:
        import jax

        functools.update_wrapper(self, function, updated=())
        if numbers or names:  # Either way of naming an argument covers both ways of passing it.
            listed = list(inspect.signature(function).parameters)
            numbers += tuple(listed.index(name) for name in names if name in listed)
            names += tuple(listed[i] for i in numbers if 0 <= i < len(listed))
        self._function = function
        self._numbers, self._names, self._flags = set(numbers), set(names), flags
        self._config = jax.config
        self._flatten = jax.tree_util.tree_flatten
        self._compiled: dict[Hashable, Callable[[list[Any]], Any]] = {}

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        static: dict[int | str, Any] = {}
        if self._numbers or self._names:
            static = {i: x for i, x in enumerate(args) if {i, i - len(args)} & self._numbers}
            static |= {name: kwargs.pop(name) for name in sorted(self._names & kwargs.keys())}
            args = tuple(None if i in static else x for i, x in enumerate(args))
        leaves, tree = self._flatten((args, kwargs))
        config = self._config
        key: tuple[Any, ...] = (tree, config.jax_enable_x64, *map(_type_of, leaves))
        if static:
            key += tuple((place, type(value), value) for place, value in static.items())
        run = self._compiled.get(key)
        if run is None:
            run = self._compiled[key] = self._compile(leaves, tree, static)
        return run(leaves)

    def _compile(
        self, leaves: list[Any], tree: Any, static: dict[int | str, Any]
    ) -> Callable[[list[Any]], Any]:
        import jax
        import xjitc_export

        def flat(leaves: list[Any]) -> Any:
            args, kwargs = tree.unflatten(leaves)
            named = {name: value for name, value in static.items() if isinstance(name, str)}
            return self._function(
                *(static.get(i, x) for i, x in enumerate(args)), **kwargs, **named
            )

        if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return flat  # JAX is tracing the caller, and so traces this too.
        lowered = xjitc_export.lower(flat, leaves)
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "jitted.mlir")
            source.write_text(lowered.as_text(debug_info=True), encoding="utf-8")
            run = load(build_library(source, "jitted", Path(folder), self._flags)).run
        unflatten = lowered.out_tree.unflatten
        taken = [_key_kind(leaf) for leaf in leaves]
        given = [_key_kind(info) for info in jax.tree.leaves(lowered.out_info)]
        if not any(taken + given):
            return lambda leaves: unflatten(run(leaves))

        def run_with_keys(leaves: list[Any]) -> Any:
            pairs = zip(leaves, taken, strict=True)
            results = run([jax.random.key_data(x) if kind else x for x, kind in pairs])
            pairs = zip(results, given, strict=True)
            return unflatten(
                jax.random.wrap_key_data(x, impl=kind) if kind else x for x, kind in pairs
            )

        return run_with_keys


def jit(
    function: Callable[..., Any],
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    flags: Iterable[str] = (),
) -> Jitted:
    """Like `jax.jit`, but results are NumPy arrays. `flags` are those of `xjitc compile`."""
    numbers = (static_argnums,) if isinstance(static_argnums, int) else tuple(static_argnums)
    names = (static_argnames,) if isinstance(static_argnames, str) else tuple(static_argnames)
    return Jitted(function, numbers, names, tuple(flags))
