"""A decoder of Llama's kind, as two functions over one cache of keys and values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Weights = Mapping[str, jax.Array]

# So many neighbouring weights share a scale, and so do the activations that they meet.
GROUP = 32


def dequantize(values: jax.Array, scales: jax.Array) -> jax.Array:
    groups = values.astype(jnp.float32).reshape(*scales.shape, GROUP)
    return (groups * scales.astype(jnp.float32)[..., None]).reshape(values.shape)


def round_to_bytes(x: jax.Array) -> jax.Array:
    """xjitc sums integers where both sides of a product are dequantized."""
    groups = x.reshape(x.shape[0], -1, GROUP)
    scales = jnp.abs(groups).max(axis=-1) / 127
    steps = jnp.where(scales > 0, 1 / scales, 0)
    return dequantize(
        jnp.round(groups * steps[..., None]).astype(jnp.int8).reshape(x.shape), scales
    )


def matrix(weights: Weights, name: str, rows: Any = ...) -> jax.Array:
    values = weights[f"{name}.weight"][rows]
    if f"{name}.scales" in weights:
        return dequantize(values, weights[f"{name}.scales"][rows])
    return values.astype(jnp.float32)


def project(weights: Weights, x: jax.Array, *names: str) -> list[jax.Array]:
    if f"{names[0]}.scales" in weights:
        x = round_to_bytes(x)
    return [x @ matrix(weights, name).T for name in names]


@dataclass(frozen=True)
class Model:
    config: Mapping[str, Any]
    context: int

    @property
    def head_size(self) -> int:
        return int(self.config["hidden_size"] // self.config["num_attention_heads"])

    @property
    def cache_shape(self) -> tuple[int, ...]:
        layers, heads = self.config["num_hidden_layers"], self.config["num_key_value_heads"]
        return (layers, 2, heads, self.context, self.head_size)

    def normalize(self, weights: Weights, name: str, x: jax.Array) -> jax.Array:
        mean_square = jnp.mean(x * x, axis=-1, keepdims=True)
        return x * jax.lax.rsqrt(mean_square + self.config["rms_norm_eps"]) * matrix(weights, name)

    def rotate(self, x: jax.Array, positions: jax.Array) -> jax.Array:
        """From [tokens, features] to [heads, tokens, head size]."""
        half = self.head_size // 2
        rates = np.float32(self.config["rope_theta"] ** (-np.arange(half) / half))
        angles = positions[:, None] * rates
        x = x.reshape(x.shape[0], -1, 2, half).transpose(1, 0, 2, 3)
        a, b = x[:, :, 0], x[:, :, 1]
        cos, sin = jnp.cos(angles), jnp.sin(angles)
        return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)

    def remember(
        self, weights: Weights, layer: int, x: jax.Array, cache: jax.Array, filled: Any
    ) -> jax.Array:
        name = f"model.layers.{layer}.self_attn"
        count = x.shape[0]
        k, v = project(weights, x, f"{name}.k_proj", f"{name}.v_proj")
        k = self.rotate(k, jnp.arange(count) + (filled - count))
        v = v.reshape(count, -1, self.head_size).transpose(1, 0, 2)
        for kind, new in enumerate([k, v]):
            start = (layer, kind, 0, filled - count, 0)
            cache = jax.lax.dynamic_update_slice(cache, new[None, None], start)
        return cache

    def attend(
        self, weights: Weights, layer: int, x: jax.Array, cache: jax.Array, filled: Any
    ) -> jax.Array:
        """`x` holds the last of the `filled` tokens."""
        name = f"model.layers.{layer}.self_attn"
        count = x.shape[0]
        positions = jnp.arange(count) + (filled - count)
        [q] = project(weights, x, f"{name}.q_proj")
        # Slicing by a symbolic size makes attention cost what is filled, and not the whole cache.
        keys, values = cache[layer, 0, :, :filled], cache[layer, 1, :, :filled]
        q = self.rotate(q, positions).reshape(keys.shape[0], -1, count, self.head_size)
        scores = jnp.einsum("hgtd,hsd->hgts", q, keys) * self.head_size**-0.5
        shares = jax.nn.softmax(
            jnp.where(jnp.arange(filled) <= positions[:, None], scores, -jnp.inf)
        )
        mixed = jnp.einsum("hgts,hsd->thgd", shares, values).reshape(count, -1)
        return project(weights, mixed, f"{name}.o_proj")[0]

    def features(
        self, weights: Weights, tokens: jax.Array, filled: Any, cache: jax.Array, last_only: bool
    ) -> tuple[jax.Array, jax.Array]:
        x = matrix(weights, "model.embed_tokens", tokens)
        layers = range(self.config["num_hidden_layers"])
        for layer in layers:
            name = f"model.layers.{layer}"
            y = self.normalize(weights, f"{name}.input_layernorm", x)
            cache = self.remember(weights, layer, y, cache, filled)
            if last_only and layer == layers[-1]:
                x, y = x[-1][None], y[-1][None]
            x += self.attend(weights, layer, y, cache, filled)
            y = self.normalize(weights, f"{name}.post_attention_layernorm", x)
            gate, up = project(weights, y, f"{name}.mlp.gate_proj", f"{name}.mlp.up_proj")
            x += project(weights, jax.nn.silu(gate) * up, f"{name}.mlp.down_proj")[0]
        return x, cache

    def logits(self, weights: Weights, x: jax.Array) -> jax.Array:
        head = "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
        return project(weights, self.normalize(weights, "model.norm", x), head)[0]

    def step(
        self, weights: Weights, tokens: jax.Array, window: jax.Array, cache: jax.Array
    ) -> dict[str, jax.Array]:
        """Appends `tokens`, and scores the next one.

        `window` has no elements. Its first size says how much of the cache is filled afterwards.
        """
        x, cache = self.features(weights, tokens, window.shape[0], cache, last_only=True)
        return {"cache": cache, "logits": self.logits(weights, x)[0]}
