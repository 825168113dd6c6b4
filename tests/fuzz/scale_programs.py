#!/usr/bin/env python3
"""Compiles programs of several kinds at two lengths, ten times apart, and compares the costs."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MAX_RATIO = 13
X = "f32[64,64]"
HELPERS = f"""
add {{ a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = f32[] add(a, b) }}
goes_on {{
  s = (s32[], {X}) parameter(0)
  i = get-tuple-element(s), index=0
  ROOT c = compare(i, s32[] constant(100)), direction=LT
}}
turn {{
  s = (s32[], {X}) parameter(0)
  i = get-tuple-element(s), index=0
  x = get-tuple-element(s), index=1
  ROOT next = tuple(add(i, s32[] constant(1)), tanh(x))
}}
"""
DOT = "lhs_contracting_dims={1}, rhs_contracting_dims={0}"

# For each kind: the shorter length, and the lines that make `x{n}` from `x{p}`, the one before it.
KINDS = {
    "chain": (10_000, lambda p, n: f"x{n} = {('add', 'multiply', 'subtract')[n % 3]}(x{p}, w)"),
    "skips": (2_000, lambda p, n: f"x{n} = {('add', 'multiply')[n % 2]}(x{p}, x{p // 2})"),
    "layers": (500, lambda p, n: f"d{n} = dot(x{p}, w), {DOT}\nx{n} = add(tanh(d{n}), x{p // 2})"),
    "norms": (
        500,
        lambda p, n: f"s{n} = reduce(x{p}, zero), dimensions={{{n % 2}}}, to_apply=add\n"
        f"b{n} = {X} broadcast(s{n}), dimensions={{0}}\nx{n} = divide(x{p}, b{n})",
    ),
    "updates": (
        500,
        lambda p, n: f"r{n} = slice(x{p}), slice={{[{n % 63}:{n % 63 + 1}], [0:64]}}\n"
        f"x{n} = dynamic-update-slice(x{p}, negate(r{n}), row, row)",
    ),
    "loops": (
        100,
        lambda p, n: f"l{n} = while(tuple(row, x{p})), condition=goes_on, body=turn\n"
        f"x{n} = get-tuple-element(l{n}), index=1",
    ),
}


def cost(xjitc, step, length):
    """CPU seconds and megabytes."""
    lines = [HELPERS, "ENTRY main {", f"x0 = {X} parameter(0)", f"w = {X} parameter(1)"]
    lines += ["row = s32[] parameter(2)", "zero = f32[] constant(0)"]
    lines += [step(n, n + 1) for n in range(length)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.hlo").write_text("\n".join([*lines, "}"]))
        child = subprocess.Popen([xjitc, "compile", f"{folder}/m.hlo", "--no-cache", "-o", folder])
        _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit("xjitc failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--xjitc", default="build/bin/xjitc")
    options = parser.parse_args()
    worst = 0
    for kind in options.kinds:
        length, step = KINDS[kind]
        (t1, m1), (t2, m2) = (cost(options.xjitc, step, n) for n in (length, 10 * length))
        print(f"{kind:8} {length:6}: {t1:.2f} s, {m1:.0f} MB; x10: {t2 / t1:.1f}x, {m2 / m1:.1f}x")
        worst = max(worst, t2 / t1, m2 / m1)
    return 1 if worst > MAX_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
