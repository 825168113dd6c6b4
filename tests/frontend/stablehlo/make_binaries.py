"""Writes forms.mlir as bytecode, and a polymorphic function as jax.export does. Needs JAX."""

from pathlib import Path

import jax
import jax.numpy as jnp
from jax.extend.mlir import ir
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir.dialects import stablehlo

folder = Path(__file__).parent
text = (folder / "forms.mlir").read_text()
with make_ir_context():
    with open(folder / "forms.mlirbc", "wb") as file:
        ir.Module.parse(text).operation.write_bytecode(file)
    for version in ("0.9.0", "0.14.0", stablehlo.get_current_version()):
        artifact = stablehlo.serialize_portable_artifact(ir.Module.parse(text), version)
        (folder / f"forms.{version}.mlirbc").write_bytes(artifact)


def pairs(x, bias):
    return {"sums": jnp.cumsum(x[1:].reshape(-1, 2), 0) + bias}


jax.config.update("jax_traceback_in_locations_limit", 0)
x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2*n + 1"), jnp.float32)
exported = jax.export.export(jax.jit(pairs), platforms=["tpu", "cpu"])(x, jnp.ones(2))
(folder / "pairs.jax").write_bytes(exported.serialize())
