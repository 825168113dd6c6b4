"""Runs exported random programs on XLA, so that the interpreter can be judged by it.

Usage: run_on_xla.py FOLDER. For each NAME.hlo and NAME.in.npz there, it writes NAME.out.npz.
"""

import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_compile_options
from jaxlib import _hlo, _jax


def run(program: Path) -> None:
    proto = _hlo.hlo_module_from_text(program.read_text()).as_serialized_hlo_module_proto()
    device = jax.devices("cpu")[0]
    options = get_compile_options(num_replicas=1, num_partitions=1)
    options.env_option_overrides = [("xla_allow_excess_precision", False)]
    stablehlo = _jax.mlir.hlo_to_stablehlo(proto)
    executable = device.client.compile_and_load(stablehlo, [device], options)

    shapes = _hlo.XlaComputation(proto).program_shape().parameter_shapes()
    with np.load(program.with_suffix(".in.npz")) as archive:
        arguments = [archive[f"arr_{i}"].view(s.numpy_dtype()) for i, s in enumerate(shapes)]
    results = [np.array(r, order="C") for r in executable.execute(jax.device_put(arguments))]
    # Types that NumPy lacks are stored as raw bytes.
    stored = [r if r.dtype.isbuiltin == 1 else r.view(f"V{r.itemsize}") for r in results]
    np.savez(program.with_suffix(".out.npz"), *stored)


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    for program in sorted(Path(sys.argv[1]).glob("*.hlo")):
        try:
            run(program)
        except jax.errors.JaxRuntimeError as error:
            print(f"XLA refuses {program.name}: {str(error).splitlines()[0]}")


if __name__ == "__main__":
    main()
