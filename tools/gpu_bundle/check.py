"""Prints how far one program of the bundle is from its answers on a CPU, in tolerances."""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np
from programs import Program, gpu_builds, make_arguments, read_entry
from workload_data import excess

TF32_SLACK = 400  # Makes f32's tolerance that of f16, which has as many digits as TF32.


def main() -> None:
    folder = Path(sys.argv[1])
    arguments = make_arguments(folder)
    wanted = Program(folder / "cpu").run(arguments)
    worst = 0.0
    for kind in gpu_builds(folder):
        with closing(Program(folder / kind)) as program:
            # The second run makes graphs, and the third replays them.
            runs = [program.run(arguments) for _ in range(3)]
        for want, *results in zip(wanted, *runs, strict=True):
            is_single = want.dtype in (np.float32, np.complex64)
            entry = {"slack": 10 if is_single else 1, **read_entry(folder)}
            if kind == "tf32" and is_single:
                entry["slack"] = max(entry["slack"], TF32_SLACK)
            distinct = {got.tobytes(): got for got in results}
            worst = max(worst, *(excess(got, want, entry) for got in distinct.values()))
    print(worst)


if __name__ == "__main__":
    main()
