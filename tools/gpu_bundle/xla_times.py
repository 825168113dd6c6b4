"""Compiles and times a workload of the bundle with XLA."""

from pathlib import Path

import jax
from device import Gpu
from jax.extend.backend import get_compile_options
from jaxlib import _hlo, _jax
from programs import read_manifest
from workload_data import Array

jax.config.update("jax_enable_x64", True)


class XlaProgram:
    def __init__(self, folder: Path, platform: str) -> None:
        self.device = jax.devices(platform)[0]
        self.aliases = read_manifest(folder)["aliases"]
        # This route refuses the algorithm that XLA uses for f32 in any case.
        text = (folder / "model.hlo").read_text().replace(", algorithm=dot_tf32_tf32_f32", "")
        module = _hlo.hlo_module_from_text(text)
        stablehlo = _jax.mlir.hlo_to_stablehlo(module.as_serialized_hlo_module_proto())
        options = get_compile_options(num_replicas=1, num_partitions=1)
        self.executable = self.device.client.compile_and_load(stablehlo, [self.device], options)

    def seconds(self, gpu: Gpu, arrays: list[Array]) -> float:
        arguments = [jax.device_put(array, self.device) for array in arrays]
        results: list[jax.Array] = []

        def queue() -> None:
            results[:] = self.executable.execute(arguments)
            for alias in self.aliases:  # The run has taken the argument.
                arguments[alias["argument"]] = results[alias["result"]]

        return gpu.seconds(queue, lambda: jax.block_until_ready(results))
