"""What the examples on pretrained models share: fetching one, and writing its vocabulary."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import jax.export
from safetensors import safe_open

FILES = {
    "generation_config.json",
    "model.safetensors",
    "preprocessor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
}


def fetch(model: str) -> Path:
    """`model` is a folder, or the name of a model on the Hugging Face hub."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import hf_hub_download, model_info

    # File by file, since a mirror of the hub may not list a commit's tree.
    listed = {file.rfilename for file in model_info(model).siblings}
    for name in sorted(listed & FILES | {"config.json"}):
        path = hf_hub_download(model, name)
    return Path(path).parent


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8-sig"))


def weight_shapes(path: Path) -> dict[str, jax.ShapeDtypeStruct]:
    """Those of a safetensors file, whose values an export does not need."""
    types = {"F32": "float32", "F16": "float16", "BF16": "bfloat16"}
    with safe_open(path, "numpy") as file:
        names = file.keys()
        slices = {name: file.get_slice(name) for name in names}
    return {
        name: jax.ShapeDtypeStruct(array.get_shape(), types[array.get_dtype()])
        for name, array in slices.items()
        if array.get_dtype() in types
    }


def link_weights(folder: Path, out: Path) -> dict[str, jax.ShapeDtypeStruct]:
    """Has the build take the model's own file as it is, and gives its shapes."""
    link = out / "weights.safetensors"
    link.unlink(missing_ok=True)
    link.symlink_to((folder / "model.safetensors").resolve(strict=True))
    return weight_shapes(link)


def export(
    path: Path, function: Callable[..., Any], *arguments: Any, donate: tuple[str, ...] = ()
) -> None:
    print(f"Exporting {path.name}", flush=True)
    jitted = jax.jit(function, donate_argnames=donate, keep_unused=True)
    path.write_bytes(jax.export.export(jitted)(*arguments).serialize())


def write_vocabulary(folder: Path, path: Path, splitter: str, special: Mapping[str, str]) -> None:
    """Writes the model's tokenizer as llama.cpp's library reads it.

    `splitter` is that library's name for the way that text is cut into words, and `special` has the
    token for each of its roles, such as "eos".
    """
    import gguf

    tokenizer = read_json(folder / "tokenizer.json")
    model = tokenizer["model"]
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    numbers = {**model["vocab"], **added}
    tokens = sorted(numbers, key=numbers.__getitem__)
    kinds = [
        gguf.TokenType.CONTROL if token in added else gguf.TokenType.NORMAL for token in tokens
    ]
    writer = gguf.GGUFWriter(path, "llama")
    if model["type"] == "WordPiece":
        # The library marks the first piece of a word, where the model marks the others.
        tokens = [
            t if t in added else t[2:] if t.startswith("##") else "\u2581" + t for t in tokens
        ]
        writer.add_tokenizer_model("bert")
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in model["merges"]])
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    for role, token in special.items():
        getattr(writer, f"add_{role}_token_id")(numbers[token])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
