#!/usr/bin/env python3
"""Writes a folder that checks and times precompiled programs on a machine with a GPU.

Each program is compiled twice: for the GPU, and for a CPU to give the answers.
"""

import argparse
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
CASES = HERE.parents[1] / "tests" / "gpu" / "cases"
RUNNER = ["run.py", "programs.py", "xla_times.py"]


def add_program(xjitc: Path, flags: dict[str, list[str]], source: Path, folder: Path) -> None:
    print(source.stem, flush=True)
    for device, own_flags in flags.items():
        name = ["--name", "model", "--emit", "shared", "--device", device]
        subprocess.run(
            [xjitc, "compile", source, *name, *own_flags, "-o", folder / device], check=True
        )
    shutil.copy(source, folder / "model.hlo")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xjitc", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--cases", type=Path, nargs="*", default=sorted(CASES.glob("*.hlo")))
    parser.add_argument("--workloads", type=Path, nargs="*", default=[], help="HLO files to time")
    parser.add_argument("--gpu-arch", default="sm_80,sm_90")
    parser.add_argument("--cpu", default="x86-64-v3")
    options = parser.parse_args()
    if options.output.exists() and not (options.output / "run.py").exists():
        parser.error(f"{options.output} exists, and is no bundle")

    cpu = ["--cpu", options.cpu]
    flags = {"gpu": [*cpu, "--gpu-arch", options.gpu_arch], "cpu": cpu}
    with tempfile.TemporaryDirectory(dir=options.output.parent) as scratch:
        bundle = Path(scratch) / "bundle"
        bundle.mkdir()
        for name in RUNNER:
            shutil.copy(HERE / name, bundle)
        for kind, sources in {"cases": options.cases, "workloads": options.workloads}.items():
            for source in sources:
                add_program(options.xjitc, flags, source, bundle / kind / source.stem)
        shutil.rmtree(options.output, ignore_errors=True)
        bundle.rename(options.output)
    size = sum(file.stat().st_size for file in options.output.rglob("*") if file.is_file())
    print(f"{options.output} holds {size / 1e6:.0f} MB. Copy it to the GPU, and run its run.py.")


if __name__ == "__main__":
    main()
