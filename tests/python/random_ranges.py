"""random_ranges.py SEED COUNT [FLAG...]: random functions of two ranged sizes, against JAX.

Values stay small whole numbers, so every order of summing gives the same result.
"""

import random
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import export, lax

WIDTH = 16

# Each takes a matrix, one of its axes, and a matrix of the same shape.
STEPS = [
    lambda x, axis, y: x + y,
    lambda x, axis, y: jnp.where(x > y, x, -y),
    lambda x, axis, y: x.T,
    lambda x, axis, y: jnp.flip(x, axis),
    lambda x, axis, y: jnp.roll(x, 2, axis),
    lambda x, axis, y: jnp.concatenate([x, y], axis),
    lambda x, axis, y: jnp.pad(x, [(1, 2 * axis), (0, 3)], constant_values=2),
    lambda x, axis, y: jnp.pad(x, [(x.shape[1], 0), (0, 0)]),
    lambda x, axis, y: x[::2] if axis else x[:, : (x.shape[1] + 1) // 2],
    lambda x, axis, y: x - x.max(axis, keepdims=True),
    lambda x, axis, y: x + x.sum(axis, keepdims=True),
    lambda x, axis, y: x + x.argmax(axis, keepdims=True),
    lambda x, axis, y: jnp.cumsum(x, axis),
    lambda x, axis, y: jnp.sort(x, axis),
    lambda x, axis, y: x @ y.T if axis else x.T @ y,
    lambda x, axis, y: jnp.tril(x) + x.shape[axis],
    lambda x, axis, y: x.reshape(x.shape[::-1]),
    lambda x, axis, y: jnp.stack([x, y], 1).reshape(-1, x.shape[1]),
    lambda x, axis, y: jnp.take(x, y[:, 0].astype(int), axis, mode="clip"),
    lambda x, axis, y: x.at[y[:, 0].astype(int)].add(y),
    lambda x, axis, y: x.at[-1].set(y[0]),
    lambda x, axis, y: lax.dynamic_update_slice(jnp.pad(x, 2), y, (y[0, 0].astype(int), 1)),
    lambda x, axis, y: lax.reduce_window(x, -np.inf, lax.max, (3, 2), (2, 1), "SAME"),
    lambda x, axis, y: lax.scan(lambda c, row: (c + row, c), y[0], x)[1],
    lambda x, axis, y: lax.cond(y[0, 0] > 0, jnp.add, jnp.minimum, x, y),
]


def make_function(seed):
    def function(a, b, w):
        draw = random.Random(seed)
        x = draw.choice([lambda: a @ w, lambda: a @ b.T, lambda: b, lambda: (a @ w) @ b.T])()
        for step in draw.choices(STEPS, k=draw.randint(1, 4)):
            x = x % 7 - 3
            x = step(x, draw.randrange(2), (x * x + lax.broadcasted_iota(x.dtype, x.shape, 0)) % 5)
        return x

    return function


def check(seed, flags):
    draw = np.random.default_rng(seed)
    function = jax.jit(make_function(seed), keep_unused=True)
    w = draw.integers(-3, 4, (WIDTH, WIDTH)).astype(np.float32)
    specs = [jax.ShapeDtypeStruct((n, WIDTH), w.dtype) for n in export.symbolic_shape("m, n")]
    Path("f.jax").write_bytes(export.export(function)(*specs, w).serialize())
    np.savez("w.npz", w=w)
    bounds = draw.choice([3, 9, 33, 70], 2)
    command = ["xjitc", "run", "f.jax", "--weights", "w.npz", *flags]
    command += [f"--dim={name}=1..{bound}" for name, bound in zip("mn", bounds, strict=True)]
    command += ["--inputs", "in.npz", "--expect", "want.npz", "--rtol", "0", "--atol", "0"]
    for sizes in (draw.integers(1, bounds + 1), draw.integers(1, 3, 2), bounds):
        a, b = (draw.integers(-3, 4, (n, WIDTH)).astype(np.float32) for n in sizes)
        np.savez("in.npz", a=a, b=b)
        np.savez("want.npz", function(a, b, w))
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            print(f"FAIL seed {seed} at {sizes} of {bounds}: {done.stdout}{done.stderr}")
            return False
    return True


first, count = map(int, sys.argv[1:3])
sys.exit(not all([check(seed, sys.argv[3:]) for seed in range(first, first + count)]))
