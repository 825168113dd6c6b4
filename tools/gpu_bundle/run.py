#!/usr/bin/env python3
"""Checks this folder's programs on the first GPU, and times its workloads beside XLA.

Needs NumPy and NVIDIA's driver, and JAX for XLA's times. Exits with 1 if a case is wrong or a
program fails. A workload's difference from the CPU is only shown, since some are chaotic.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAM_SECONDS = 60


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
    print("\n| Workload | xjitc (µs) | XLA (µs) | Speedup | Error / tolerance |")
    print("|---|--:|--:|--:|--:|")
    speedups = []
    for folder, report in reports.items():
        rival = "– | –"
        if folder.name in xla:
            speedups.append(xla[folder.name] / report["seconds"])
            rival = f"{xla[folder.name] * 1e6:.0f} | {speedups[-1]:.2f}"
        print(
            f"| {folder.name} | {report['seconds'] * 1e6:.0f} | {rival} | {report['excess']:.2g} |"
        )
    if speedups:
        print(f"\nGeometric mean of {len(speedups)}: {statistics.geometric_mean(speedups):.2f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*/*"], help="such as 'cases/*'")
    parser.add_argument("--minutes", type=float, default=7.5, help="the time that all may take")
    parser.add_argument("--xla-platform", default="gpu")
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    folders = sorted({hlo.parent for p in options.patterns for hlo in HERE.glob(f"{p}/model.hlo")})
    if not folders:
        parser.error("no program matches")

    failures = 0
    timed = {}
    for folder in folders:
        seconds = min(PROGRAM_SECONDS, deadline - time.monotonic())
        ran, output = run_script("programs.py", [str(folder)], seconds)
        report = json.loads(output) if ran else {}
        if "seconds" in report:
            timed[folder] = report
        passed = ran and (folder in timed or report["excess"] <= 1)
        failures += not passed
        print("ok  " if passed else "FAIL", folder.relative_to(HERE), flush=True)

    if timed:
        output = ""
        if importlib.util.find_spec("jax"):
            arguments = [options.xla_platform, *map(str, timed)]
            _, output = run_script("xla_times.py", arguments, deadline - time.monotonic())
        print_times(timed, {name: float(s) for name, s in map(str.split, output.splitlines())})
    print(f"\n{len(folders) - failures} passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
