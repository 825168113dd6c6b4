"""Times workloads of the bundle, with their data on the GPU, and prints a JSON line for each."""

import importlib.util
import json
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from device import Gpu
from programs import Program, gpu_builds, make_arguments
from workload_data import Array


def compile_with_xla(folders: list[Path], platform: str) -> dict[Path, Future[Any]]:
    if not importlib.util.find_spec("jax"):
        return {}
    from xla_times import XlaProgram

    with ThreadPoolExecutor(8) as pool:
        return {folder: pool.submit(XlaProgram, folder, platform) for folder in folders}


def seconds(gpu: Gpu, program: Program, arguments: list[Array]) -> float:
    """A donated argument is updated in place, as XLA's is."""
    with gpu.uploaded(arguments) as given, gpu.uploaded(program.empty_results()) as room:
        made = list(room)
        for alias in program.manifest["aliases"]:
            made[alias["result"]] = given[alias["argument"]]
        return gpu.seconds(program.bind(given, made, gpu), lambda: None)


def main() -> None:
    folders = [Path(name) for name in sys.argv[2:]]
    rivals = compile_with_xla(folders, sys.argv[1])
    gpu = Gpu()
    for folder in folders:
        arguments = make_arguments(folder)
        report = {}
        for kind in gpu_builds(folder):
            with closing(Program(folder / kind)) as program:
                report[kind] = seconds(gpu, program, arguments)
        if folder in rivals:
            try:
                report["xla"] = rivals.pop(folder).result().seconds(gpu, arguments)
            except RuntimeError as error:  # Such as a LAPACK call, which needs a CPU.
                print(f"XLA cannot run {folder.name}: {error}"[:200], file=sys.stderr)
        print(json.dumps({folder.name: report}), flush=True)


if __name__ == "__main__":
    main()
