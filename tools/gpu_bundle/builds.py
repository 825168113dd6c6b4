"""Compiles one program of the bundle: for the GPU, and for a CPU to give the answers."""

import filecmp
import json
import shutil
import subprocess
from pathlib import Path


def build(xjitc: Path, folder: Path, environment: dict[str, str] | None = None) -> None:
    """A workload that `--tf32` changes is also built so, since that is what XLA does."""
    flags = json.loads((folder.parents[1] / "flags.json").read_text())
    kinds = {"cpu": [], "gpu": ["--device", "gpu"]}
    if folder.parent.name == "workloads":
        kinds["tf32"] = ["--device", "gpu", "--tf32"]
    for kind, own in kinds.items():
        output = ["--name", "model", "--emit", "shared", "-o", str(folder / kind)]
        command = [str(xjitc), "compile", str(folder / "model.hlo"), *flags, *own, *output]
        subprocess.run(command, check=True, env=environment)
    libraries = [folder / kind / "libmodel.so" for kind in ("gpu", "tf32")]
    if "tf32" in kinds and filecmp.cmp(libraries[0], libraries[1], shallow=False):
        shutil.rmtree(folder / "tf32")
