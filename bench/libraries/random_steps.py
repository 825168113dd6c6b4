"""Random short JAX programs of large arrays: a few steps, perhaps in a loop or a gradient."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from programs import Program, normal

SIZES = [2, 3, 4, 6, 8, 10, 16, 17, 24, 32, 50, 64, 100, 128, 256, 512, 1000]
MOST_ELEMENTS = 1_000_000
MOST_PRODUCTS = 200_000_000

Shape = tuple[int, ...]


@dataclass
class Step:
    """`apply` takes the running array and `operand`, and sums `terms` for each result."""

    text: str
    apply: Callable[[jax.Array, Any], jax.Array]
    operand: Any = None
    terms: int = 1


def indices(limit: int, *shape: int) -> np.ndarray[Any, Any]:
    return np.random.default_rng(shape).integers(0, limit, shape, np.int32)


def convolution(draw: random.Random, shape: Shape) -> Step:
    space = "DHW"[5 - len(shape) :]
    layout = draw.choice([f"N{space}C", f"NC{space}"])
    channels = shape[layout.index("C")]
    groups = draw.choice([1, 1, 1, channels, math.gcd(channels, 4)])
    size = draw.choice([1, 2, 3, 3, 3, 4, 5, 7, 16])
    stride, spread, dilation = 1, 1, draw.choice([1, 1, 1, 2, 8])
    if draw.random() < 0.2:
        spread, dilation = draw.choice([2, 4, size]), 1
    else:
        stride = draw.choice([1, 1, 2, 3, size])
    features = draw.choice(SIZES) if groups == 1 else groups * draw.choice([1, 1, 4])
    kernel = normal(*[size] * len(space), channels // groups, features)
    reach = (size - 1) * dilation
    along = [[value] * len(space) for value in (stride, (reach // 2, reach - reach // 2))]
    dilations = [[value] * len(space) for value in (spread, dilation)]
    options: Any = [*along, *dilations, (layout, f"{space}IO", layout), groups]
    return Step(
        f"conv({layout} {kernel.shape} {stride=} {spread=} {dilation=} {groups=})",
        lambda x, w: lax.conv_general_dilated(x, w, *options),
        kernel,
        kernel.size // features,
    )


def choose_step(draw: random.Random, shape: Shape) -> Step:
    if len(shape) >= 3 and draw.random() < 0.15:
        return convolution(draw, shape)
    axis = draw.randrange(len(shape))
    length, size = shape[axis], draw.choice(SIZES)
    order = draw.sample(range(len(shape)), len(shape))
    at = (slice(None),) * axis
    window = [min(length, size, 8) if d == axis else 1 for d in range(len(shape))]
    strides = [min(taps, 2) for taps in window]
    borders = [(1, 1) if d in order[:2] else (0, 0) for d in range(len(shape))]
    mode = draw.choice(["constant", "edge", "wrap"])
    folded = (*shape[:axis], -1, *shape[axis + 2 :])
    step = draw.choice(
        [
            Step("tanh", lambda x, _: jnp.tanh(x)),
            Step(
                "scale",
                lambda x, w: x * jnp.expand_dims(w, range(1, x.ndim - axis)),
                normal(length),
            ),
            Step(
                f"dot({size})",
                lambda x, w: jnp.tensordot(x, w, (axis, 0)),
                normal(length, size),
                length,
            ),
            Step(f"linear({size})", lambda x, w: x @ w.T, normal(size, shape[-1]), shape[-1]),
            Step("gram", lambda x, _: x @ x.swapaxes(-1, -2), terms=shape[-1]),
            Step("softmax", lambda x, _: jax.nn.softmax(x, axis)),
            Step("max", lambda x, _: x.max(axis, keepdims=x.ndim == 2)),
            Step("cumsum", lambda x, _: jnp.cumsum(x, axis)),
            Step("sort", lambda x, _: jnp.sort(x, axis)),
            Step(
                f"pool{window}",
                lambda x, _: lax.reduce_window(x, -np.inf, lax.max, window, strides, "SAME"),
            ),
            Step(f"transpose{order}", lambda x, _: x.transpose(order)),
            Step("fold", lambda x, _: x.reshape(folded) if x.ndim > 2 else x),
            Step("roll", lambda x, _: jnp.roll(x, 1, axis) - x),
            Step("diff", lambda x, _: jnp.diff(x, axis=axis)),
            Step("stride", lambda x, _: x[*at, ::2]),
            Step("repeat", lambda x, _: jnp.repeat(x, 2, axis)),
            Step("concatenate", lambda x, _: jnp.concatenate([x, jnp.abs(x)], axis)),
            Step(f"pad({mode} {order[:2]})", lambda x, _: jnp.pad(x, borders, mode)),
            Step("set", lambda x, _: x.at[*at, 0].set(1.0)),
            Step(f"take({size})", lambda x, i: jnp.take(x, i, axis), indices(length, size)),
            Step("along", lambda x, i: jnp.take_along_axis(x, i, axis), indices(length, *shape)),
            Step("scatter", lambda x, i: x.at[*at, i].add(x), indices(length, length)),
        ]
    )
    step.text += f"@{axis}"
    return step


def random_program(seed: int) -> tuple[str, Program]:
    """What the program of `seed` does, in words, and the program."""
    draw = random.Random(seed)
    trips = draw.choice([0, 0, 0, 50])
    least, most = (16, 4000) if trips else (30_000, 400_000)
    first: Shape = ()
    while not least < math.prod(first) < most:
        first = tuple(draw.choices(SIZES, k=draw.choice([2, 3, 3, 4])))
    steps: list[Step] = []
    shape, count = first, draw.randint(1, 3)
    while len(steps) < count:
        step = choose_step(draw, shape)
        result = jax.eval_shape(step.apply, jax.ShapeDtypeStruct(shape, np.float32), step.operand)
        fits = 0 < result.size <= min(MOST_ELEMENTS, MOST_PRODUCTS // step.terms)
        if fits and (not trips or result.shape == shape):
            steps.append(step)
            shape = result.shape

    def once(x: jax.Array, operands: list[Any]) -> jax.Array:
        for step, operand in zip(steps, operands, strict=True):
            x = step.apply(x, operand)
        return x

    def forward(x: jax.Array, operands: list[Any]) -> Any:
        if not trips:
            return once(x, operands)
        # A small step keeps the values finite, and their rounding errors small.
        return lax.fori_loop(0, trips, lambda _, y: y + 1e-5 * once(y, operands), x)

    def backward(x: jax.Array, operands: list[Any], cotangent: jax.Array) -> Any:
        gradients = jax.vjp(forward, x, operands)[1](cotangent)
        return [leaf for leaf in jax.tree.leaves(gradients) if leaf.dtype == np.float32]

    text = " ".join([str(first), *["loop"] * bool(trips), *(step.text for step in steps)])
    arguments = (normal(*first), [step.operand for step in steps])
    if draw.random() < 0.4:
        return f"grad {text}", (backward, (*arguments, normal(*shape)))
    return text, (forward, arguments)
