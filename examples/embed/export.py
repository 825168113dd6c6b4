"""export.py MODEL OUT: exports a sentence encoder of BERT's kind, for any batch and length."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import hub
import jax
import jax.numpy as jnp

Weights = Mapping[str, jax.Array]


def encode(config: Any, weights: Weights, tokens: jax.Array, lengths: jax.Array) -> jax.Array:
    """The mean of each sentence's features, scaled to length 1."""

    def linear(name: str, x: jax.Array) -> jax.Array:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(name: str, x: jax.Array) -> jax.Array:
        x -= x.mean(axis=-1, keepdims=True)
        x *= jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + config["layer_norm_eps"])
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    batch, length = tokens.shape
    is_word = jnp.arange(length) < lengths[:, None]
    x = (
        weights["embeddings.word_embeddings.weight"][tokens]
        + weights["embeddings.token_type_embeddings.weight"][0]
        + weights["embeddings.position_embeddings.weight"][:length]
    )
    x = normalize("embeddings", x)
    for layer in range(config["num_hidden_layers"]):
        name = f"encoder.layer.{layer}"
        q, k, v = (
            linear(f"{name}.attention.self.{part}", x).reshape(
                batch, length, config["num_attention_heads"], -1
            )
            for part in ("query", "key", "value")
        )
        scores = jnp.einsum("bthd,bshd->bhts", q, k) * q.shape[-1] ** -0.5
        shares = jax.nn.softmax(jnp.where(is_word[:, None, None], scores, -jnp.inf))
        mixed = jnp.einsum("bhts,bshd->bthd", shares, v).reshape(x.shape)
        x = normalize(
            f"{name}.attention.output", x + linear(f"{name}.attention.output.dense", mixed)
        )
        hidden = jax.nn.gelu(linear(f"{name}.intermediate.dense", x), approximate=False)
        x = normalize(f"{name}.output", x + linear(f"{name}.output.dense", hidden))
    total = jnp.where(is_word[..., None], x, 0).sum(axis=1)
    return total / jnp.linalg.norm(total, axis=-1, keepdims=True)


def main(model: str, out: Path) -> None:
    folder = hub.fetch(model)
    config = hub.read_json(folder / "config.json")
    rule = f"length <= {config['max_position_embeddings']}"
    batch, length = jax.export.symbolic_shape("batch, length", constraints=[rule])
    hub.export(
        out / "embed.jax",
        lambda weights, tokens, lengths: encode(config, weights, tokens, lengths),
        hub.link_weights(folder, out),
        jax.ShapeDtypeStruct((batch, length), jnp.int32),
        jax.ShapeDtypeStruct((batch,), jnp.int32),
    )
    special = {"bos": "[CLS]", "sep": "[SEP]", "unk": "[UNK]"}
    hub.write_vocabulary(folder, out / "vocabulary.gguf", "default", special)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
