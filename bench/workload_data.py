"""The arguments of a workload and the judge of its results, by its entry in an index.json."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Entry = dict[str, Any]

TOLERANCES = {"float64": 1e-11, "complex128": 1e-11, "float16": 4e-3, "bfloat16": 3e-2}


def draw_argument(entry: Entry, number: int, shape: Sequence[int]) -> Array:
    rules = (rule for rule, numbers in entry["rules"].items() if number in numbers)
    kind, *words = next(rules, "fan_in 1").split()
    rng = np.random.default_rng(number)
    match kind, [float(word) for word in words]:
        case "fan_in", [gain]:
            return np.asarray(rng.normal(0, gain / math.sqrt(math.prod(shape[:-1])), shape))
        case "normal", [mean, deviation]:
            return np.asarray(rng.normal(mean, deviation, shape))
        case "uniform", [low, high]:
            return np.asarray(rng.uniform(low, high, shape))
        case "int", [low, high]:
            return np.asarray(rng.integers(int(low), int(high), shape))
        case "const", [value]:
            return np.full(shape, value)
    raise ValueError(f"unknown input rule: {kind}")


def excess(got: Array, want: Array, entry: Entry) -> float:
    """The worst error, in units of the tolerance."""
    if want.dtype.kind in "biu":
        return 0.0 if np.array_equal(got, want) else math.inf
    tolerance = entry["slack"] * TOLERANCES.get(want.dtype.name, 1e-5)
    wide = np.complex128 if want.dtype.kind == "c" else np.float64
    got, want = got.astype(wide), want.astype(wide)
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    with np.errstate(all="ignore"):
        squares = np.abs(want[np.isfinite(want)]) ** 2
        floor = entry["floor"] * np.sqrt(squares.sum() / max(squares.size, 1))
        errors = np.abs(got - want) / (tolerance * (np.abs(want) + floor))
    return float(np.nan_to_num(errors[differs], nan=math.inf).max(initial=0))
