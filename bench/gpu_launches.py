#!/usr/bin/env python3
"""Counts the launches of workloads on a GPU, beside XLA's. Neither needs a device.

Ours are counted by the stand-in driver, library calls included. XLA's are read from its optimized
HLO, where a loop counts as often as XLA knows it to run, or else once. Needs JAX's CUDA plugin.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import jax
from jax.experimental import topologies
from jax.extend.backend import get_compile_options
from jax.interpreters import mlir
from jaxlib import _hlo, _jax

BUILD = Path(__file__).parents[1] / "build"
LAUNCHING = re.compile(r" (fusion|custom-call|sort|scatter|triangular-solve|cholesky|fft)\(")


def count_ours(workload: Path, build: Path) -> int:
    with tempfile.NamedTemporaryFile("r") as report:
        environment = {
            **os.environ,
            "LD_LIBRARY_PATH": str(build / "tests" / "fake_cuda"),
            "FAKE_CUDA_ONLY_COUNT": "1",
            "FAKE_CUDA_REPORT": report.name,
        }
        command = [str(build / "bin" / "xjitc"), "bench", str(workload), "--device", "gpu"]
        subprocess.run(
            [*command, "--seconds", "0"], env=environment, check=True, capture_output=True
        )
        counts = {name: int(n) for name, n in (line.rsplit(": ", 1) for line in report)}
    launches = counts.get("kernels run", 0) + counts.get("cublasLtMatmul", 0)
    return launches // (counts["cuStreamSynchronize"] - 2)  # It waits once in each run.


def count_in(computations: dict[str, str], name: str) -> int:
    total = 0
    for line in computations[name].splitlines():
        total += bool(LAUNCHING.search(line)) and "AllocateBuffer" not in line
        if loop := re.search(r" while\(.*condition=%([\w.-]+), body=%([\w.-]+)", line):
            known = re.search(r'"known_trip_count":(\{.*?\})', line)
            trips = int(json.loads(known[1])["n"]) if known else 1
            total += trips * count_in(computations, loop[2])
            total += 0 if known else count_in(computations, loop[1])
        elif call := re.search(r" (?:call|async-start)\(.*(?:to_apply|calls)=%([\w.-]+)", line):
            total += count_in(computations, call[1])
    return total


def count_xlas(workload: Path, device: jax.Device) -> int:
    proto = _hlo.hlo_module_from_text(workload.read_text()).as_serialized_hlo_module_proto()
    stablehlo = _jax.mlir.hlo_to_stablehlo(proto)
    with mlir.make_ir_context():
        module = mlir.ir.Module.parse(stablehlo)
        devices = _jax.DeviceList((device,))
        executable = device.client.compile(module, devices, get_compile_options(1, 1))
    text = executable.hlo_modules()[0].to_string()
    found = re.findall(r"^(ENTRY )?%([\w.-]+) [^\n]*\{\n(.*?)^\}", text, re.MULTILINE | re.DOTALL)
    return count_in({"" if is_entry else name: body for is_entry, name, body in found}, "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="XLA's description of a GPU: h100_sxm.txtpb")
    parser.add_argument("workloads", type=Path, nargs="+")
    parser.add_argument("--build", type=Path, default=BUILD)
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    topology = topologies.get_topology_desc(
        "gpu", "cuda", target_config=options.target.read_text(), topology="1x1x1"
    )
    print("| Workload | xjitc | XLA |\n|---|--:|--:|")
    for workload in options.workloads:
        try:
            theirs = str(count_xlas(workload, topology.devices[0]))
        except jax.errors.JaxRuntimeError as error:
            theirs = f"fails: {str(error).splitlines()[0][:80]}"
        print(f"| {workload.stem} | {count_ours(workload, options.build)} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
