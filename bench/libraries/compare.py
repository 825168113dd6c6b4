#!/usr/bin/env python3
"""Times programs from public libraries beside XLA, on one core, and a humanoid beside MuJoCo's C.

What it costs to call XLA from Python is measured and subtracted. The results must agree. It needs
the packages of requirements.txt.

With --random it times random short programs instead, and names those on which xjitc is slower.
"""

import argparse
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "bench"), str(ROOT / "python")]
# XLA sizes its pool when it is imported.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import jax  # noqa: E402
import numpy as np  # noqa: E402
import xjitc_export  # noqa: E402
from c_api import best_rounds, build, summary  # noqa: E402
from programs import PROGRAMS, Program, standing_humanoid  # noqa: E402
from random_steps import random_program  # noqa: E402

# Of the largest result. Adaptive solvers and samplers magnify rounding.
TOLERANCE = 5e-3


class ResultsDifferError(Exception):
    pass


def measure(name: str, source: Program, options: argparse.Namespace) -> tuple[float, float]:
    """The seconds of xjitc and of XLA."""
    function, arguments = source
    leaves, tree = jax.tree.flatten(arguments)
    leaves = jax.device_put(leaves)
    lowered = xjitc_export.lower(
        lambda *xs: jax.tree.leaves(function(*tree.unflatten(xs))), *leaves
    )
    program = options.work / name / "work.mlir"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(lowered.as_text(debug_info=True))
    xla = lowered.compile()
    wanted = xla(*leaves)
    idle = jax.jit(lambda *_: [np.float32(i) for i in range(len(wanted))], keep_unused=True)
    empty = idle.lower(*leaves).compile()
    command = [options.xjitc, "compile", f"--cpu={options.cpu}", "--threads=1"]
    arrays = [np.asarray(leaf) for leaf in leaves]
    np.savez(program.with_name("arguments.npz"), *arrays)  # For `xjitc bench --inputs`.
    call, results = build(command, program, arrays, wanted, 1)
    call()
    for got, want in zip(results, wanted, strict=True):
        if not np.abs(got - want).max() <= TOLERANCE * np.abs(want).max() + 1e-6:
            raise ResultsDifferError(f"the results of {name} differ")
    ours, theirs, overhead = best_rounds(
        [
            call,
            lambda: xla(*leaves)[-1].block_until_ready(),
            lambda: empty(*leaves)[-1].block_until_ready(),
        ],
        options.rounds,
    )
    return ours, theirs - overhead


def mujoco_step_seconds(rounds: int) -> float:
    """In f64, from the same state each time. The cost of restoring that state is subtracted."""
    import mujoco

    model, data = standing_humanoid()
    kind = int(mujoco.mjtState.mjSTATE_INTEGRATION)
    state = np.empty(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, data, state, kind)

    def restore() -> None:
        mujoco.mj_setState(model, data, state, kind)

    def step() -> None:
        restore()
        mujoco.mj_step(model, data)

    both, overhead = best_rounds([step, restore], rounds)
    return both - overhead


def find_losses(options: argparse.Namespace) -> None:
    """Rounding may tip a maximum or a sort, so results that differ are named, and are no error."""
    first, count = options.random
    ratios = []
    for seed in range(first, first + count):
        text, source = random_program(seed)
        try:
            ours, theirs = measure(f"random_{seed}", source, options)
        except ResultsDifferError as error:
            print(f"{error}: {text}", flush=True)
            continue
        if theirs <= 0:  # It was lost in the cost of the call.
            continue
        ratios.append(theirs / ours)
        if ratios[-1] < 1:
            print(f"random_{seed} {ours * 1e3:9.4f} ms {ratios[-1]:5.2f}x  {text}", flush=True)
    print(summary(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--xjitc", default=str(ROOT / "build/bin/xjitc"))
    parser.add_argument("--cpu", default="native", help="the CPU that xjitc compiles for")
    parser.add_argument("--work", type=Path, default=ROOT / "build/libraries")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--random", type=int, nargs=2, metavar=("FIRST_SEED", "COUNT"))
    options = parser.parse_args()
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if options.random:
        find_losses(options)
        return
    ratios = []
    for name in options.programs:
        try:
            ours, theirs = measure(name, PROGRAMS[name](), options)
        except ResultsDifferError as error:
            sys.exit(str(error))
        except ImportError as error:  # A library may lag behind the newest JAX.
            print(f"{name:24} left out: {error}", flush=True)
            continue
        ratios.append(theirs / ours)
        times = f"xjitc {ours * 1e3:9.4f} ms  XLA {theirs * 1e3:9.4f} ms"
        print(f"{name:24} {times} {ratios[-1]:6.2f}x", flush=True)
        if name == "mjx_humanoid":
            print(f"{'':24} MuJoCo {mujoco_step_seconds(options.rounds) * 1e3:8.4f} ms")
    print(summary(ratios))


if __name__ == "__main__":
    main()
