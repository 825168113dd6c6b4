"""From a JAX function to the files that a C++ build needs."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from xjitc._compiler import build, build_library


def compile(
    function: Callable[..., Any],
    *arguments: Any,
    out: str | os.PathLike[str],
    name: str | None = None,
    donate_argnums: int | Iterable[int] | None = None,
    flags: Iterable[str] = (),
) -> Path:
    """Compiles `function` for arguments like these, and gives the path of its shared library.

    The folder `out` gets what `xjitc compile` writes, libNAME.so, the program as NAME.mlir,
    and the golden files NAME.in.npz and NAME.want.npz. `name` defaults to the function's, and
    `flags` are further flags of that command.
    """
    import xjitc_export

    if name is None:
        name = re.sub(r"\W", "", getattr(function, "__name__", "model"), flags=re.ASCII).strip("_")
    source = Path(out, f"{name}.mlir")
    xjitc_export.export(source, function, *arguments, donate_argnums=donate_argnums)
    return _build_both(source, name, Path(out), tuple(flags))


def compile_entries(
    entries: Mapping[str, Any],
    *,
    out: str | os.PathLike[str],
    name: str,
    weights: str | os.PathLike[str] | None = None,
    sizes: Mapping[str, int | range] | None = None,
    flags: Iterable[str] = (),
) -> Path:
    """Compiles one library of several `jax.export.Exported`, and gives the path of the shared one.

    `weights` is a file of arrays, as `--weights` takes. `sizes` has a value or a range for each
    symbolic size. The folder `out` also gets each entry as NAME.ENTRY.jax.
    """
    words = [*flags, *([f"--weights={os.fspath(weights)}"] if weights else [])]
    for symbol, size in (sizes or {}).items():
        value = f"{min(size)}..{max(size)}" if isinstance(size, range) else size
        words.append(f"--dim={symbol}={value}")
    Path(out).mkdir(parents=True, exist_ok=True)
    for entry, exported in entries.items():
        source = Path(out, f"{name}.{entry}.jax")
        source.write_bytes(exported.serialize())
        words.append(f"--entry={entry}={source}")
    return _build_both(None, name, Path(out), tuple(words))


def _build_both(source: Path | None, name: str, out: Path, flags: tuple[str, ...]) -> Path:
    # A build removes what the last one of that name wrote, so the library is made aside.
    with tempfile.TemporaryDirectory(dir=out) as aside:
        library = build_library(source, name, Path(aside), flags)
        build(source, name, "objects", out, flags)
        return library.replace(out / library.name)
