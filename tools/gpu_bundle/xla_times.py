"""Prints the seconds that XLA takes for a workload of the bundle, with its data on the GPU."""

import sys
from pathlib import Path

import jax
from device import Gpu
from jax.extend.backend import get_compile_options
from jaxlib import _hlo, _jax
from programs import make_arguments, read_manifest


def time_workload(folder: Path, device: jax.Device) -> float:
    module = _hlo.hlo_module_from_text((folder / "model.hlo").read_text())
    stablehlo = _jax.mlir.hlo_to_stablehlo(module.as_serialized_hlo_module_proto())
    options = get_compile_options(num_replicas=1, num_partitions=1)
    executable = device.client.compile_and_load(stablehlo, [device], options)
    arguments = [jax.device_put(array, device) for array in make_arguments(folder)]
    aliases = read_manifest(folder)["aliases"]
    results: list[jax.Array] = []

    def queue() -> None:
        results[:] = executable.execute(arguments)
        for alias in aliases:  # The run has taken the argument.
            arguments[alias["argument"]] = results[alias["result"]]

    return Gpu().seconds(queue, lambda: jax.block_until_ready(results))


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    folder = Path(sys.argv[2])
    try:
        print(time_workload(folder, jax.devices(sys.argv[1])[0]))
    except jax.errors.JaxRuntimeError as error:  # Such as a LAPACK call, which needs a CPU.
        sys.exit(f"XLA cannot run {folder.name}: {error}"[:200])


if __name__ == "__main__":
    main()
