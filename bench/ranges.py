#!/usr/bin/env python3
"""Times a program with ranged sizes beside builds for exact ones: the lowest, middle and highest.

    bench/ranges.py embed.jax --dim batch=1..32 --dim length=1..256 --weights model.safetensors

The two builds take turns in this process, on arrays of ones, and update donated ones in place.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

TYPES = {"f32": np.float32, "s32": np.int32, "u8": np.uint8, "pred": np.bool_}
Pointer = ctypes.c_void_p


def words(*values: int) -> Any:
    """A struct of xjitc.h that starts with its size. Each further member takes a word."""
    return (ctypes.c_int64 * (len(values) + 1))(8 * (len(values) + 1), *values)


def build(command: list[str], sizes: dict[str, Any], out: Path) -> float:
    """Gives the seconds that it took."""
    flags = [f"--dim={name}={size}" for name, size in sizes.items()]
    start = time.perf_counter()
    subprocess.run([*command, *flags, "-o", out], check=True)
    return time.perf_counter() - start


def runner(out: Path, buffers: list[Any], sizes: dict[str, int]) -> Callable[[], float]:
    library, instance = ctypes.CDLL(str(out / "libp.so")), Pointer()
    path = ctypes.create_string_buffer(bytes(out / "p.weights"))
    options = words(*[0] * 9, ctypes.addressof(path))
    program = ctypes.c_char.in_dll(library, "p_program")
    assert library.xjitc_create(ctypes.byref(program), options, ctypes.byref(instance)) == 0
    ranges = json.loads((out / "p.json").read_text()).get("sizes", [])
    values = np.int64([sizes[size["name"]] for size in ranges])  # type: ignore[arg-type]

    def run() -> float:
        chosen = words(0, 0, 0, values.ctypes.data, len(ranges))  # type: ignore[attr-defined]
        start = time.perf_counter()
        assert library.xjitc_run_with(instance, *buffers, chosen) == 0
        return time.perf_counter() - start

    return run


def compare(
    ranged: Path, exact: Path, sizes: dict[str, int], seconds: float
) -> tuple[float, float]:
    """The median time of the exact build, and the median ratio of the ranged one to it."""
    manifest = json.loads((exact / "p.json").read_text())
    arguments, results = (
        [np.ones(array["dims"], TYPES[array["type"]]) for array in manifest[kind]]
        for kind in ("arguments", "results")
    )
    for alias in manifest["aliases"]:
        results[alias["result"]] = arguments[alias["argument"]]
    buffers = [(Pointer * len(xs))(*(x.ctypes.data for x in xs)) for xs in (arguments, results)]
    runs = [runner(out, buffers, sizes) for out in (ranged, exact)]
    rounds: list[list[float]] = []
    end = time.monotonic() + seconds
    while len(rounds) < 5 or time.monotonic() < end:
        time.sleep(0.01)  # The other build's threads stop spinning.
        rounds.append([min(run() for _ in range(3)) for run in runs])
    return statistics.median(b for _, b in rounds), statistics.median(a / b for a, b in rounds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--xjitc", default=str(Path(__file__).parents[1] / "build/bin/xjitc"))
    parser.add_argument("--dim", action="append", required=True, metavar="NAME=LOW..HIGH")
    parser.add_argument("--seconds", type=float, default=3)
    options, rest = parser.parse_known_args()
    command = [options.xjitc, "compile", "--name=p", "--emit=shared", "--no-cache", *rest]
    ranges = dict(text.split("=") for text in options.dim)
    ends = {name: [int(end) for end in text.split("..")] for name, text in ranges.items()}
    with tempfile.TemporaryDirectory() as folder:
        ranged = Path(folder, "ranged")
        ranged_seconds = build(command, ranges, ranged)
        for share in 0, 0.5, 1:
            sizes = {
                name: round(low + share * (high - low) - 0.1) for name, (low, high) in ends.items()
            }
            exact = Path(folder, str(share))
            exact_seconds = build(command, sizes, exact)
            run_seconds, ratio = compare(ranged, exact, sizes, options.seconds)
            print(
                f"{sizes}: exact {run_seconds * 1e3:.3f} ms, ranged {ratio:.2f} times that;"
                f" compiles in {exact_seconds:.2f} s,"
                f" ranged {ranged_seconds / exact_seconds:.2f} times that",
                flush=True,
            )


if __name__ == "__main__":
    main()
