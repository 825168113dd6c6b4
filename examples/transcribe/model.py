"""Whisper, from samples of sound to one token after another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

Weights = Mapping[str, jax.Array]

SAMPLE_RATE = 16_000
SAMPLES = 30 * SAMPLE_RATE
FRAME = 400
HOP = 160


def mel_filters(count: int) -> NDArray[np.float32]:
    """Triangles of equal area on Slaney's scale, which is logarithmic above 1 kHz."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2 / 1000) / step, count + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(step * (mels - 15)))
    low, middle, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)[:, None]
    triangles = np.minimum((hertz - low) / (middle - low), (high - hertz) / (high - middle))
    return np.asarray(triangles.clip(0) * 2 / (high - low), np.float32)


def spectrogram(samples: jax.Array, bands: int) -> jax.Array:
    padded = jnp.pad(samples, FRAME // 2, mode="reflect")
    frames = padded[HOP * jnp.arange(SAMPLES // HOP)[:, None] + jnp.arange(FRAME)]
    spectrum = jnp.fft.rfft(frames * np.hanning(FRAME + 1)[:-1].astype(np.float32))
    levels = jnp.log10(
        jnp.maximum((spectrum.real**2 + spectrum.imag**2) @ mel_filters(bands), 1e-10)
    )
    return (jnp.maximum(levels, levels.max() - 8) + 4) / 4


def gelu(x: jax.Array) -> jax.Array:
    return jax.nn.gelu(x, approximate=False)


def linear(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)


def normalize(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    x -= x.mean(axis=-1, keepdims=True)
    x *= jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-5)
    return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def feed_forward(weights: Weights, layer: str, x: jax.Array) -> jax.Array:
    hidden = linear(weights, f"{layer}.fc1", normalize(weights, f"{layer}.final_layer_norm", x))
    return x + linear(weights, f"{layer}.fc2", gelu(hidden))


@dataclass(frozen=True)
class Model:
    config: Mapping[str, Any]
    generation: Mapping[str, Any]

    def memory_shape(self, length: int) -> tuple[int, ...]:
        """That of the keys and the values of all the decoder's layers."""
        heads = self.config["decoder_attention_heads"]
        return (self.config["decoder_layers"], 2, heads, length, self.config["d_model"] // heads)

    def heads(self, weights: Weights, name: str, x: jax.Array) -> jax.Array:
        count = self.config["decoder_attention_heads"]
        return linear(weights, name, x).reshape(x.shape[0], count, -1).transpose(1, 0, 2)

    def remember(self, weights: Weights, name: str, x: jax.Array) -> list[jax.Array]:
        return [self.heads(weights, f"{name}.{part}_proj", x) for part in "kv"]

    def attend(
        self, weights: Weights, name: str, x: jax.Array, keys: jax.Array, values: jax.Array
    ) -> jax.Array:
        q = self.heads(weights, f"{name}.q_proj", x) * keys.shape[-1] ** -0.5
        shares = jax.nn.softmax(jnp.einsum("htd,hsd->hts", q, keys))
        mixed = jnp.einsum("hts,hsd->thd", shares, values).reshape(x.shape)
        return linear(weights, f"{name}.out_proj", mixed)

    def encode(self, weights: Weights, samples: jax.Array) -> jax.Array:
        """The keys and values by which each layer of the decoder hears 30 seconds of sound."""
        x = spectrogram(samples, self.config["num_mel_bins"])[None]
        for name, stride in ("model.encoder.conv1", 1), ("model.encoder.conv2", 2):
            x = jax.lax.conv_general_dilated(
                x, weights[f"{name}.weight"], [stride], [(1, 1)], None, None, ("NHC", "OIH", "NHC")
            )
            x = gelu(x + weights[f"{name}.bias"])
        x = x[0] + weights["model.encoder.embed_positions.weight"]
        for i in range(self.config["encoder_layers"]):
            layer = f"model.encoder.layers.{i}"
            y = normalize(weights, f"{layer}.self_attn_layer_norm", x)
            keys, values = self.remember(weights, f"{layer}.self_attn", y)
            x = feed_forward(
                weights, layer, x + self.attend(weights, f"{layer}.self_attn", y, keys, values)
            )
        x = normalize(weights, "model.encoder.layer_norm", x)
        names = [
            f"model.decoder.layers.{i}.encoder_attn" for i in range(self.config["decoder_layers"])
        ]
        return jnp.array([self.remember(weights, name, x) for name in names])

    def allowed_tokens(self) -> NDArray[np.bool_]:
        """By place: the language, the task, no timestamps, a first word, and then any word."""
        rules = self.generation
        allowed = np.zeros((5, self.config["vocab_size"]), bool)
        allowed[0, list(rules["lang_to_id"].values())] = True
        allowed[1, rules["task_to_id"]["transcribe"]] = True
        allowed[2, rules["no_timestamps_token_id"]] = True
        allowed[3:] = True
        allowed[3:, rules["suppress_tokens"]] = False
        allowed[3, rules["begin_suppress_tokens"]] = False
        return allowed

    def decode(
        self,
        weights: Weights,
        token: jax.Array,
        window: jax.Array,
        heard: jax.Array,
        cache: jax.Array,
    ) -> dict[str, jax.Array]:
        """Appends `token`, and gives the next.

        `window` has no elements. Its first size says how much of the cache is filled afterwards.
        """
        filled = window.shape[0]
        position = jnp.asarray(filled - 1)
        words = weights["model.decoder.embed_tokens.weight"]
        x = (words[token] + weights["model.decoder.embed_positions.weight"][position])[None]
        for i in range(self.config["decoder_layers"]):
            layer = f"model.decoder.layers.{i}"
            y = normalize(weights, f"{layer}.self_attn_layer_norm", x)
            for kind, new in enumerate(self.remember(weights, f"{layer}.self_attn", y)):
                cache = jax.lax.dynamic_update_slice(
                    cache, new[None, None], (i, kind, 0, position, 0)
                )
            keys, values = cache[i, 0, :, :filled], cache[i, 1, :, :filled]
            x += self.attend(weights, f"{layer}.self_attn", y, keys, values)
            y = normalize(weights, f"{layer}.encoder_attn_layer_norm", x)
            x += self.attend(weights, f"{layer}.encoder_attn", y, heard[i, 0], heard[i, 1])
            x = feed_forward(weights, layer, x)
        logits = words @ normalize(weights, "model.decoder.layer_norm", x)[0]
        allowed = jnp.asarray(self.allowed_tokens())[jnp.minimum(position, 4)]
        return {"cache": cache, "token": jnp.where(allowed, logits, -jnp.inf).argmax()}
