"""perplexity.py XJITC MODEL OUT BITS TEXT: that of the chat example in OUT, as xjitc computes it.

Like llama-perplexity, it cuts the text into pieces of 512 tokens, and scores their second halves.
"""

import subprocess
import sys
from pathlib import Path

import hub
import jax
import jax.numpy as jnp
import numpy as np
from model import Model, Weights
from safetensors.numpy import load_file
from tokenizers import Tokenizer

PIECE = 512


def main(xjitc: str, folder: Path, out: Path, bits: int, text: Path) -> None:
    model = Model(hub.read_json(folder / "config.json"), PIECE)

    def loss(weights: Weights, tokens: jax.Array) -> jax.Array:
        x, _ = model.features(weights, tokens, PIECE, jnp.zeros(model.cache_shape), False)
        scores = jax.nn.log_softmax(model.logits(weights, x[PIECE // 2 : -1]))
        return -jnp.take_along_axis(scores, tokens[PIECE // 2 + 1 :, None], axis=1).mean()

    def losses(weights: Weights, pieces: jax.Array) -> jax.Array:
        return jax.lax.map(lambda tokens: loss(weights, tokens), pieces)

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokens = np.array(tokenizer.encode(text.read_text().removesuffix("\n")).ids, np.int32)
    pieces = tokens[: len(tokens) // PIECE * PIECE].reshape(-1, PIECE)
    np.save(out / "pieces.npy", pieces)
    file = out / "weights.safetensors"
    shapes = {
        name: jax.ShapeDtypeStruct(x.shape, f"int{bits}" if x.dtype == np.int8 else x.dtype)
        for name, x in load_file(file).items()
    }
    hub.export(out / "losses.jax", losses, shapes, pieces)
    arrays = [f"--inputs={out}/pieces.npy", f"--outputs={out}/losses.npy"]
    subprocess.run([xjitc, "run", out / "losses.jax", "--weights", file, *arrays], check=True)
    print(np.exp(np.load(out / "losses.npy").mean()))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), Path(sys.argv[5]))
