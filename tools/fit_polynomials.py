"""Fits the polynomials of the math library, and prints codegen/emit/math/coefficients.h.

Each is the minimax polynomial of the lowest degree that meets its error budget, found by Remez
exchange on a grid. Needs mpmath:

    python3 tools/fit_polynomials.py | clang-format-22 > codegen/emit/math/coefficients.h
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

Real = Any  # An mpmath float.
Function = Callable[[Real], Real]

mp.dps = 60
GRID_POINTS = 400
F32_BITS, F64_BITS = 24, 53


@dataclass(frozen=True)
class Fit:
    name: str
    comment: str
    function: Function
    # Turns an error of the polynomial into a relative error of the routine's result.
    weight: Function
    interval: tuple[float, float]
    # The largest such error, in units of 2^-bits, for f32 and for f64.
    budget: tuple[float, float]
    starts_with_one: bool = False


@dataclass(frozen=True)
class Sample:
    x: Real
    y: Real
    weight: Real

    def error(self, coefficients: list[Real]) -> Real:
        return (mp.polyval(coefficients[::-1], self.x) - self.y) * self.weight

    def without(self, constant: Real) -> "Sample":
        """What the other coefficients must fit, once the first is `constant`."""
        return Sample(self.x, (self.y - constant) / self.x, self.weight * abs(self.x))


def in_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def odd_tail(name: str, spelling: str, function: Function, limit: float, budget: float) -> Fit:
    return Fit(
        name,
        f"{spelling}(x) = x + x^3 P(x^2), for |x| <= {limit}.",
        in_square(lambda x: (function(x) - x) / x**3),
        in_square(lambda x: x**3 / function(x)),
        (0, limit**2),
        (budget, budget),
    )


def erf_argument(u: Real) -> Real:
    return 4 * u / (1 - u)


def erf_correction(u: Real) -> Real:
    x = erf_argument(u)
    return -mp.log(mp.erfc(x)) / x - x - 1


def erf_weight(u: Real) -> Real:
    x = erf_argument(u)
    return x * mp.erfc(x) / mp.erf(x)


FITS = [
    Fit(
        "Exp",
        "e^x = P(x), for |x| <= ln(2) / 2.",
        mp.exp,
        lambda x: mp.exp(-x),
        (-0.3466, 0.3466),
        (1.7, 1),
        starts_with_one=True,
    ),
    Fit(
        "Expm1",
        "e^x - 1 = x + x^2 P(x), for |x| <= ln(2) / 2.",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: abs(x**2 / mp.expm1(x)),
        (-0.3466, 0.3466),
        (0.3, 0.3),
    ),
    Fit(
        "Tanh",
        "tanh(x) = x P(x^2), for |x| <= ln(2) / 4.",
        in_square(lambda x: mp.tanh(x) / x),
        in_square(lambda x: x / mp.tanh(x)),
        (0, 0.1733**2),
        (1.1, 0.5),
        starts_with_one=True,
    ),
    Fit(
        "Erf",
        "-ln(erfc(x)) = x + x^2 + x P(x / (x + 4)), for 0 <= x <= 6.",
        erf_correction,
        erf_weight,
        (0, 0.6),
        (0.5, 0.5),
    ),
    Fit(
        "Log",
        "2 atanh(s) = 2 s + s^3 P(s^2), for |s| <= 1/5.",
        in_square(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda z: z / 2,
        (0, 0.04),
        (0.5, 0.5),
    ),
    Fit(
        "PreciseLog",
        "2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), for |s| <= 1/5, to ten more bits.",
        in_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda z: z**2 / 2,
        (0, 0.04),
        (0.5 / 89, 0.5 / 710),
    ),
    Fit(
        "Sin",
        "sin(x) = x P(x^2), for |x| <= 0.79.",
        in_square(mp.sinc),
        in_square(lambda x: 1 / mp.sinc(x)),
        (0, 0.79**2),
        (0.5, 0.5),
        starts_with_one=True,
    ),
    Fit(
        "Cos",
        "cos(x) = P(x^2), for |x| <= 0.79.",
        in_square(mp.cos),
        in_square(mp.sec),
        (0, 0.79**2),
        (0.8, 0.8),
        starts_with_one=True,
    ),
    odd_tail("Tan", "tan", mp.tan, 0.79, 0.3),
    odd_tail("Asin", "asin", mp.asin, 0.5, 0.2),
    odd_tail("Atan", "atan", mp.atan, 1, 0.4),
]


def alternating_extrema(errors: list[Real], count: int) -> list[int]:
    runs = itertools.groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    extrema = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(extrema) > count:
        extrema.pop(0 if abs(errors[extrema[0]]) < abs(errors[extrema[-1]]) else -1)
    return extrema


def remez(samples: list[Sample], count: int) -> list[Real]:
    """The `count` coefficients that make the largest weighted error least."""
    reference = [len(samples) * (2 * i + 1) // (2 * count + 3) for i in range(count + 1)]
    for _ in range(30):
        points = [samples[i] for i in reference]
        rows = [
            [point.x**power for power in range(count)] + [(-1) ** i / point.weight]
            for i, point in enumerate(points)
        ]
        *coefficients, level = mp.lu_solve(mp.matrix(rows), [point.y for point in points])
        errors = [sample.error(coefficients) for sample in samples]
        if max(map(abs, errors)) < 1.02 * abs(level):
            break
        reference = alternating_extrema(errors, count + 1)
    return list(coefficients)


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def remez_in_floats(samples: list[Sample], count: int, bits: int) -> list[Real]:
    """Rounds one coefficient at a time, so that the later ones can make up for it."""
    if count == 0:
        return []
    first = rounded(remez(samples, count)[0], bits)
    return [first, *remez_in_floats([sample.without(first) for sample in samples], count - 1, bits)]


def fit_to_budget(fit: Fit, bits: int, budget: float) -> list[float]:
    low, high = fit.interval
    nodes = (mp.sinpi((i + 0.5) / GRID_POINTS / 2) ** 2 for i in range(GRID_POINTS))
    grid = (low + (high - low) * node for node in nodes)
    samples = [Sample(x, fit.function(x), fit.weight(x)) for x in grid]
    if fit.starts_with_one:
        samples = [sample.without(1) for sample in samples]

    def is_enough(count: int) -> bool:
        coefficients = remez(samples, count)
        return bool(max(abs(sample.error(coefficients)) for sample in samples) * 2**bits <= budget)

    count = next(filter(is_enough, itertools.count(2)))
    if low < 0:  # Taking a rounded coefficient out would leave a pole inside the interval.
        coefficients = [rounded(c, bits) for c in remez(samples, count)]
    else:
        coefficients = remez_in_floats(samples, count, bits)
    return [1.0] * fit.starts_with_one + [float(c) for c in coefficients]


def main() -> None:
    print("// The math library's polynomials, lowest power first.")
    print("// tools/fit_polynomials.py wrote them.")
    print('\n#pragma once\n\n#include "codegen/emit/math/polynomial.h"\n\nnamespace xjitc {')
    for fit in FITS:
        f32 = ", ".join(f"{c:.9g}" for c in fit_to_budget(fit, F32_BITS, fit.budget[0]))
        f64 = ", ".join(f"{c:.17g}" for c in fit_to_budget(fit, F64_BITS, fit.budget[1]))
        print(f"\n// {fit.comment}\ninline constexpr Polynomial k{fit.name}Polynomial = {{")
        print(f"    .f32 = {{{f32}}},\n    .f64 = {{{f64}}},\n}};")
    print("\n}  // namespace xjitc")


if __name__ == "__main__":
    main()
