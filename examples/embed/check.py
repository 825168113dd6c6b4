"""check.py MODEL OUT TEXT: the embeddings must be within 1e-4 of those of `transformers` in f32."""

import subprocess
import sys
from pathlib import Path

import hub
import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer


def main(model_name: str, out: str, text: str) -> None:
    folder = hub.fetch(model_name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModel.from_pretrained(folder, dtype=torch.float32)
    given = [line for line in Path(text).read_text(encoding="utf-8-sig").splitlines() if line]
    # One short line, the file, and more lines than a batch with one that is too long.
    for lines in given[-1:], given, [*given * 6, " ".join(given * 8)]:
        inputs = tokenizer(
            lines, padding=True, truncation=True, max_length=256, return_tensors="pt"
        )
        with torch.no_grad():
            features = model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        wanted = torch.nn.functional.normalize(features.sum(dim=1)).numpy()
        command = [f"{out}/embed", out, "--vectors"]
        printed = subprocess.check_output(command, input="\n".join(lines), text=True)
        error = np.abs(np.loadtxt(printed.splitlines(), ndmin=2) - wanted).max()
        print(f"{len(lines)} lines differ by at most {error:.1e}")
        if not error <= 1e-4:
            sys.exit("That is too much.")


if __name__ == "__main__":
    main(*sys.argv[1:])
