"""Times workloads of the bundle on XLA, with their data on the GPU. Prints a line for each."""

import sys
from pathlib import Path

import jax
from jax.extend.backend import get_compile_options
from jaxlib import _hlo, _jax
from programs import make_arguments, median_seconds, read_manifest


def time_workload(folder: Path, device: jax.Device) -> float:
    module = _hlo.hlo_module_from_text((folder / "model.hlo").read_text())
    stablehlo = _jax.mlir.hlo_to_stablehlo(module.as_serialized_hlo_module_proto())
    options = get_compile_options(num_replicas=1, num_partitions=1)
    executable = device.client.compile_and_load(stablehlo, [device], options)
    arguments = [
        jax.device_put(array.view(jax.numpy.bfloat16) if spec["type"] == "bf16" else array, device)
        for array, spec in zip(
            make_arguments(folder), read_manifest(folder)["arguments"], strict=True
        )
    ]
    return median_seconds(lambda: jax.block_until_ready(executable.execute(arguments)))


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    device = jax.devices(sys.argv[1])[0]
    for folder in map(Path, sys.argv[2:]):
        try:
            print(folder.name, time_workload(folder, device), flush=True)
        except jax.errors.JaxRuntimeError as error:  # Such as a LAPACK call, which needs a CPU.
            print(f"XLA cannot run {folder.name}: {error}"[:200], file=sys.stderr)


if __name__ == "__main__":
    main()
