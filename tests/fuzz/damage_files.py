#!/usr/bin/env python3
"""Drops a line, changes a number or cuts the end off HLO files, and compiles what is left.

xjitc must answer each with status 0 or 1, within the limits of time and memory below.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SECONDS, KILOBYTES = 20, 2 << 20
NUMBERS = [0, 1, 2, 3, 7, -1, 64, 1000, 65537, 2**31 - 1, 2**31, 2**32, 2**40, 2**63 - 1, 2**64]


def drop_line(text, rng):
    lines = text.split(b"\n")
    del lines[rng.randrange(len(lines))]
    return b"\n".join(lines)


def change_number(text, rng):
    # Not the digits in a name or a type, where nearly any change is a plain syntax error.
    found = list(re.finditer(rb"(?<![\w.%-])\d+|(?<=\d[x_])\d+", text))
    if not found:
        return text
    old = rng.choice(found)
    new = b"%d" % rng.choice([*NUMBERS, int(old[0]) + 1, int(old[0]) - 1])
    if rng.random() < 0.5:
        return text[: old.start()] + new + text[old.end() :]
    # Changed everywhere, a size is likely to stay consistent and so to reach the back end.
    return re.sub(rb"(?<![\w.%-])" + old[0] + rb"(?![\d.])", new, text)


def cut_end(text, rng):
    return text[: rng.randint(0, len(text))]


def trial(options, seed):
    """Returns what went wrong, if anything."""
    rng = random.Random(seed)
    original = rng.choice(options.files)
    damage = rng.choice([drop_line, change_number, change_number, change_number, cut_end])
    text = damage(original.read_bytes(), rng)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.hlo").write_bytes(text)
        command = [options.xjitc, "compile", f"{folder}/m.hlo", "--no-cache", "-o", f"{folder}/out"]
        child = subprocess.Popen(["timeout", str(SECONDS), *command], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode in (0, 1) and usage.ru_maxrss < KILOBYTES:
        return None
    kept = options.keep / f"damaged_{seed}.hlo"
    kept.write_bytes(text)
    return f"{kept}, from {original}: status {child.returncode}, {usage.ru_maxrss >> 10} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--xjitc", default="build/bin/xjitc")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--keep", type=Path, default=Path(), help="the folder for failures")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    failures = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for problem in filter(None, pool.map(lambda seed: trial(options, seed), seeds)):
            print(problem, flush=True)
            failures += 1
    print(f"{failures} of {options.count} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
