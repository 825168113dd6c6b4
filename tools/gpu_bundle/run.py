#!/usr/bin/env python3
"""Checks this folder's programs on the first GPU, and times its workloads beside XLA.

Needs NumPy, ml_dtypes and NVIDIA's driver, and JAX for XLA's times. Exits with 1 if a program fails
or gives a wrong answer.
"""

import argparse
import importlib.util
import json
import math
import os
import statistics
import subprocess
import sys
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builds import build

HERE = Path(__file__).resolve().parent
CHECK_SECONDS = 120  # For one program.
CORES_PER_CHECK = 2


def use_packaged_toolkit() -> None:
    """JAX's wheels bring cuBLASLt and ptxas, in folders that nothing searches."""
    package = importlib.util.find_spec("nvidia")
    for root in (package and package.submodule_search_locations) or []:
        for variable, pattern in {"LD_LIBRARY_PATH": "*/lib", "PATH": "*/bin"}.items():
            folders = [os.environ.get(variable), *map(str, Path(root).glob(pattern))]
            os.environ[variable] = os.pathsep.join(filter(None, folders))


def has_cublas() -> bool:
    loads = [f"import ctypes; ctypes.CDLL('libcublasLt.so.{release}')" for release in (13, 12)]
    return any(
        subprocess.run([sys.executable, "-c", load], capture_output=True, check=False).returncode
        == 0
        for load in loads
    )


def rebuild(folders: list[Path]) -> None:
    compiler = HERE / "compiler"
    with tarfile.open(HERE / "compiler.tar.xz") as archive:
        archive.extractall(compiler, filter="data")
    environment = {**os.environ, "LD_LIBRARY_PATH": str(compiler)}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda folder: build(compiler / "xjitc", folder, environment), folders))


def run_script(script: str, arguments: list[str], seconds: float) -> tuple[bool, str]:
    """Whether it ended well and in time, and what it printed. A fault ends only that process."""
    command = [sys.executable, str(HERE / script), *arguments]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=max(seconds, 0), check=False)
    except subprocess.TimeoutExpired as expired:
        print(f"{script} ran out of time", file=sys.stderr)
        return False, (expired.stdout or b"").decode()
    return done.returncode == 0, done.stdout.decode()


def check(folder: Path, deadline: float) -> float:
    """The program's worst error, in tolerances."""
    seconds = min(CHECK_SECONDS, deadline - time.monotonic())
    ran, output = run_script("check.py", [str(folder)], seconds)
    error = float(output) if ran else math.inf
    print(f"{'ok  ' if error <= 1 else 'FAIL'} {folder.relative_to(HERE)} {error:.2g}", flush=True)
    return error


def print_times(lines: list[str], errors: dict[Path, float]) -> None:
    """XLA rounds the factors of f32 products to TF32, so it is compared with `--tf32`."""
    print("\n| Workload | xjitc (µs) | With --tf32 | XLA (µs) | Speedup | Error / tolerance |")
    print("|---|--:|--:|--:|--:|--:|")
    speedups = []
    for [(name, report)] in (json.loads(line).items() for line in lines):
        exact, rounded = report["gpu"], report.get("tf32", report["gpu"])
        rival = "– | –"
        if "xla" in report:
            speedups.append(report["xla"] / rounded)
            rival = f"{report['xla'] * 1e6:.0f} | {speedups[-1]:.2f}"
        times = f"{exact * 1e6:.0f} | {rounded * 1e6:.0f} | {rival}"
        print(f"| {name} | {times} | {errors[HERE / 'workloads' / name]:.2g} |")
    if speedups:
        print(f"\nGeometric mean of {len(speedups)}: {statistics.geometric_mean(speedups):.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*/*"], help="such as 'cases/*'")
    parser.add_argument("--minutes", type=float, default=7.5, help="the time that all may take")
    parser.add_argument("--xla-platform", default="gpu")
    parser.add_argument("--rebuild", action="store_true", help="compile them again first")
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    found = {hlo.parent for p in options.patterns for hlo in HERE.glob(f"{p}/model.hlo")}
    folders = sorted(found)
    if not folders:
        parser.error("no program matches")
    use_packaged_toolkit()
    if not has_cublas():
        print("cuBLASLt is missing, so generated kernels compute every product.")
    if options.rebuild:
        rebuild(folders)

    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    with ThreadPoolExecutor(max((os.cpu_count() or 1) // CORES_PER_CHECK, 1)) as pool:
        errors = dict(zip(folders, pool.map(lambda f: check(f, deadline), folders), strict=True))
    passed = [folder for folder in folders if errors[folder] <= 1]
    all_timed = True
    if workloads := [str(folder) for folder in passed if folder.parent.name == "workloads"]:
        arguments = [options.xla_platform, *workloads]
        all_timed, output = run_script("times.py", arguments, deadline - time.monotonic())
        print_times(output.splitlines(), errors)
    print(f"\n{len(passed)} passed, {len(folders) - len(passed)} failed")
    return 0 if all_timed and passed == folders else 1


if __name__ == "__main__":
    sys.exit(main())
