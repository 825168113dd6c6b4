"""Calls and times a shared library of xjitc's, with as little of Python in the way as can be."""

import ctypes
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]


class Options(ctypes.Structure):
    """`xjitc_options`."""

    _fields_ = [
        ("size", ctypes.c_size_t),
        ("threads", ctypes.c_int32),
        ("others", ctypes.c_void_p * 8),
        ("weights_path", ctypes.c_char_p),
    ]


def aligned(array: Array) -> Array:
    raw = np.zeros(array.nbytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    copy = raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def load(
    library: Path, arguments: list[Array], results: list[Array], threads: int = 0
) -> Callable[[], None]:
    """Gives a call of the program in libNAME.so, on the NAME.weights beside it if there is one."""
    code = ctypes.CDLL(str(library))
    code.xjitc_last_error.restype = ctypes.c_char_p
    name = library.stem.removeprefix("lib")
    program = ctypes.byref(ctypes.c_char.in_dll(code, f"{name}_program"))
    weights = library.with_name(f"{name}.weights")
    options = Options(
        ctypes.sizeof(Options), threads, weights_path=bytes(weights) if weights.exists() else None
    )
    instance = ctypes.c_void_p()
    tables = [(ctypes.c_void_p * len(x))(*(a.ctypes.data for a in x)) for x in (arguments, results)]
    instance.arrays = arguments, results  # type: ignore[attr-defined]

    def check(status: int) -> None:
        if status:
            sys.exit(code.xjitc_last_error().decode())

    check(code.xjitc_create(program, ctypes.byref(options), ctypes.byref(instance)))
    return lambda: check(code.xjitc_run(instance, *tables))


def median_seconds(call: Callable[[], object], budget: float = 0.2, rest: float = 0.03) -> float:
    time.sleep(rest)  # Lets the other side's workers fall asleep.
    call()
    times: list[float] = []
    end = time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def best_rounds(calls: list[Callable[[], object]], rounds: int, rest: float = 0.03) -> list[float]:
    """The calls take turns. A round's time is its median call, and each is given its best round."""
    times = [[median_seconds(call, rest=rest) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def build(
    command: list[str], program: Path, arguments: list[Array], shapes: list[Any], threads: int
) -> tuple[Callable[[], None], list[Array]]:
    """Compiles `program` in its folder. Gives its call, and the results that the call fills in."""
    flags = ["--emit=shared", "--no-cache", f"-o{program.parent}"]
    subprocess.run([*command, str(program), *flags], check=True)
    results = [aligned(np.zeros(shape.shape, shape.dtype)) for shape in shapes]
    library = program.with_name(f"lib{program.stem}.so")
    return load(library, [aligned(x) for x in arguments], results, threads), results


def summary(ratios: list[float]) -> str:
    return f"Geometric mean {statistics.geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x"
