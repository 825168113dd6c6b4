"""Times a round trip between two modules, and all-reduces beside XLA's on the same CPU devices.

PYTHONPATH=python python bench/communication/compare.py [--xjitc PATH] [--devices N]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import xjitc_export
from jax.sharding import NamedSharding, PartitionSpec

ROUND_TRIPS = 10_000  # In one run of round_trips.hlo.
SECONDS = 1.5
ALL_REDUCE_BYTES = {"16 MB": 16 << 20, "4 KB": 4 << 10}


def time_xjitc(xjitc: Path, program: Path) -> float:
    """The median of a run, in microseconds."""
    command = [str(xjitc), "bench", str(program), "--json", "--seconds", str(SECONDS)]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return 1e6 * float(report["median_seconds"])


def time_all_reduce(xjitc: Path, size_bytes: int, folder: Path) -> tuple[float, float]:
    """Of xjitc and of XLA. Every device gives that many bytes, and keeps the whole sum."""
    mesh = jax.sharding.Mesh(jax.devices("cpu"), ("i",))
    rows = PartitionSpec("i")
    function = jax.shard_map(
        lambda x: jax.lax.psum(x, "i"), mesh=mesh, in_specs=rows, out_specs=rows
    )
    x = jax.random.normal(jax.random.key(0), (mesh.size, size_bytes // 4), jnp.float32)
    x = jax.device_put(x, NamedSharding(mesh, rows))

    program = folder / "all_reduce.hlo"
    xjitc_export.export(program, function, x)
    files = ["--inputs", str(folder / "all_reduce.in.npz")]
    files += ["--expect", str(folder / "all_reduce.want.npz")]
    subprocess.run([str(xjitc), "run", str(program), *files], check=True, capture_output=True)

    # Each run writes into the last result, so that XLA, like xjitc, allocates none.
    jitted = jax.jit(lambda x, _: function(x), donate_argnums=1, keep_unused=True)
    result = jitted(x, x + 0).block_until_ready()
    times = []
    end = time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        result = jitted(x, result).block_until_ready()
        times.append(time.perf_counter() - start)
    return time_xjitc(xjitc, program), 1e6 * statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xjitc", type=Path, default=Path("build/bin/xjitc"))
    parser.add_argument("--devices", type=int, default=2)
    options = parser.parse_args()
    jax.config.update("jax_num_cpu_devices", options.devices)

    trips = time_xjitc(options.xjitc, Path(__file__).with_name("round_trips.hlo"))
    print(f"round trip of 32 bytes: {trips / ROUND_TRIPS:.2f} us")
    with tempfile.TemporaryDirectory() as folder:
        for name, size_bytes in ALL_REDUCE_BYTES.items():
            ours, theirs = time_all_reduce(options.xjitc, size_bytes, Path(folder))
            print(f"all-reduce of {name} on {options.devices} devices: ", end="")
            print(f"xjitc {ours:.1f} us, XLA {theirs:.1f} us ({theirs / ours:.2f}x)")


if __name__ == "__main__":
    main()
