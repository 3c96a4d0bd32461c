#!/usr/bin/env python3
"""Fits the coefficients of --nn-approximate-math and prints them as C++.

    scripts/fit_approximations.py | clang-format > lib/Codegen/Math/Coefficients.h

Each fit is minimax in the relative error of the function that it serves.
Coefficients are rounded to the float type one at a time, and the rest fitted
again, so that they make up for the rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import mpmath as mp

mp.mp.dps = 80

Real = Any  # mpmath has no type annotations.
SAMPLES = 120
REWEIGHTINGS = 12


@dataclass(frozen=True)
class Target:
    """P(x) / Q(x), with Q(0) = 1, should match `function` on `interval`."""

    name: str
    formula: str
    function: Callable[[Real], Real]
    # Turns an error in `function` into a relative error in the final result.
    weight: Callable[[Real], Real]
    interval: tuple[float, float]
    degree: int
    denominator_degree: int = 0
    constant_term: float | None = None


def sample(target: Target) -> list[Real]:
    """Returns Chebyshev nodes, which are dense where errors peak."""
    low, high = map(mp.mpf, target.interval)
    angles = (mp.pi * (i + 0.5) / SAMPLES for i in range(SAMPLES))
    return [(low + high) / 2 + (high - low) / 2 * mp.cos(angle) for angle in angles]


def evaluate(coefficients: list[Real], x: Real) -> Real:
    return mp.fsum(c * x**power for power, c in enumerate(coefficients))


def least_squares(rows: list[list[Real]], wanted: list[Real]) -> list[Real]:
    columns = list(zip(*rows, strict=True))
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(gram, [mp.fdot(a, wanted) for a in columns]))


def fit(target: Target, bits: int) -> tuple[list[Real], list[Real], Real]:
    """Returns P, Q without its constant term, and the worst weighted error."""
    points = sample(target)
    values = [target.function(x) for x in points]
    weights = [target.weight(x) for x in points]
    # P - f Q = 0 is linear in the coefficients of P and then of Q.
    basis = [
        [x**k for k in range(target.degree + 1)]
        + [-f * x**k for k in range(1, target.denominator_degree + 1)]
        for x, f in zip(points, values, strict=True)
    ]
    split = target.degree + 1
    fixed = [] if target.constant_term is None else [mp.mpf(target.constant_term)]
    emphasis = [mp.mpf(1)] * SAMPLES
    denominators = [mp.mpf(1)] * SAMPLES

    def measure(coefficients: list[Real]) -> list[Real]:
        for i, x in enumerate(points):
            denominators[i] = evaluate([1, *coefficients[split:]], x)
        return [
            abs(evaluate(coefficients[:split], x) / q - f) * w
            for x, q, f, w in zip(points, denominators, values, weights, strict=True)
        ]

    while len(fixed) < len(basis[0]):
        # Lawson's algorithm: stressing each point by its error levels them all.
        for _ in range(REWEIGHTINGS if len(fixed) < 2 else 1):
            rows, wanted = [], []
            for i, row in enumerate(basis):
                scale = mp.sqrt(emphasis[i]) * weights[i] / denominators[i]
                rows.append([scale * term for term in row[len(fixed) :]])
                wanted.append(scale * (values[i] - mp.fdot(fixed, row[: len(fixed)])))
            free = least_squares(rows, wanted)
            errors = measure(fixed + free)
            mean = mp.fsum(errors) / SAMPLES
            emphasis = [
                e * mp.sqrt(error / mean) for e, error in zip(emphasis, errors, strict=True)
            ]
        with mp.workprec(bits):
            fixed.append(+free[0])
    return fixed[:split], fixed[split:], max(measure(fixed))


def log_series(z: Real) -> Real:
    s = mp.sqrt(z)
    return (2 * mp.atanh(s) / s - 2) / z


def erfcx(x: Real) -> Real:
    return mp.exp(x * x) * mp.erfc(x)


def targets(degrees: tuple[int, ...], erf_limit: float, erfc_limit: float) -> list[Target]:
    return [
        Target(
            "exp",
            "(exp(r) - 1 - r) / r^2",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / abs(mp.expm1(r)),
            (-0.3467, 0.3467),
            degrees[0],
        ),
        Target(
            "log",
            "(2 atanh(s) / s - 2) / z, in z = s^2",
            log_series,
            lambda z: z / 2,
            (0, 0.02944),
            degrees[1],
        ),
        Target(
            "erf",
            "log(erfc(x)) / x + 1",
            lambda x: mp.log(mp.erfc(x)) / x + 1,
            lambda x: x * mp.erfc(x) / mp.erf(x),
            (0, erf_limit),
            degrees[2],
        ),
        Target(
            "erfc",
            "exp(x^2) erfc(x)",
            erfcx,
            lambda x: 1 / erfcx(x),
            (0, erfc_limit),
            degrees[3],
            denominator_degree=degrees[3] + 1,
            constant_term=1,
        ),
        Target(
            "sin",
            "(sin(r) / r - 1) / z, in z = r^2",
            lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.sinc(mp.sqrt(z)),
            (0, 0.632),
            degrees[4],
        ),
        Target(
            "cos",
            "(cos(r) - 1 + z / 2) / z^2, in z = r^2",
            lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
            lambda z: z**2 / mp.cos(mp.sqrt(z)),
            (0, 0.632),
            degrees[4],
        ),
    ]


def print_array(name: str, values: list[Real], digits: int) -> None:
    numbers = ", ".join(f"{float(value):.{digits}g}" for value in values)
    print(f"inline constexpr double {name}[] = {{{numbers}}};")


def print_namespace(name: str, bits: int, digits: int, fits: list[Target]) -> None:
    print(f"\nnamespace {name} {{")
    for target in fits:
        numerator, denominator, error = fit(target, bits)
        low, high = target.interval
        print(
            f"\n/// {target.formula} on [{low:g}, {high:g}]; adds {float(error * 2**bits):.2f} ulp."
        )
        print_array(target.name, numerator, digits)
        if denominator:
            print_array(f"{target.name}Denominator", [1, *denominator], digits)
        if target.name.startswith("erf"):
            print(f"inline constexpr double {target.name}Limit = {high:g};")
    print(f"\n}} // namespace {name}")


HEADER = """\
//===- Coefficients.h - Fitted polynomials ----------------------*- C++ -*-===//
//
// Written by scripts/fit_approximations.py. The lowest power comes first.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_MATH_COEFFICIENTS_H
#define NN_LIB_CODEGEN_MATH_COEFFICIENTS_H

namespace mlir::nn::coefficients {"""

FOOTER = """
} // namespace mlir::nn::coefficients

#endif // NN_LIB_CODEGEN_MATH_COEFFICIENTS_H"""


def main() -> None:
    print(HEADER)
    # Past the limits, erf rounds to 1 and erfc to 0.
    print_namespace("f32", 24, 9, targets((4, 2, 8, 4, 2), erf_limit=4, erfc_limit=10.125))
    print_namespace("f64", 53, 17, targets((9, 6, 22, 10, 5), erf_limit=6, erfc_limit=27.25))
    print(FOOTER)


if __name__ == "__main__":
    main()
