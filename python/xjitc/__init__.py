"""Compiles JAX functions ahead of time, and calls what xjitc has compiled.

    f = xjitc.jit(predict)
    xjitc.compile(predict, params, x, out="out")
    model = xjitc.load("out/libpredict.so")

Only the first two need JAX.
"""

from xjitc._compile import compile, compile_entries
from xjitc._compiler import CompileError, compiler_path
from xjitc._jit import Jitted, jit
from xjitc._model import Array, Model, load
from xjitc._native import Error

__all__ = [
    "Array",
    "CompileError",
    "Error",
    "Jitted",
    "Model",
    "compile",
    "compile_entries",
    "compiler_path",
    "jit",
    "load",
]
