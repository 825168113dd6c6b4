"""Runs the compiler that the package holds."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from xjitc._native import Error


class CompileError(Error):
    """The compiler's message. `filename` and `lineno` are the Python line at fault, if known."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        made = re.search(r"^(.+):(\d+): note: this line made", message, re.MULTILINE)
        self.filename = made[1] if made else None
        self.lineno = int(made[2]) if made else None


def compiler_path() -> Path:
    """The `xjitc` program, for a build system to call."""
    return Path(__file__).with_name("bin") / "xjitc"


def build(source: Path | None, name: str, kind: str, out: Path, flags: Iterable[str]) -> None:
    """Compiles `source`, or the entries in `flags`, into `out`. `kind` is what `--emit` takes."""
    inputs = [str(source.absolute())] if source else []
    command = ["compile", *inputs, f"--name={name}", f"--emit={kind}", *flags]
    done = subprocess.run(
        [compiler_path(), *command, "-o", out], capture_output=True, text=True, errors="replace"
    )
    if done.returncode != 0:
        raise CompileError(done.stderr.strip() or f"xjitc ended with status {done.returncode}")
    sys.stderr.write(done.stderr)


def build_library(source: Path | None, name: str, out: Path, flags: Iterable[str]) -> Path:
    """The same for a shared library, whose path it gives."""
    build(source, name, "shared", out, flags)
    return out / f"lib{name}.so"


def main() -> None:
    """The command `xjitc`."""
    os.execv(compiler_path(), ["xjitc", *sys.argv[1:]])
