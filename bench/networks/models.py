"""Pretrained networks in JAX, on the arrays of their checkpoints as those name them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp


@dataclass(frozen=True)
class Layer:
    """The weights whose names start with `prefix`."""

    weights: Mapping[str, jax.Array]
    prefix: str = ""

    def __getitem__(self, name: str) -> jax.Array:
        return self.weights[self.prefix + name]

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.weights

    def __truediv__(self, name: str) -> "Layer":
        return Layer(self.weights, f"{self.prefix}{name}.")

    def add_bias(self, x: jax.Array) -> jax.Array:
        return x + self["bias"] if "bias" in self else x

    def linear(self, x: jax.Array) -> jax.Array:
        return self.add_bias(x @ self["weight"].T)

    def convolve(self, x: jax.Array, stride: int, padding: int) -> jax.Array:
        image = "HW"[: x.ndim - 2]
        labels = (f"N{image}C", f"OI{image}", f"N{image}C")
        window = [stride] * len(image), [(padding, padding)] * len(image)
        return self.add_bias(
            jax.lax.conv_general_dilated(x, self["weight"], *window, dimension_numbers=labels)
        )

    def normalize(self, x: jax.Array, epsilon: float) -> jax.Array:
        scale, shift = ("gamma", "beta") if "gamma" in self else ("weight", "bias")
        x -= x.mean(axis=-1, keepdims=True)
        x *= jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + epsilon)
        return x * self[scale] + self[shift]


def gelu(x: jax.Array) -> jax.Array:
    return jax.nn.gelu(x, approximate=False)


def attend(projections: list[Layer], heads: int, x: jax.Array) -> jax.Array:
    q, k, v = (layer.linear(x).reshape(*x.shape[:2], heads, -1) for layer in projections)
    shares = jax.nn.softmax(jnp.einsum("bthd,bshd->bhts", q, k) * q.shape[-1] ** -0.5)
    return jnp.einsum("bhts,bshd->bthd", shares, v).reshape(x.shape)


def bert(config: Any, model: Layer, tokens: jax.Array) -> jax.Array:
    if "bert.pooler.dense.bias" in model:
        model /= "bert"
    epsilon = config["layer_norm_eps"]
    tables = model / "embeddings"
    x = tables["word_embeddings.weight"][tokens] + tables["token_type_embeddings.weight"][0]
    x += tables["position_embeddings.weight"][: tokens.shape[1]]
    x = (tables / "LayerNorm").normalize(x, epsilon)
    for i in range(config["num_hidden_layers"]):
        layer = model / f"encoder.layer.{i}"
        projections = [layer / f"attention.self.{part}" for part in ("query", "key", "value")]
        x += (layer / "attention.output.dense").linear(
            attend(projections, config["num_attention_heads"], x)
        )
        x = (layer / "attention.output.LayerNorm").normalize(x, epsilon)
        x += (layer / "output.dense").linear(gelu((layer / "intermediate.dense").linear(x)))
        x = (layer / "output.LayerNorm").normalize(x, epsilon)
    return x


def vit(config: Any, model: Layer, images: jax.Array) -> jax.Array:
    model /= "vit"
    epsilon = config["layer_norm_eps"]
    patches = model / "embeddings.patch_embeddings.projection"
    x = patches.convolve(images.transpose(0, 2, 3, 1), config["patch_size"], 0)
    x = x.reshape(len(x), -1, x.shape[-1])
    x = jnp.concatenate([model["embeddings.cls_token"].repeat(len(x), axis=0), x], axis=1)
    x += model["embeddings.position_embeddings"]
    for i in range(config["num_hidden_layers"]):
        layer = model / f"encoder.layer.{i}"
        projections = [layer / f"attention.attention.{part}" for part in ("query", "key", "value")]
        y = (layer / "layernorm_before").normalize(x, epsilon)
        x += (layer / "attention.output.dense").linear(
            attend(projections, config["num_attention_heads"], y)
        )
        y = (layer / "layernorm_after").normalize(x, epsilon)
        x += (layer / "output.dense").linear(gelu((layer / "intermediate.dense").linear(y)))
    return (model / "layernorm").normalize(x, epsilon)


def whisper(config: Any, model: Layer, spectrograms: jax.Array) -> jax.Array:
    model /= "model.encoder"
    x = gelu((model / "conv1").convolve(spectrograms.transpose(0, 2, 1), 1, 1))
    x = gelu((model / "conv2").convolve(x, 2, 1)) + model["embed_positions.weight"]
    for i in range(config["encoder_layers"]):
        layer = model / f"layers.{i}"
        projections = [layer / f"self_attn.{part}_proj" for part in "qkv"]
        y = (layer / "self_attn_layer_norm").normalize(x, 1e-5)
        x += (layer / "self_attn.out_proj").linear(
            attend(projections, config["encoder_attention_heads"], y)
        )
        y = (layer / "final_layer_norm").normalize(x, 1e-5)
        x += (layer / "fc2").linear(gelu((layer / "fc1").linear(y)))
    return (model / "layer_norm").normalize(x, 1e-5)


def resnet(config: Any, model: Layer, images: jax.Array) -> jax.Array:
    def unit(layer: Layer, x: jax.Array, stride: int = 1) -> jax.Array:
        x = (layer / "convolution").convolve(x, stride, layer["convolution.weight"].shape[-1] // 2)
        norm = layer / "normalization"
        scale = norm["weight"] * jax.lax.rsqrt(norm["running_var"] + 1e-5)
        return (x - norm["running_mean"]) * scale + norm["bias"]

    model /= "resnet"
    x = jax.nn.relu(unit(model / "embedder.embedder", images.transpose(0, 2, 3, 1), 2))
    padding = [(0, 0), (1, 1), (1, 1), (0, 0)]
    x = jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
    for stage, depth in enumerate(config["depths"]):
        for i in range(depth):
            block = model / f"encoder.stages.{stage}.layers.{i}"
            stride = 2 if stage > 0 and i == 0 else 1
            y = jax.nn.relu(unit(block / "layer.0", x))
            y = unit(block / "layer.2", jax.nn.relu(unit(block / "layer.1", y, stride)))
            x = jax.nn.relu(y + (unit(block / "shortcut", x, stride) if i == 0 else x))
    return x.mean(axis=(1, 2))


@dataclass(frozen=True)
class Network:
    checkpoint: str
    function: Callable[[Any, Layer, jax.Array], jax.Array]
    input_shape: tuple[int, ...]  # Of one sample. Tokens have one dimension.


NETWORKS = {
    "minilm": Network("sentence-transformers/all-MiniLM-L6-v2", bert, (128,)),
    "bert": Network("google-bert/bert-base-uncased", bert, (128,)),
    "resnet": Network("microsoft/resnet-50", resnet, (3, 224, 224)),
    "vit": Network("google/vit-base-patch16-224", vit, (3, 224, 224)),
    "whisper": Network("openai/whisper-tiny", whisper, (80, 3000)),
}
