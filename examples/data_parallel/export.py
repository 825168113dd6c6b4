"""Exports one step of data-parallel training on four devices into this folder.

The files that it writes are checked in, so the example needs no Python. Run it with JAX installed:

    PYTHONPATH=python python examples/data_parallel/export.py
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import xjitc_export
from jax.sharding import PartitionSpec

DEVICES, BATCH, FEATURES, HIDDEN = 4, 256, 2, 16
LEARNING_RATE = 0.2

Weights = tuple[jax.Array, jax.Array]


def loss_of_shard(weights: Weights, x: jax.Array, y: jax.Array) -> jax.Array:
    hidden, output = weights
    errors = jnp.tanh(x @ hidden) @ output - y
    return jnp.asarray(jax.lax.pmean(jnp.mean(errors**2), "data"))


def step(weights: Weights, x: jax.Array, y: jax.Array) -> tuple[Weights, jax.Array]:
    """The gradient of a mean over the devices is itself summed over them."""
    loss, gradients = jax.value_and_grad(loss_of_shard)(weights, x, y)
    return jax.tree.map(lambda w, g: w - LEARNING_RATE * g, weights, gradients), loss


def main() -> None:
    jax.config.update("jax_num_cpu_devices", DEVICES)
    mesh = jax.sharding.Mesh(jax.devices("cpu"), ("data",))
    whole, rows = PartitionSpec(), PartitionSpec("data")
    train = jax.shard_map(step, mesh=mesh, in_specs=(whole, rows, rows), out_specs=whole)
    keys = jax.random.split(jax.random.key(0), 3)
    weights = jax.random.normal(keys[0], (FEATURES, HIDDEN)), jax.random.normal(keys[1], (HIDDEN,))
    x = jax.random.normal(keys[2], (BATCH, FEATURES))
    xjitc_export.export(Path(__file__).with_name("train.hlo"), train, weights, x, x[:, 0])


if __name__ == "__main__":
    main()
