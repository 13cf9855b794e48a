"""The exact solver, against the full O(n²) product of the same series in the log domain."""

from collections.abc import Iterator

import numba
import numpy as np
from scipy.special import gammaln, xlogy

from benchmarks.common import Figure, peak_gigabytes, seconds
from mcrel import Profile, tilted

N = 6348


@numba.njit
def multiply(a, b):
    """Rows: ln of the coefficient, and the mean and mean square of Σ q ln q."""
    product = np.empty_like(a)
    for total in range(a.shape[1]):
        peak = -np.inf
        for i in range(total + 1):
            peak = max(peak, a[0, i] + b[0, total - i])
        weight = first = second = 0.0
        for i in range(total + 1):
            j = total - i
            if a[0, i] + b[0, j] < peak - 50:
                continue
            share = np.exp(a[0, i] + b[0, j] - peak)
            weight += share
            first += share * (a[1, i] + b[1, j])
            second += share * (a[2, i] + 2 * a[1, i] * b[1, j] + b[2, j])
        product[:, total] = peak + np.log(weight), first / weight, second / weight
    return product


def plain_resolution(ensemble: tilted.Predictive, beta: float) -> float:
    q, product = np.arange(ensemble.n + 1), None
    for alpha, size in zip(*ensemble.classes(), strict=True):
        power = np.array(
            [gammaln(alpha + q) - gammaln(q + 1) - beta * xlogy(q, q), xlogy(q, q), xlogy(q, q) ** 2]
        )
        power[0] -= power[0, 0]
        while size:
            if size % 2:
                product = power if product is None else multiply(product, power)
            size //= 2
            power = multiply(power, power) if size else power
    return np.log(ensemble.n) - product[1, -1] / ensemble.n


def figures() -> Iterator[Figure]:
    def ours(n: int, beta: float) -> float:
        ensemble = tilted.Predictive(Profile.zipf(n))
        return seconds(lambda: tilted.exact(ensemble, beta, workers=1))

    small = tilted.Predictive(Profile.zipf(100))
    assert abs(plain_resolution(small, -0.3) - tilted.exact(small, -0.3).resolution.item()) < 1e-9
    for beta, floor in ((-0.3, 30), (0.2, 100)):
        plain = seconds(lambda beta=beta: plain_resolution(tilted.Predictive(Profile.zipf(N)), beta), 1)
        spent = ours(N, beta)
        detail = f"{spent * 1e3:.1f} ms against {plain:.1f} s"
        yield Figure(f"exact at β = {beta}, times the full product", plain / spent, floor, detail=detail)
        yield Figure(f"cost of ten times the n, β = {beta}", ours(10 * N, beta) / spent, ceiling=60)
    code = "from mcrel import *; tilted.exact(tilted.Predictive(Profile.zipf(10**5)), [-0.3, -0.2, 0.2])"
    yield Figure("peak memory at n = 10^5, GB", peak_gigabytes(code), ceiling=1)
