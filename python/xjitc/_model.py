"""Calls a compiled library, with NumPy alone."""

import functools
import importlib
import os
import tempfile
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xjitc._native import Library

# By their numbers in xjitc.h. The package ml_dtypes has those that NumPy lacks.
_TYPES = {
    1: "bool", 2: "int8", 3: "int16", 4: "int32", 5: "int64", 6: "uint8", 7: "uint16", 8: "uint32",
    9: "uint64", 10: "float16", 11: "float32", 12: "float64", 15: "complex64", 18: "complex128",
}  # fmt: skip
_NARROW_TYPES = {
    16: "bfloat16", 19: "float8_e5m2", 20: "float8_e4m3fn", 21: "int4", 22: "uint4",
    23: "float8_e4m3b11fnuz", 24: "float8_e5m2fnuz", 25: "float8_e4m3fnuz", 26: "int2", 27: "uint2",
    28: "float8_e4m3", 29: "float8_e3m4", 30: "int1", 31: "uint1", 32: "float4_e2m1fn",
    33: "float8_e8m0fnu", 35: "float6_e3m2fn", 36: "float6_e2m3fn", 37: "float8_e5m3fnu",
}  # fmt: skip


def _dtype(number: int) -> np.dtype[Any]:
    """Without ml_dtypes, a type that NumPy lacks is raw bytes, as in an `.npz` file."""
    if number in _TYPES:
        return np.dtype(_TYPES[number])
    name = _NARROW_TYPES[number]
    try:
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), name))  # type: ignore[no-any-return]
    except (ImportError, AttributeError):
        return np.dtype("V2" if name == "bfloat16" else "V1")


@dataclass(frozen=True)
class Array:
    """An argument or a result. A ranged dimension shows its bound."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    alias: int = -1

    def accept(self, value: Any, any_size: bool = False) -> NDArray[Any]:
        """`value` as this array. As in JAX, numbers adapt and 64 bits may narrow to 32."""
        is_tensor = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
        array = np.from_dlpack(value) if is_tensor else np.asarray(value)
        have, want = array.dtype, self.dtype
        is_raw = have.kind == want.kind == "V" and np.void in (have.type, want.type)
        if is_raw and have.itemsize == want.itemsize:
            array = array.view(want)
        elif isinstance(value, int | float | complex) and not isinstance(value, np.generic):
            array = np.array(value, want if np.result_type(value, want) == want else None)
        elif have.kind == want.kind != "V" and (
            have.itemsize == want.itemsize
            or (have.itemsize, want.itemsize) == ((16, 8) if have.kind == "c" else (8, 4))
        ):
            array = array.astype(want, copy=False)
        fits = array.ndim == len(self.shape) if any_size else array.shape == self.shape
        if array.dtype != want or not fits:
            wanted, given = f"{want}{list(self.shape)}", f"{have}{list(array.shape)}"
            raise TypeError(f"`{self.name}` must be {wanted}, not {given}")
        return np.require(array, requirements=["C", "A"])

    def can_replace(self, old: NDArray[Any], shape: list[int]) -> bool:
        return old.flags.writeable and (old.dtype, list(old.shape)) == (self.dtype, shape)


def _leaves(tree: Any) -> list[Any]:
    """In the order of `jax.tree.leaves`, for Python's own containers."""
    if isinstance(tree, dict):
        tree = [tree[key] for key in (sorted(tree) if type(tree) is dict else tree)]
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in _leaves(branch)]
    return [] if tree is None else [tree]


def _serve(function: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> None:
    """The function gets copies, since the program's memory lasts only through the call."""

    def view(data: memoryview, number: int, shape: tuple[int, ...]) -> NDArray[Any]:
        return np.frombuffer(data, _dtype(number)).reshape(shape)

    values = _leaves(function(*(view(*array).copy() for array in inputs)))
    for array, value in zip(outputs, values, strict=True):
        result = view(*array)
        result[...] = Array("result", result.dtype, result.shape).accept(value)


class Model:
    """A compiled program. Any number of threads may call it at once, and none holds the GIL."""

    def __init__(self, library: Library, donate: bool = False) -> None:
        def describe(arrays: list[tuple[str, int, tuple[int, ...], int]]) -> tuple[Array, ...]:
            return tuple(Array(name, _dtype(n), shape, alias) for name, n, shape, alias in arrays)

        self.arguments = arguments = describe(library.arguments())
        self.results = describe(library.results())
        self.sizes = {name: range(low, high + 1) for name, low, high in library.sizes()}
        self._library = library
        self._donate = donate
        self._call = library.call
        self._accept = lambda i, value: arguments[i].accept(value)
        self._makers = [functools.partial(np.empty, x.shape, x.dtype) for x in self.results]

    def run(self, arrays: list[Any]) -> list[NDArray[Any]]:
        """From a value for each of `arguments` to one for each of `results`."""
        if not self.sizes and not self._donate:
            return self._call(arrays, self._accept, self._makers)
        pairs = zip(self.arguments, arrays, strict=True)
        given = [argument.accept(value, bool(self.sizes)) for argument, value in pairs]
        sizes: list[int] = []
        shapes = [list(result.shape) for result in self.results]
        if self.sizes:
            sizes, shapes = self._library.infer_sizes([array.shape for array in given])
        results = [
            given[result.alias]
            if self._donate and result.alias >= 0 and result.can_replace(given[result.alias], shape)
            else np.empty(shape, result.dtype)
            for result, shape in zip(self.results, shapes, strict=True)
        ]
        self._library.call_into(given, results, sizes)
        return results

    def __call__(self, *values: Any, **named: Any) -> Any:
        """Takes arrays, in dicts, lists and tuples or by name. Gives the one result, or a tuple."""
        arrays = _leaves(values)
        if named or len(arrays) != len(self.arguments):
            rest = [argument.name for argument in self.arguments[len(arrays) :]]
            if len(arrays) > len(self.arguments) or set(rest) != set(named):
                names = ", ".join(argument.name for argument in self.arguments)
                given = ", ".join([f"{len(arrays)} arrays", *named])
                raise TypeError(f"the model takes ({names}), but got {given}")
            arrays += [named[name] for name in rest]
        results = self.run(arrays)
        return results[0] if len(results) == 1 else tuple(results)


def load(
    path: str | os.PathLike[str],
    *,
    name: str | None = None,
    entry: str | None = None,
    weights: str | os.PathLike[str] | None = None,
    donate: bool = False,
    threads: int = 0,
    seed: int = 0,
    callbacks: Mapping[str, Callable[..., Any]] | None = None,
) -> Model:
    """Loads what `--emit shared` wrote.

    `name` is the program's, if the file is no longer called libNAME.so, and `entry` picks one of
    several. `weights` defaults to the NAME.weights beside it. With `donate`, a call overwrites the
    arrays that the program takes as donated. `threads` and `seed` are those of `xjitc_options`.
    `callbacks` serve those that the header lists: each takes arrays and gives arrays.
    """
    path = Path(path).resolve(strict=True)
    name = name or path.name.removeprefix("lib").partition(".")[0]
    symbol = f"{name}_{entry}_program" if entry else f"{name}_program"
    weights = Path(weights or path.with_name(f"{name}.weights")).absolute()
    served = {key: functools.partial(_serve, f) for key, f in (callbacks or {}).items()}
    # Asked for a name that it has seen, the system would give the old library, not a rebuilt one.
    with tempfile.TemporaryDirectory() as folder:
        link = Path(folder, f"{uuid.uuid4().hex}-{path.name}")
        link.symlink_to(path)
        return Model(Library(str(link), symbol, threads, seed, served, str(weights)), donate)
