"""Fits the special functions, and prints ir/definitions/special_coefficients.h.

Needs mpmath:

    python3 tools/fit_special_functions.py | clang-format-22 > ir/definitions/special_coefficients.h
"""

from dataclasses import dataclass

from fit_polynomials import F32_BITS, F64_BITS, Fit, Function, Real, fit_to_budget
from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

BUDGET = 1.0
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


@dataclass(frozen=True)
class Special:
    name: str
    comment: str
    function: Function
    f32_interval: tuple[float, float]
    f64_interval: tuple[float, float]


def from_ratio(q: Real, middle: int) -> Real:
    """The x for which q = (x - middle) / (x + middle)."""
    return middle * (1 + q) / (1 - q)


def erfc(q: Real) -> Real:
    x = from_ratio(q, 2)
    return mp.erfc(x) * mp.exp(x * x) * (x + 2)


def erf_inverse(u: Real) -> Real:
    x = mp.sqrt(-mp.expm1(9 - u * u))
    return mp.erfinv(x) / x


def scaled_bessel(x: Real) -> Real:
    return mp.besseli(1, x) * mp.exp(-x)


def small_bessel(q: Real) -> Real:
    x = from_ratio(q, 4)
    return scaled_bessel(x) * (x + 4) ** 2 / x


def log_gamma(q: Real) -> Real:
    x = from_ratio(q, 2)
    return mp.loggamma(x) / ((x - 1) * (x - 2))


def digamma(q: Real) -> Real:
    x = from_ratio(q, 2)
    return mp.digamma(x) / (x - DIGAMMA_ROOT)


SPECIALS = [
    Special(
        "Erfc",
        "erfc(x) = e^(-x^2) P((x - 2) / (x + 2)) / (x + 2), from 0 to where it underflows.",
        erfc,
        (-1, 0.67),
        (-1, 0.87),
    ),
    Special(
        "CentralErfInverse",
        "erfinv(x) = x P(u), for u = sqrt(9 - ln(1 - x^2)) <= 4.",
        erf_inverse,
        (3, 4),
        (3, 4),
    ),
    Special(
        "OuterErfInverse",
        "The same from there to the last number below 1.",
        erf_inverse,
        (4, 5),
        (4, 6.72),
    ),
    Special(
        "SmallBessel",
        "I1(x) e^-x = x P((x - 4) / (x + 4)) / (x + 4)^2, for 0 <= x <= 8.",
        small_bessel,
        (-1, 0.34),
        (-1, 0.34),
    ),
    Special(
        "LargeBessel",
        "I1(x) e^-x = P(8 / x) / sqrt(x), for x >= 8.",
        lambda t: scaled_bessel(8 / t) * mp.sqrt(8 / t),
        (0, 1),
        (0, 1),
    ),
    Special(
        "LogGamma",
        "ln(gamma(x)) = (x - 1) (x - 2) P((x - 2) / (x + 2)), for 1 <= x <= 8.",
        log_gamma,
        (-0.34, 0.6),
        (-0.34, 0.6),
    ),
    Special(
        "Digamma",
        "digamma(x) = (x - root) P((x - 2) / (x + 2)), for 1 <= x <= 8.",
        digamma,
        (-0.34, 0.6),
        (-0.34, 0.6),
    ),
]


def series(function: Function, interval: tuple[float, float], bits: int) -> str:
    """Powers of the distance from the middle of the interval cancel least."""
    center = round(4 * sum(interval)) / 8
    around = (interval[0] - center, interval[1] - center)

    def shifted(x: Real) -> Real:
        return function(x + center)

    fit = Fit("", "", shifted, lambda x: 1 / shifted(x), around, (BUDGET, BUDGET))
    digits = 9 if bits == F32_BITS else 17
    terms = ", ".join(f"{c:.{digits}g}" for c in fit_to_budget(fit, bits, BUDGET))
    return f"{{{center}, {{{terms}}}}}"


def main() -> None:
    print("// The polynomials of the special functions. tools/fit_special_functions.py wrote them.")
    print('\n#pragma once\n\n#include "ir/definitions/series.h"\n\nnamespace xjitc {')
    for special in SPECIALS:
        print(f"\n// {special.comment}\ninline constexpr Approximation k{special.name} = {{")
        print(f"    .f32 = {series(special.function, special.f32_interval, F32_BITS)},")
        print(f"    .f64 = {series(special.function, special.f64_interval, F64_BITS)},\n}};")
    print("\n}  // namespace xjitc")


if __name__ == "__main__":
    main()
