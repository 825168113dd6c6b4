#!/usr/bin/env python3
"""Times two models of the size that embedded products run, with constant weights, on one thread."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

ROOT = Path(__file__).parent.parent
sys.path.append(str(ROOT / "python"))
import xjitc_export  # noqa: E402

RNG = np.random.default_rng(0)


def weight(*shape: int) -> jax.Array:
    return jnp.asarray(RNG.normal(0, shape[0] ** -0.5, shape), jnp.float32)


LAYERS = [(weight(a, b), weight(b)) for a, b in [(64, 256), (256, 256), (256, 16)]]
FROM_INPUT, FROM_STATE, BIAS, READOUT = weight(48), weight(16, 48), weight(48), weight(16)


def mlp(x: jax.Array) -> jax.Array:
    """64-256-256-16, with ReLU."""
    for matrix, bias in LAYERS[:-1]:
        x = jax.nn.relu(x @ matrix + bias)
    return x @ LAYERS[-1][0] + LAYERS[-1][1]


def gru(samples: jax.Array) -> jax.Array:
    """16 units, with one number in and one out for each sample."""

    def step(state: jax.Array, sample: jax.Array) -> tuple[jax.Array, jax.Array]:
        x, h = jnp.split(sample * FROM_INPUT + BIAS, 3), jnp.split(state @ FROM_STATE, 3)
        update, reset = jax.nn.sigmoid(x[0] + h[0]), jax.nn.sigmoid(x[1] + h[1])
        state = update * state + (1 - update) * jnp.tanh(x[2] + reset * h[2])
        return state, state @ READOUT

    return jax.lax.scan(step, jnp.zeros(16, jnp.float32), samples)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xjitc", default=str(ROOT / "build/bin/xjitc"))
    xjitc = parser.parse_args().xjitc
    with tempfile.TemporaryDirectory() as folder:
        for model, size in [(mlp, 64), (gru, 128)]:
            path = f"{folder}/{model.__name__}"
            xjitc_export.export(f"{path}.hlo", model, weight(size))
            flags = [f"{path}.hlo", "--inputs", f"{path}.in.npz", "--threads", "1"]
            print(model.__name__, flush=True)
            subprocess.run([xjitc, "run", *flags, "--expect", f"{path}.want.npz"], check=True)
            subprocess.run([xjitc, "bench", *flags], check=True)


if __name__ == "__main__":
    main()
