"""The bundle's programs, through the C API, and their arguments."""

import ctypes
import json
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from device import Gpu
from workload_data import Array, Entry, draw_argument

Spec = dict[str, Any]  # An argument or result, as the manifest has it.

DTYPES = {
    "pred": "?",
    "c64": "c8",
    "c128": "c16",
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3fn": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
}


def dtype_of(spec: Spec) -> np.dtype[Any]:
    name = spec["type"]
    return np.dtype(DTYPES.get(name) or f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}")


def read_manifest(folder: Path) -> Any:
    return json.loads((folder / "gpu" / "model.json").read_text())


def read_entry(folder: Path) -> Entry:
    """A program that came without one gets small numbers, whose integers repeat often."""
    if (folder / "entry.json").exists():
        return dict(json.loads((folder / "entry.json").read_text()))
    rules: dict[str, list[int]] = {}
    for number, spec in enumerate(read_manifest(folder)["arguments"]):
        rule = {"p": "int 0 2", "s": "int 0 8", "u": "int 0 8"}.get(spec["type"][0], "uniform -1 1")
        rules.setdefault(rule, []).append(number)
    return {"rules": rules, "floor": 1}


def make_arguments(folder: Path) -> list[Array]:
    entry = read_entry(folder)

    def draw(number: int, spec: Spec) -> Array:
        return draw_argument(entry, number, spec["dims"]).astype(dtype_of(spec))

    specs = read_manifest(folder)["arguments"]
    with ThreadPoolExecutor() as pool:
        return list(pool.map(draw, range(len(specs)), specs))


def gpu_builds(folder: Path) -> list[str]:
    return [kind for kind in ("gpu", "tf32") if (folder / kind).exists()]


class RunOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("arguments_on_device", ctypes.c_char_p),
        ("results_on_device", ctypes.c_char_p),
        ("stream", ctypes.c_void_p),
    )


class Program:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "model.json").read_text())
        self.library = ctypes.CDLL(str(folder / "libmodel.so"))
        self.library.xjitc_last_error.restype = ctypes.c_char_p
        self.instance = ctypes.c_void_p()
        program = ctypes.byref(ctypes.c_char.in_dll(self.library, "model_program"))
        self.check(self.library.xjitc_create(program, None, ctypes.byref(self.instance)))

    def check(self, status: int) -> None:
        if status != 0:
            sys.exit(self.library.xjitc_last_error().decode())

    def bind(
        self, arguments: list[int], results: list[int], gpu: Gpu | None = None
    ) -> Callable[[], None]:
        tables = [(ctypes.c_void_p * len(table))(*table) for table in (arguments, results)]
        flags = b"\1" * (len(arguments) + len(results)) if gpu else None
        stream = gpu.stream if gpu else None
        options = ctypes.pointer(RunOptions(ctypes.sizeof(RunOptions), flags, flags, stream))
        return lambda: self.check(self.library.xjitc_run_with(self.instance, *tables, options))

    def empty_results(self) -> list[Array]:
        return [np.zeros(spec["dims"], dtype_of(spec)) for spec in self.manifest["results"]]

    def run(self, arguments: list[Array]) -> list[Array]:
        results = self.empty_results()
        self.bind([a.ctypes.data for a in arguments], [r.ctypes.data for r in results])()
        return results

    def close(self) -> None:
        self.library.xjitc_destroy(self.instance)
