"""exp on whole vectors. LLVM would compute it one lane at a time."""

from workers.training.kernels.compiler import inlined
from workers.training.kernels.simd import Vector, floor, fma, power_of_two, splat

LN_2 = 0.6931471805599453


@inlined
def exp(x: Vector) -> Vector:
    """Compute e ** x, for |x| < 87, to a relative error of 4e-6."""
    x = x * splat(1 / LN_2)
    whole = floor(x + splat(0.5))
    rest = x - whole
    series = fma(rest, splat(LN_2**5 / 120), splat(LN_2**4 / 24))
    series = fma(rest, series, splat(LN_2**3 / 6))
    series = fma(rest, series, splat(LN_2**2 / 2))
    series = fma(rest, series, splat(LN_2))
    return fma(rest, series, splat(1.0)) * power_of_two(whole)
