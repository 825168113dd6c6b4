"""Trains a small transformer to sort digits, and exports it into this folder.

The files that it writes are checked in, so the demo needs no Python. Run it with JAX installed:

    PYTHONPATH=python python examples/transformer/export.py
"""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import xjitc_export
from jax.experimental.compute_on import compute_on

DIGITS, LENGTH, WIDTH, HEADS, LAYERS = 10, 16, 32, 4, 2
STEPS, BATCH = 2500, 64

Weights = dict[str, Any]


def initial_weights(key: jax.Array) -> Weights:
    keys = iter(jax.random.split(key, 3 + 4 * LAYERS))

    def matrix(rows: int, columns: int) -> jax.Array:
        return jax.random.normal(next(keys), (rows, columns)) / rows**0.5

    def layer() -> Weights:
        return {
            "qkv": matrix(WIDTH, 3 * WIDTH),
            "mix": matrix(WIDTH, WIDTH),
            "up": matrix(WIDTH, 2 * WIDTH),
            "down": matrix(2 * WIDTH, WIDTH),
        }

    return {
        "embedding": matrix(DIGITS, WIDTH),
        "positions": matrix(LENGTH, WIDTH),
        "layers": [layer() for _ in range(LAYERS)],
        "readout": matrix(WIDTH, DIGITS),
    }


def normalize(x: jax.Array) -> jax.Array:
    return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


def attend(x: jax.Array, layer: Weights) -> jax.Array:
    q, k, v = (part.reshape(LENGTH, HEADS, -1) for part in jnp.split(x @ layer["qkv"], 3, axis=-1))
    scores = jnp.einsum("qhd,khd->hqk", q, k) / (WIDTH // HEADS) ** 0.5
    mixed = jnp.einsum("hqk,khd->qhd", jax.nn.softmax(scores), v)
    return mixed.reshape(LENGTH, WIDTH) @ layer["mix"]


def logits(weights: Weights, digits: jax.Array) -> jax.Array:
    x = weights["embedding"][digits] + weights["positions"]
    for layer in weights["layers"]:
        x += attend(normalize(x), layer)
        x += jax.nn.gelu(normalize(x) @ layer["up"]) @ layer["down"]
    return normalize(x) @ weights["readout"]


def decode(scores: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The likeliest digit at each position, and its probability."""
    return scores.argmax(-1), jax.nn.softmax(scores).max(-1)


def transformer(digits: jax.Array, weights: Weights) -> Any:
    """The model runs on a device, and its answer is read off on the host."""
    return compute_on("device_host")(jax.jit(decode))(logits(weights, digits))


def loss(weights: Weights, digits: jax.Array) -> jax.Array:
    predicted = jax.nn.log_softmax(jax.vmap(logits, (None, 0))(weights, digits))
    return -jnp.take_along_axis(predicted, jnp.sort(digits)[..., None], -1).mean()


def train(key: jax.Array) -> Any:
    """Adam, with a rate that falls to zero."""

    def step(i: jax.Array, state: Any) -> Any:
        weights, mean, square = state
        digits = jax.random.randint(jax.random.fold_in(key, i), (BATCH, LENGTH), 0, DIGITS)
        gradient = jax.grad(loss)(weights, digits)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
        rate = 5e-3 * (1 - i / STEPS)
        weights = jax.tree.map(
            lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
        )
        return weights, mean, square

    weights = initial_weights(key)
    zeros = jax.tree.map(jnp.zeros_like, weights)
    return jax.lax.fori_loop(0, STEPS, step, (weights, zeros, zeros))[0]


def main() -> None:
    folder = Path(__file__).parent
    weights = train(jax.random.key(0))
    digits = jnp.array([3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3])
    xjitc_export.export(folder / "transformer.hlo", transformer, digits, weights)
    # `--bind` compiles the weights in, which leaves the digits as the only input.
    bound = {f"arr_{i}": leaf for i, leaf in enumerate(jax.tree.leaves(weights), start=1)}
    jnp.savez(folder / "weights.npz", **bound)
    xjitc_export.save_arrays(folder / "transformer.in.npz", digits)


if __name__ == "__main__":
    main()
