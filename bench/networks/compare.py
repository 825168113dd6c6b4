#!/usr/bin/env python3
"""Times pretrained networks in f32 beside ONNX Runtime, OpenVINO and IREE.

All get the same checkpoint, input and threads, and must agree with `transformers`. They take turns
for several rounds; a round's time is its median call, and each is given its best round. It needs
the packages of requirements.txt.
"""

import argparse
import math
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "bench"), str(ROOT / "examples/pretrained"), str(ROOT / "python")]

import engines  # noqa: E402
import hub  # noqa: E402
import numpy as np  # noqa: E402
from c_api import best_rounds, summary  # noqa: E402
from models import NETWORKS  # noqa: E402

# The most that the errors may be, as a share of the result, by their root mean squares.
TOLERANCE = 1e-4


def measure(name: str, batch: int, options: argparse.Namespace) -> dict[str, float]:
    network = NETWORKS[name]
    shape, rng = (batch, *network.input_shape), np.random.default_rng(0)
    x = (
        rng.integers(1000, 20000, shape, np.int32)
        if len(shape) == 2
        else rng.standard_normal(shape, np.float32)
    )
    work = options.work / f"{name}{batch}"
    work.mkdir(parents=True, exist_ok=True)
    case = engines.Case(name, network, hub.fetch(network.checkpoint), x, work, options.threads)
    runs = [("xjitc", engines.xjitc(case, [options.xjitc, "compile", f"--cpu={options.cpu}"]))]
    runs += [(rival, run) for rival in options.rivals for run in engines.RIVALS[rival](case)]
    want = case.reference()
    for engine, run in runs:
        if not (error := np.linalg.norm(run() - want) / np.linalg.norm(want)) < TOLERANCE:
            sys.exit(f"{engine} is off by {error:.2g} on {name}")
    seconds = dict.fromkeys((engine for engine, _ in runs), math.inf)
    times = best_rounds([run for _, run in runs], options.rounds, rest=0.1)
    for (engine, _), time in zip(runs, times, strict=True):
        seconds[engine] = min(seconds[engine], time)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--rivals", nargs="+", choices=engines.RIVALS, default=list(engines.RIVALS))
    parser.add_argument("--xjitc", default=str(ROOT / "build/bin/xjitc"))
    parser.add_argument("--cpu", default="native", help="the CPU that xjitc compiles for")
    parser.add_argument("--work", type=Path, default=ROOT / "build/networks")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ratios = []
    for name in options.networks:
        for batch in options.batches:
            seconds = measure(name, batch, options)
            ratios.append(min(seconds[rival] for rival in options.rivals) / seconds["xjitc"])
            times = "".join(f"  {engine} {time * 1e3:7.1f} ms" for engine, time in seconds.items())
            print(f"{name:8} batch {batch}{times}  {ratios[-1]:.2f}x the best", flush=True)
    print(summary(ratios))


if __name__ == "__main__":
    main()
