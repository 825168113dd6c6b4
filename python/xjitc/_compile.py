"""From a JAX function to the files that a C++ build needs."""

import os
import re
import tempfile
from collections.abc import Callable, Iterable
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
    flags = tuple(flags)
    # A build removes what the last one of that name wrote, so the library is made aside.
    with tempfile.TemporaryDirectory(dir=out) as aside:
        library = build_library(source, name, Path(aside), flags)
        build(source, name, "objects", Path(out), flags)
        return library.replace(Path(out, library.name))
