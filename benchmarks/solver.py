"""The exact solver, against the full O(n²) product of the same series in the log domain, and against the release."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np
from scipy.special import gammaln, xlogy

from benchmarks.common import Figure, fresh_seconds, peak_gigabytes, seconds
from mcrel import Profile, studies, tilted
from mcrel.cli.example import shipped
from mcrel.engine.executors import Threads
from mcrel.runner.run import Run
from mcrel.store.stored import StoredRun

N = 6348
BETAS = (-0.3, -0.15, 0.0, 0.2)
UNIFORM_TRANSITION = "tilted.transition(tilted.Predictive(Profile.uniform(n, 2 * n, rng=1)))"
ZIPF_POINT = "tilted.exact(tilted.Predictive(Profile.zipf(n)), {beta})"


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
        yield Figure(
            f"exact at β = {beta}, times the full product", plain / spent, floor, detail=detail, threads="1:1"
        )
    yield from _large_sizes()
    yield _exact_share_of_card("moby_dick")


def _large_sizes() -> Iterator[Figure]:
    for title, call, n, ceiling in (
        ("the uniform sample's transition at 10^8", UNIFORM_TRANSITION, 10**8, 1),
        *((f"Zipf at 10^7, β = {beta}", ZIPF_POINT.format(beta=beta), 10**7, 30) for beta in BETAS),
    ):
        released = fresh_seconds(call, 10**5, released=True)
        times = [fresh_seconds(call, size) for size in (10**5, 10**6, 10**7, 10**8)]
        ours = times[round(np.log10(n)) - 5]
        yield Figure(
            f"{title}, over the release at 10^5",
            ours / released,
            ceiling=ceiling,
            detail=f"{ours:.3g} s against {released:.3g} s",
        )
        detail = ", ".join(f"{spent:.3g}" for spent in times) + " s from 10^5 to 10^8"
        yield Figure(
            "  its largest cost of ten times the n",
            np.divide(times[1:], times[:-1]).max(),
            ceiling=10 if "-0.15" in call else 8,  # at that β the larger samples have collapsed
            detail=detail,
        )
    code = f"from mcrel import *; n = 10**7; {ZIPF_POINT.format(beta=BETAS)}"
    yield Figure("peak memory for Zipf at n = 10^7, GB", peak_gigabytes(code), ceiling=2)


def _exact_share_of_card(name: str) -> Figure:
    tilted.sample(tilted.NML(10, 5), 0, draws=10)
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "result.h5"
        Run(studies.job_from_file(shipped()[name]), result, Threads(None)).carry_out()
        with StoredRun(result) as run:
            total, sampling = (
                sum(record.seconds for record in work.records.values())
                for work in (run.work, run.work.where(role="chain"))
            )
    detail = f"{total - sampling:.3g} s against {sampling:.3g} s"
    return Figure(
        f"exact work over sampling, in the card {name}", total / sampling - 1, ceiling=1, detail=detail
    )
