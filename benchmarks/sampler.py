"""Effective draws of the resolution a CPU second, against the textbook chain in C."""

import subprocess
import time
from collections.abc import Iterator
from statistics import geometric_mean

import numba
import numpy as np
from arviz_stats.base import array_stats

from benchmarks.common import Figure, build, peak_gigabytes, seconds, seconds_in_turn
from mcrel import Profile, tilted
from mcrel.core.streams import stream
from mcrel.engine.threads import parallel_map
from mcrel.jit import variates
from mcrel.tilted.mcmc.table_chain import set_up

N = 6348
BETAS = (-0.5, -0.3, -0.24, -0.1, 0.0, 0.3)
# The textbook chain does not mix in the collapsed phase in an affordable run, so it is timed on the fluid alone.
FLUID_BETAS = (0.0, 0.2)
UNIFORM = Profile([1, 2, 3, 4, 5], [3830, 970, 167, 18, 1])
CRITICAL_BETA = -0.22313


def draw(profile: Profile, beta: float, workers: int = 1, draws: int = 50_000) -> np.ndarray:
    set_up.cache_clear()  # so that set-up is paid for
    return tilted.sample(
        tilted.Predictive(profile), beta, draws=draws, rng=1, workers=workers
    ).resolution.values[0]


def our_rate(profile: Profile, beta: float) -> float:
    spent = seconds(lambda: draw(profile, beta), clock=time.process_time)
    return float(array_stats.ess(draw(profile, beta))) / spent


def random_choices(profile: Profile) -> float:
    """In a typical sample at β = 0: the pairs of a class and a count, each of which needs its number of states."""
    random, (pseudo_counts, sizes) = np.random.default_rng(0), tilted.Predictive(profile).classes()
    classes = np.repeat(range(len(sizes)), sizes)
    samples = (random.multinomial(N, random.dirichlet(pseudo_counts[classes])) for _ in range(100))
    return float(np.mean([len(np.unique(classes * (N + 1) + counts)) for counts in samples]))


@numba.njit
def random_words(start: np.ndarray, count: int) -> int:
    words, total = variates.load(start), np.uint64(0)
    for _ in range(count):
        words, word = variates.next_word(words)
        total += word
    return total


def baseline_rate(program: str, profile: Profile, beta: float, sweeps: int) -> float:
    counts = "\n".join(map(str, np.repeat(profile.k, profile.m)))

    def run(seed: int) -> tuple[np.ndarray, float]:
        command = [program, "1", str(beta), str(2 * N), str(sweeps), str(seed)]
        done = subprocess.run(command, input=counts, capture_output=True, text=True, check=True)
        return np.array(done.stdout.split()[::2], float)[sweeps // 10 :], float(done.stderr)

    traces, spent = zip(*parallel_map(run, range(1, 5), 1), strict=True)
    return float(array_stats.ess(np.array(traces))) / sum(spent)


def figures() -> Iterator[Figure]:
    program, zipf = build("metropolis"), Profile.zipf(N)
    draw(zipf, -0.3, draws=10)
    for name, profile, sweeps, floor in (("Zipf", zipf, 200_000, 1000), ("uniform", UNIFORM, 20_000, 15)):
        rates = [our_rate(profile, beta) for beta in BETAS]
        detail = ", ".join(f"{rate:,.0f} at {beta:g}" for beta, rate in zip(BETAS, rates, strict=True))
        yield Figure(f"effective draws a second, {name} sample", geometric_mean(rates), detail=detail)
        ours = geometric_mean(our_rate(profile, beta) for beta in FLUID_BETAS)
        theirs = geometric_mean(baseline_rate(program, profile, beta, sweeps) for beta in FLUID_BETAS)
        detail = f"{ours:,.0f} against {theirs:,.1f} a second"
        yield Figure(
            "  in the fluid, times metropolis.c",
            ours / theirs,
            floor,
            detail=detail,
            threads="1:1",
        )
        words, each = random_choices(profile), seconds(lambda: random_words(stream(0, ""), 10**8)) / 10**8
        detail = f"{words:.0f} words of {each * 1e9:.2f} ns"
        yield Figure(
            "  time of an effective draw over that of its random words",
            1 / ours / (words * each),
            detail=detail,
        )
    yield Figure(
        "rate at the transition over rate at β = 0",
        our_rate(UNIFORM, CRITICAL_BETA) / our_rate(UNIFORM, 0),
        0.1,
    )
    for name, small, large in (
        ("Zipf", zipf, Profile.zipf(10 * N)),
        ("uniform", UNIFORM, Profile.uniform(10 * N, 20 * N, rng=1)),
    ):
        cost = geometric_mean(our_rate(small, beta) / our_rate(large, beta) for beta in BETAS)
        yield Figure(f"cost of an effective draw at ten times the n, {name}", cost, ceiling=6)
    one, two = seconds_in_turn(lambda: draw(zipf, 0, 1, 200_000), lambda: draw(zipf, 0, 2, 200_000))
    yield Figure("two workers, times one", one / two, 1.7, threads="2:1")
    huge = "from mcrel import *; tilted.sample(tilted.Predictive(Profile.zipf(10**7)), [-0.3, -0.15, 0], draws=500)"
    yield Figure("GB at n = 10^7", peak_gigabytes(huge), ceiling=2)
