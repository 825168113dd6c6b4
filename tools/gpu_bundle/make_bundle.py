#!/usr/bin/env python3
"""Writes a folder that checks and times precompiled programs on a machine with a GPU."""

import argparse
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from builds import build

HERE = Path(__file__).resolve().parent
CASES = HERE.parents[1] / "tests" / "gpu" / "cases"
RUNNER = [*HERE.glob("*.py"), HERE.parents[1] / "bench" / "workload_data.py"]
SYSTEM_LIBRARIES = re.compile(r"(libc|libm|libgcc_s|libstdc\+\+|libz)\.so")


def add_program(xjitc: Path, source: Path, folder: Path) -> None:
    """Its entry in the index.json beside it, if there is one, gives its inputs and tolerance."""
    print(source.stem, flush=True)
    folder.mkdir(parents=True)
    shutil.copy(source, folder / "model.hlo")
    index = source.with_name("index.json")
    if index.exists() and (entry := json.loads(index.read_text()).get(source.stem)):
        (folder / "entry.json").write_text(json.dumps(entry))
    build(xjitc, folder)


def add_compiler(xjitc: Path, bundle: Path) -> None:
    stripped = bundle.parent / "xjitc"
    subprocess.run(["strip", xjitc, "-o", stripped], check=True)
    listed = subprocess.run(["ldd", xjitc], check=True, capture_output=True, text=True).stdout
    with tarfile.open(bundle / "compiler.tar.xz", "w:xz", dereference=True) as archive:
        for path in [stripped, *map(Path, re.findall(r"=> (/\S+)", listed))]:
            if not SYSTEM_LIBRARIES.match(path.name):
                archive.add(path, path.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("xjitc", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--cases", type=Path, nargs="*", default=sorted(CASES.glob("*.hlo")))
    parser.add_argument("--workloads", type=Path, nargs="*", default=[], help="HLO files to time")
    parser.add_argument("--gpu-arch", default="sm_80,sm_90")
    parser.add_argument("--cpu", default="x86-64-v3")
    parser.add_argument("--compiler", action="store_true", help="carry xjitc, for run.py --rebuild")
    options = parser.parse_args()
    if options.output.exists() and not (options.output / "run.py").exists():
        parser.error(f"{options.output} exists, and is no bundle")

    with tempfile.TemporaryDirectory(dir=options.output.parent) as scratch:
        bundle = Path(scratch) / "bundle"
        bundle.mkdir()
        for script in RUNNER:
            shutil.copy(script, bundle)
        flags = ["--cpu", options.cpu, "--gpu-arch", options.gpu_arch]
        (bundle / "flags.json").write_text(json.dumps(flags))
        for kind, sources in {"cases": options.cases, "workloads": options.workloads}.items():
            for source in sources:
                add_program(options.xjitc, source, bundle / kind / source.stem)
        if options.compiler:
            add_compiler(options.xjitc, bundle)
        shutil.rmtree(options.output, ignore_errors=True)
        bundle.rename(options.output)
    size = sum(file.stat().st_size for file in options.output.rglob("*") if file.is_file())
    print(f"{options.output} holds {size / 1e6:.0f} MB. Copy it to the GPU, and run its run.py.")


if __name__ == "__main__":
    main()
