#!/usr/bin/env python3
"""Times xjitc beside XLA on the same HLO, inputs and cores, and checks that their results agree.

xjitc runs through the C API of a shared library. The two take turns for several rounds; a round's
time is its median call, and each side is given its best round. What it costs to call XLA from
Python is measured and subtracted. Needs JAX, which is XLA itself.
"""

import argparse
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import jax
import numpy as np
from c_api import aligned, load, median_seconds
from jax.extend.backend import get_compile_options
from jaxlib import _hlo, _jax
from jaxlib.cpu import _lapack
from report import Row, summarize
from workload_data import draw_argument, excess

HERE = Path(__file__).parent
ROUNDS = 5
# XLA allocates its results on each call. This spares it the page faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 36)}


def compile_with_xla(proto: bytes) -> tuple[Any, float]:
    device = jax.devices("cpu")[0]
    stablehlo = _jax.mlir.hlo_to_stablehlo(proto)
    start = time.perf_counter()
    executable = device.client.compile_and_load(stablehlo, [device], get_compile_options(1, 1))
    return executable, time.perf_counter() - start


def compile_with_xjitc(command: list[str], text: str, folder: Path) -> float:
    (folder / "work.hlo").write_text(text)
    start = time.perf_counter()
    flags = ["--emit", "shared", "--no-cache", "-o", str(folder)]
    subprocess.run([*command, str(folder / "work.hlo"), *flags], check=True)
    return time.perf_counter() - start


def measure(text: str, entry: dict[str, Any], command: list[str], folder: Path) -> Row:
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    _lapack.initialize()
    # Both sides run the same arguments again and again, so neither may overwrite them.
    text = re.sub(r",\s*(input_output_alias|buffer_donor)=\{([^{}]|\{[^{}]*\})*\}", "", text)
    proto = _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    shapes = _hlo.XlaComputation(proto).program_shape().parameter_shapes()
    arguments = [
        aligned(draw_argument(entry, number, shape.dimensions()).astype(shape.numpy_dtype()))
        for number, shape in enumerate(shapes)
    ]
    resident = [jax.device_put(array, jax.devices("cpu")[0]) for array in arguments]

    jax.jit(lambda: 1)()  # XLA's start-up is no part of a compile.
    executable, xla_compile = compile_with_xla(proto)
    wanted = [np.asarray(result) for result in executable.execute(resident)]
    idle = jax.jit(lambda *_: [np.float32(i) for i in range(len(wanted))], keep_unused=True)
    lowered = idle.lower(*resident).compiler_ir("hlo")
    empty, _ = compile_with_xla(lowered.as_serialized_hlo_module_proto())
    xjitc_compile = compile_with_xjitc(command, text, folder)
    results = [aligned(np.zeros_like(array)) for array in wanted]
    run = load(folder / "libwork.so", arguments, results)

    xla = overhead = xjitc = math.inf
    for _ in range(ROUNDS):
        xla = min(xla, median_seconds(lambda: executable.execute(resident)[-1].block_until_ready()))
        call = median_seconds(lambda: empty.execute(resident)[-1].block_until_ready(), 0.03)
        overhead = min(overhead, call)
        xjitc = min(xjitc, median_seconds(run))
    if any(excess(got, want, entry) > 1 for got, want in zip(results, wanted, strict=True)):
        sys.exit("the results differ")
    return {
        "xla": xla - overhead,
        "xjitc": xjitc,
        "xla_compile": xla_compile,
        "xjitc_compile": xjitc_compile,
        "xla_arena": executable.get_compiled_memory_stats().temp_size_in_bytes,
        "xjitc_arena": json.loads((folder / "work.json").read_text())["arena_bytes"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], help="globs over the names")
    parser.add_argument("--xjitc", default=str(HERE.parent / "build/bin/xjitc"))
    parser.add_argument("--cpu", default="native", help="the CPU that xjitc compiles for")
    parser.add_argument("--set", type=Path, default=HERE / "workloads")
    parser.add_argument("--json", type=Path, help="also write every figure here")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    index = json.loads((options.set / "index.json").read_text())
    if options.only:
        text = (options.set / f"{options.only}.hlo").read_text()
        command = [options.xjitc, "compile", "--cpu", options.cpu]
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(text, index[options.only], command, Path(folder))))
        return

    rows: dict[str, Row] = {}
    for name in (n for n in index if any(fnmatch(n, pattern) for pattern in options.patterns)):
        worker = [sys.executable, *sys.argv, "--only", name]
        environment = os.environ | KEEP_FREED_MEMORY
        row = rows[name] = json.loads(subprocess.check_output(worker, env=environment))
        ours, theirs = row["xjitc"] * 1e3, row["xla"] * 1e3
        print(f"{name:24} XLA {theirs:9.3f} ms   xjitc {ours:9.3f} ms {theirs / ours:7.2f}x")
    if not rows:
        parser.error("no workload matches")
    print(summarize(rows))
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
