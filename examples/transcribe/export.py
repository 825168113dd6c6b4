"""export.py MODEL OUT: exports Whisper's two entries."""

import sys
from pathlib import Path

import hub
import jax
import numpy as np
from model import SAMPLES, Model


def main(name: str, out: Path) -> None:
    folder = hub.fetch(name)
    config = hub.read_json(folder / "config.json")
    model = Model(config, hub.read_json(folder / "generation_config.json"))
    weights = hub.link_weights(folder, out)
    length = config["max_target_positions"]
    (filled,) = jax.export.symbolic_shape("filled", constraints=[f"filled <= {length}"])
    hub.export(
        out / "encode.jax", model.encode, weights, jax.ShapeDtypeStruct([SAMPLES], np.float32)
    )
    hub.export(
        out / "decode.jax",
        model.decode,
        weights,
        jax.ShapeDtypeStruct((), np.int32),
        jax.ShapeDtypeStruct((filled, 0), np.uint8),
        jax.ShapeDtypeStruct(model.memory_shape(config["max_source_positions"]), np.float32),
        jax.ShapeDtypeStruct(model.memory_shape(length), np.float32),
        donate=("cache",),
    )
    special = {"bos": "<|startoftranscript|>", "eos": "<|endoftext|>"}
    hub.write_vocabulary(folder, out / "vocabulary.gguf", "gpt-2", special)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
