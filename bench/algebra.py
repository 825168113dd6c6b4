#!/usr/bin/env python3
"""Times linear algebra, FFTs and sorts beside the faster of NumPy and SciPy.

Each side makes one call from Python, on the same arrays and cores. xjitc's answer must agree with
NumPy's in f64, in a form that the choice of signs does not change. Needs JAX and SciPy.
"""

import argparse
import itertools
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft
import scipy.linalg
from c_api import Array, best_rounds, build, summary

THREADS = len(os.sched_getaffinity(0))
# The batch, and the width of its square matrices.
SIZES = ["1x8", "1x64", "1x512", "1x2048", "1024x8", "64x64"]


def flip(a: Array) -> Array:
    return a.swapaxes(-1, -2)


def unchecked(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    return partial(function, check_finite=False, **options)


def general(a: Array) -> list[Array]:
    return [a]


def positive(a: Array) -> list[Array]:
    return [a @ flip(a) / a.shape[-1] + np.eye(a.shape[-1])]


def system(a: Array) -> list[Array]:
    return [a + 2 * np.sqrt(a.shape[-1]) * np.eye(a.shape[-1]), a[..., :1]]


def with_values(vectors: Array, values: Array, others: Array) -> list[Array]:
    return [values, vectors * values[..., None, :] @ others, flip(vectors) @ vectors]


@dataclass(frozen=True)
class Work:
    operands: Callable[[Array], list[Array]]  # From a matrix of normal draws.
    ours: Callable[..., Any]
    rivals: list[Callable[..., Any]]  # The first is the reference.
    invariants: Callable[..., list[Array]] = general


WORK = {
    "product": Work(lambda a: [a, a[..., ::-1]], jnp.matmul, [np.matmul]),
    "solve": Work(
        system, jnp.linalg.solve, [np.linalg.solve, unchecked(scipy.linalg.solve, assume_a="gen")]
    ),
    "cholesky": Work(
        positive,
        jnp.linalg.cholesky,
        [np.linalg.cholesky, unchecked(scipy.linalg.cholesky, lower=True)],
    ),
    "qr": Work(
        general,
        jnp.linalg.qr,
        [np.linalg.qr, unchecked(scipy.linalg.qr)],
        lambda q, r: [q @ np.triu(r), flip(q) @ q],
    ),
    "eigh": Work(
        lambda a: [a + flip(a)],
        jnp.linalg.eigh,
        [np.linalg.eigh, unchecked(scipy.linalg.eigh, driver="evd")],
        lambda w, v: with_values(v, w, flip(v)),
    ),
    "svd": Work(general, jnp.linalg.svd, [np.linalg.svd, unchecked(scipy.linalg.svd)], with_values),
    "fft": Work(general, jnp.fft.rfft, [np.fft.rfft, partial(scipy.fft.rfft, workers=THREADS)]),
    "sort": Work(general, partial(jnp.sort, stable=False), [np.sort]),
}


def measure(work: Work, size: str, dtype: str, command: list[str], rounds: int) -> list[float]:
    """The seconds of xjitc, and of its best rival."""
    batch, width = map(int, size.split("x"))
    draws = np.random.default_rng(0).standard_normal((batch, width, width))
    operands = [
        np.ascontiguousarray(x, dtype) for x in work.operands(draws[0] if batch == 1 else draws)
    ]
    exported = jax.export.export(jax.jit(lambda *xs: jax.tree.leaves(work.ours(*xs))))(*operands)
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "work.jax")
        program.write_bytes(exported.serialize())
        call, results = build(command, program, operands, exported.out_avals, THREADS)
    call()
    reference = jax.tree.leaves(work.rivals[0](*(x.astype(np.float64) for x in operands)))
    for got, want in zip(work.invariants(*results), work.invariants(*reference), strict=True):
        if not np.linalg.norm(got - want) <= 100 * np.finfo(dtype).eps * np.linalg.norm(want):
            sys.exit("the results differ")
    rivals = [partial(rival, *operands) for rival in work.rivals]
    ours, *theirs = best_rounds([call, *rivals], rounds, rest=0.15)
    return [ours, min(theirs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--sizes", nargs="+", default=SIZES, metavar="BATCHxWIDTH")
    parser.add_argument("--types", nargs="+", default=["float32", "float64"])
    parser.add_argument("--xjitc", default=str(Path(__file__).parents[1] / "build/bin/xjitc"))
    parser.add_argument("--cpu", default="native", help="the CPU that xjitc compiles for")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    command = [options.xjitc, "compile", f"--cpu={options.cpu}"]
    ratios = []
    for name, dtype, size in itertools.product(options.work, options.types, options.sizes):
        ours, theirs = measure(WORK[name], size, dtype, command, options.rounds)
        ratios.append(theirs / ours)
        times = f"xjitc {ours * 1e3:9.4f} ms  rival {theirs * 1e3:9.4f} ms"
        print(f"{name:8} {dtype} {size:>6}  {times} {ratios[-1]:6.2f}x", flush=True)
    print(summary(ratios))


if __name__ == "__main__":
    main()
