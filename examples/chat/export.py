"""Exports a chat model's two entries, and quantizes its weights if asked."""

import argparse
from pathlib import Path
from typing import Any

import hub
import jax
import numpy as np
from model import GROUP, Model
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file


def quantize(matrix: NDArray[Any], bits: int) -> tuple[NDArray[np.int8], NDArray[np.float16]]:
    """The weight of a group that is furthest from zero gets the lowest integer."""
    groups = matrix.astype(np.float32).reshape(len(matrix), -1, GROUP)
    peaks = np.take_along_axis(groups, np.abs(groups).argmax(axis=-1, keepdims=True), axis=-1)
    half = 2 ** (bits - 1)
    scales = (peaks / -half).astype(np.float16)
    values = np.round(groups / np.where(scales == 0, 1, scales)).clip(-half, half - 1)
    return values.astype(np.int8).reshape(matrix.shape), scales[..., 0]


def write_weights(folder: Path, out: Path, bits: int) -> dict[str, jax.ShapeDtypeStruct]:
    if bits == 16:
        return hub.link_weights(folder, out)
    print(f"Quantizing to {bits} bits", flush=True)
    arrays = load_file(folder / "model.safetensors")
    for name in [name for name, array in arrays.items() if array.ndim == 2]:
        arrays[name], arrays[name.removesuffix("weight") + "scales"] = quantize(arrays[name], bits)
    save_file(arrays, out / "weights.safetensors")
    # safetensors has no int4, so xjitc takes bytes for it.
    return {
        name: jax.ShapeDtypeStruct(x.shape, f"int{bits}" if x.dtype == np.int8 else x.dtype)
        for name, x in arrays.items()
    }


def export_entries(model: Model, weights: dict[str, jax.ShapeDtypeStruct], out: Path) -> None:
    rules = ["filled >= tokens", f"filled <= {model.context}"]
    tokens, filled = jax.export.symbolic_shape("tokens, filled", constraints=rules)
    (alone,) = jax.export.symbolic_shape("filled", constraints=rules[1:])
    for entry, count, length in ("prefill", tokens, filled), ("decode", 1, alone):
        hub.export(
            out / f"{entry}.jax",
            model.step,
            weights,
            jax.ShapeDtypeStruct((count,), np.int32),
            jax.ShapeDtypeStruct((length, 0), np.uint8),
            jax.ShapeDtypeStruct(model.cache_shape, np.float32),
            donate=("cache",),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("out", type=Path)
    parser.add_argument("--bits", type=int, choices=[16, 8, 4], default=16)
    parser.add_argument("--context", type=int, default=2048)
    options = parser.parse_args()
    folder = hub.fetch(options.model)
    model = Model(hub.read_json(folder / "config.json"), options.context)
    export_entries(model, write_weights(folder, options.out, options.bits), options.out)
    hub.write_vocabulary(folder, options.out / "vocabulary.gguf", "smollm", {"eos": "<|im_end|>"})


if __name__ == "__main__":
    main()
