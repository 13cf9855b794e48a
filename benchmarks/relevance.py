"""The tilt of the relevance against plain programs, and the estimated map against enumeration."""

import time
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
from arviz_stats.base import array_stats

from benchmarks.common import Figure, build, seconds_in_turn
from benchmarks.sampler import UNIFORM, N, baseline_rate
from benchmarks.truth.profile_sums import plain_recursion
from mcrel import Profile, partitions, tilted
from mcrel.core.status import unwarned

TILT = 0.5


ON_LINE = -0.282, 0.01
SOLVED = (
    (tilted.Dirichlet(1000, 10**12, 1e-9), -0.16273, 0.03),
    (tilted.Dirichlet(1000, 10**9, 1e-8), 0.0, -0.001),
    (tilted.Dirichlet(1000, 2000), 0.0, 0.5),
)


def our_rate(profile: Profile, beta: float = 0.0, tilt: float = TILT) -> float:
    began = time.process_time()
    draws = tilted.sample(tilted.Predictive(profile), beta, relevance_tilt=tilt, draws=2500, rng=1, workers=1)
    spent = time.process_time() - began
    return float(array_stats.ess(draws.resolution.values[0])) / spent


def figures() -> Iterator[Figure]:
    program, ratios = build("relevance_metropolis"), []
    our_rate(Profile.zipf(30), -0.6, 0.1)  # compiles
    for name, profile in (("Zipf", Profile.zipf(N)), ("uniform", UNIFORM)):
        ours, theirs = our_rate(profile), baseline_rate(program, profile, TILT, 20_000)
        ratios.append(ours / theirs)
        yield Figure(
            f"effective draws at λ = {TILT}, {name} sample, times plain C",
            ours / theirs,
            detail=f"{ours:,.0f} against {theirs:,.1f} a second",
            threads="1:1",
        )
    yield Figure("their geometric mean", geometric_mean(ratios), 20, threads="1:1")
    ours = our_rate(Profile([1, 2, 3, 4, 5], [815, 208, 30, 3, 1]), *ON_LINE)
    yield Figure("effective draws a CPU second on the first-order line", ours)
    for ensemble, beta, tilt in SOLVED:
        plain, pruned = seconds_in_turn(
            partial(plain_recursion, ensemble, beta, tilt),
            partial(tilted.exact, ensemble, beta, relevance_tilt=tilt, workers=1),
        )
        yield Figure.ratio(
            f"one exact point at n = 1000, β = {beta}, λ = {tilt}, times the plain sum", plain, pruned, 3
        )

    @unwarned()
    def estimate():
        return partitions.estimate_density(100, bins=20, replicas=24, rng=0, workers=1)

    enumerated, estimated = seconds_in_turn(lambda: partitions.density(100, bins=20, workers=1), estimate)
    yield Figure.ratio("estimated map of n = 100, times enumeration", enumerated, estimated, 1)
    yield from _median_errors(estimate(), 0.05, 0.05)
    began = time.process_time()
    with unwarned():
        large = partitions.estimate_density(1000, bins=40, rng=1)
    spent = time.process_time() - began
    yield Figure("CPU minutes for the map of n = 1000", spent / 60, ceiling=10)
    yield from _median_errors(large, 0.05, 0.5)


def _median_errors(cells, *ceilings: float) -> Iterator[Figure]:
    for name, ceiling in zip(("log_n_partitions", "log_w_m"), ceilings, strict=True):
        yield Figure(f"  its median error of {name}", np.nanmedian(cells[f"{name}_error"]), ceiling=ceiling)
