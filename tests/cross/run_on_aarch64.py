#!/usr/bin/env python3
"""Stands in for `xjitc run`, but runs the program as AArch64 code under qemu.

    run_on_aarch64.py run INPUT... --inputs IN.npz --outputs OUT.npz [FLAG...]

It uses the compiler that XJITC names, else the one in build/. Arrays pass through as bytes, so the
inputs must be in C order.
"""

import argparse
import json
import os
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
NUMPY_TYPES = {"pred": "|b1", "f16": "<f2", "f32": "<f4", "f64": "<f8", "c64": "<c8"}
NUMPY_TYPES |= {"c128": "<c16", "bf16": "|V2"}
NUMPY_TYPES |= {f"s{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)}
NUMPY_TYPES |= {f"u{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)}


def read_arguments(path: str, arrays: list[dict[str, Any]]) -> bytes:
    """An array's elements are the last bytes of its .npy file."""
    with zipfile.ZipFile(path) as archive:
        files = [archive.read(f"arr_{i}.npy") for i in range(len(arrays))]
    return b"".join(f[len(f) - a["bytes"] :] for f, a in zip(files, arrays, strict=True))


def write_results(path: str, arrays: list[dict[str, Any]], data: bytes) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for i, array in enumerate(arrays):
            kind = NUMPY_TYPES.get(array["type"], "|V1")
            header = repr({"descr": kind, "fortran_order": False, "shape": tuple(array["dims"])})
            start = b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode()
            archive.writestr(f"arr_{i}.npy", start + data[: array["bytes"]])
            data = data[array["bytes"] :]


def call(*command: str | Path, given: bytes = b"") -> bytes:
    done = subprocess.run(command, input=given, stdout=subprocess.PIPE)
    if done.returncode != 0:
        sys.exit(f"error: {command[0]} exited with {done.returncode}")
    return done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--inputs", required=True)
    parser.add_argument("--outputs", required=True)
    options, program = parser.parse_known_args(sys.argv[2:])
    xjitc = os.environ.get("XJITC", ROOT / "build/bin/xjitc")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        flags = ["--target", "aarch64-linux-gnu", "--emit", "shared", "--name", "model"]
        call(xjitc, "compile", *program, *flags, "-o", out)
        call("aarch64-linux-gnu-gcc", ROOT / "tests/cross/runner.c", "-I", ROOT, "-o", out / "run")
        manifest = json.loads((out / "model.json").read_text())
        arguments = read_arguments(options.inputs, manifest["arguments"])
        emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
        results = call(*emulator, out / "run", out / "libmodel.so", given=arguments)
    write_results(options.outputs, manifest["results"], results)


if __name__ == "__main__":
    main()
