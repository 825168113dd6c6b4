#!/usr/bin/env python3
"""Checks this folder's programs on the first GPU, and times its workloads beside XLA.

Needs NumPy, ml_dtypes and NVIDIA's driver, and JAX for XLA's times. Exits with 1 if a program fails
or gives a wrong answer.
"""

import argparse
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tarfile
import time
from pathlib import Path

from builds import build

HERE = Path(__file__).resolve().parent
PROGRAM_SECONDS = 120
# Kernels that lean on the hardware most, and so on what the stand-in driver only assumes.
TELLING_KERNELS = re.compile(r"// KERNELS:.*(mma|attention|radix|cublas)")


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
        archive.extractall(compiler)
    for folder in folders:
        build(compiler / "xjitc", folder, {**os.environ, "LD_LIBRARY_PATH": str(compiler)})


def urgency(folder: Path) -> tuple[bool, bool, str]:
    is_telling = TELLING_KERNELS.search((folder / "model.hlo").read_text())
    return not is_telling, folder.parent.name != "workloads", folder.name


def run_script(script: str, arguments: list[str], seconds: float) -> tuple[bool, str]:
    """Whether it ended well and in time, and what it printed. A fault ends only that process."""
    command = [sys.executable, str(HERE / script), *arguments]
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, timeout=max(seconds, 0), check=False)
    except subprocess.TimeoutExpired as expired:
        print(f"{script} ran out of time", file=sys.stderr)
        return False, (expired.stdout or b"").decode()
    return done.returncode == 0, done.stdout.decode()


def print_times(reports: dict[Path, dict[str, float]], xla: dict[str, float]) -> None:
    """XLA rounds the factors of f32 products to TF32, so it is compared with `--tf32`."""
    print("\n| Workload | xjitc (µs) | With --tf32 | XLA (µs) | Speedup | Error / tolerance |")
    print("|---|--:|--:|--:|--:|--:|")
    speedups = []
    for folder, report in reports.items():
        exact, rounded = report["gpu"], report.get("tf32", report["gpu"])
        rival = "– | –"
        if folder.name in xla:
            speedups.append(xla[folder.name] / rounded)
            rival = f"{xla[folder.name] * 1e6:.0f} | {speedups[-1]:.2f}"
        times = f"{exact * 1e6:.0f} | {rounded * 1e6:.0f} | {rival}"
        print(f"| {folder.name} | {times} | {report['excess']:.2g} |")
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
    folders = sorted(found, key=urgency)
    if not folders:
        parser.error("no program matches")
    use_packaged_toolkit()
    if not has_cublas():
        print("cuBLASLt is missing, so generated kernels compute every product.")
    if options.rebuild:
        rebuild(folders)

    failures = 0
    timed = {}
    xla = {}
    for folder in folders:
        seconds = min(PROGRAM_SECONDS, deadline - time.monotonic())
        ran, output = run_script("programs.py", [str(folder)], seconds)
        report = json.loads(output) if ran else {}
        passed = ran and report["excess"] <= 1
        failures += not passed
        print("ok  " if passed else "FAIL", folder.relative_to(HERE), output.strip(), flush=True)
        if not passed or "gpu" not in report:
            continue
        timed[folder] = report
        if importlib.util.find_spec("jax"):
            seconds = min(PROGRAM_SECONDS, deadline - time.monotonic())
            ran, output = run_script("xla_times.py", [options.xla_platform, str(folder)], seconds)
            if ran:
                xla[folder.name] = float(output)

    if timed:
        print_times(timed, xla)
    print(f"\n{len(folders) - failures} passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
