"""Runs one program of the bundle through the C API, and prints what it found as JSON."""

import ctypes
import json
import statistics
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Spec = dict[str, Any]  # An argument or result, as the manifest has it.

# NumPy has no bf16, so that is held as its bits.
DTYPES = {"pred": "?", "bf16": "u2", "c64": "c8", "c128": "c16"}
# Relative to an element's size plus the typical size. Other types must be equal.
TOLERANCES = {"f16": 4e-3, "bf16": 3e-2, "f32": 1e-4, "c64": 1e-4, "f64": 1e-11, "c128": 1e-11}


def dtype_of(spec: Spec) -> np.dtype[Any]:
    name = spec["type"]
    return np.dtype(DTYPES.get(name) or f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}")


def as_numbers(array: Array, spec: Spec) -> Array:
    if spec["type"] == "bf16":
        array = (array.astype("u4") << 16).view("f4")
    return array.astype("c16" if array.dtype.kind == "c" else "f8")


def make_argument(spec: Spec, is_workload: bool, random: np.random.Generator) -> Array:
    """A case's integers repeat often. A workload's numbers keep a network's values in range."""
    dims, dtype = spec["dims"], dtype_of(spec)
    if spec["type"] not in TOLERANCES:
        limit = 2 if spec["type"] == "pred" else 100 if is_workload else 8
        return np.asarray(random.integers(0, limit, dims), dtype)
    values: Array = np.asarray(random.uniform(-1, 1, dims))
    if is_workload:
        values = values / np.sqrt(np.prod(dims[:-1])) if len(dims) > 1 else 1 + values / 2
    if dtype.kind == "c":
        values = values + 1j * random.uniform(-1, 1, dims)
    if spec["type"] == "bf16":
        values = np.asarray(values, "f4").view("u4") >> 16
    return np.asarray(values, dtype)


def read_manifest(folder: Path) -> Any:
    return json.loads((folder / "gpu" / "model.json").read_text())


def make_arguments(folder: Path) -> list[Array]:
    random = np.random.default_rng(zlib.crc32(folder.name.encode()))
    is_workload = folder.parent.name == "workloads"
    return [make_argument(spec, is_workload, random) for spec in read_manifest(folder)["arguments"]]


def median_seconds(run: Callable[[], object]) -> float:
    """Of one run from start to end, over about half a second."""
    for _ in range(3):
        run()
    times: list[float] = []
    while sum(times) < 0.5:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class RunOptions(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("arguments_on_device", ctypes.c_char_p),
        ("results_on_device", ctypes.c_char_p),
        ("stream", ctypes.c_void_p),
    )


class Program:
    def __init__(self, folder: Path) -> None:
        self.library = ctypes.CDLL(str(folder / "libmodel.so"))
        self.library.xjitc_last_error.restype = ctypes.c_char_p
        self.instance = ctypes.c_void_p()
        program = ctypes.byref(ctypes.c_char.in_dll(self.library, "model_program"))
        self.check(self.library.xjitc_create(program, None, ctypes.byref(self.instance)))

    def check(self, status: int) -> None:
        if status != 0:
            sys.exit(self.library.xjitc_last_error().decode())

    def bind(self, arguments: list[int], results: list[int], on_device: bool) -> Callable[[], None]:
        tables = [(ctypes.c_void_p * len(table))(*table) for table in (arguments, results)]
        flags = b"\1" * (len(arguments) + len(results)) if on_device else None
        options = ctypes.pointer(RunOptions(ctypes.sizeof(RunOptions), flags, flags))
        return lambda: self.check(self.library.xjitc_run_with(self.instance, *tables, options))

    def run(self, arguments: list[Array], specs: list[Spec]) -> list[Array]:
        results = [np.zeros(spec["dims"], dtype_of(spec)) for spec in specs]
        self.bind([a.ctypes.data for a in arguments], [r.ctypes.data for r in results], False)()
        return results


class Gpu:
    """The first GPU's primary context, for memory that stays on the device."""

    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context, device = ctypes.c_void_p(), ctypes.c_int()
        self.call("cuDeviceGet", ctypes.byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.call("cuCtxPushCurrent_v2", context)

    def call(self, name: str, *arguments: object) -> None:
        if status := self.driver[name](*arguments):
            sys.exit(f"{name} failed with status {status}")

    def upload(self, array: Array) -> int:
        address, size = ctypes.c_uint64(), ctypes.c_size_t(array.nbytes)
        self.call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(max(array.nbytes, 1)))
        self.call("cuMemcpyHtoDAsync_v2", address, ctypes.c_void_p(array.ctypes.data), size, None)
        self.call("cuStreamSynchronize", None)
        return address.value


def excess(got: Array, want: Array, spec: Spec) -> float:
    """The worst error, in units of the tolerance."""
    if spec["type"] not in TOLERANCES:
        return 0.0 if np.array_equal(got, want) else float("inf")
    got, want = as_numbers(got, spec), as_numbers(want, spec)
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    if not differs.any():
        return 0.0
    sizes = np.abs(want[np.isfinite(want)])
    allowed = TOLERANCES[spec["type"]] * (np.abs(want) + (sizes.mean() if sizes.size else 0))
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(np.abs(got - want) / allowed, nan=np.inf)[differs].max())


def main() -> None:
    folder = Path(sys.argv[1])
    specs = read_manifest(folder)["results"]
    arguments = make_arguments(folder)
    program = Program(folder / "gpu")
    wanted = Program(folder / "cpu").run(arguments, specs)
    worst = 0.0
    for _ in range(3):  # The second run captures graphs, and the third replays them.
        worst = max(worst, *map(excess, program.run(arguments, specs), wanted, specs))
    report = {"excess": worst}
    if folder.parent.name == "workloads":
        gpu = Gpu()
        tables = [[gpu.upload(array) for array in arrays] for arrays in (arguments, wanted)]
        report["seconds"] = median_seconds(program.bind(tables[0], tables[1], True))
    print(json.dumps(report))


if __name__ == "__main__":
    main()
