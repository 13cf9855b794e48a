"""Ensembles that the sampler and the solver are both held to."""

import pytest

from mcrel import Profile, tilted
from tests.common import reference

REFERENCE = reference("tilted")


def predictive(case):
    return tilted.Predictive(Profile(case["k"], case["m"]), n_states=case["n_states"], prior=case["prior"])


def large(case):
    return tilted.Predictive(Profile.zipf(case["n"])) if case["sample"] == "zipf" else predictive(case)


def untilted(case):
    if case["law"] == "uniform":
        return tilted.Multinomial(case["n"], [1], [case["n_states"]])
    if case["law"] == "dirichlet":
        return tilted.Dirichlet(case["n"], case["n_states"], case["prior"])
    return tilted.NML(case["n"], case["n_states"])


def counted(counts, **options):
    return tilted.Predictive(Profile.from_counts(counts), **options)


KNOWN = {
    **{f"{c['sample']}-{c['n']}-{c['prior']}": (predictive(c), c["rows"]) for c in REFERENCE["predictive"]},
    **{
        f"nml-{c['n']}-{c['n_states']}": (tilted.NML(c["n"], c["n_states"]), c["rows"])
        for c in REFERENCE["nml"]
    },
}

UNLIKE = {
    "tied top": counted([60, 60, 20, 5, 5, 1, 1, 1]),
    "nearly tied top": counted([60, 59, 58, 5, 5, 1, 1, 1]),
    "three states": counted([90, 60, 30], n_states=3),
    "all distinct": counted([1] * 200),
    "no unseen state": counted([7] * 10 + [2] * 40, n_states=50),
    "a million unseen states": counted([30, 10, 5] + [1] * 80, n_states=10**6, prior=1e-4),
    "larger second sample": counted([9, 4, 2, 1, 1], n=250),
    "smaller second sample": tilted.Predictive(Profile.zipf(3000), n=60),
    "one state": counted([5], n_states=1),
    "nml": tilted.NML(200, 12),
    "multinomial": tilted.Multinomial(150, [30, 5, 1], [1, 4, 100]),
    "dirichlet process": tilted.Dirichlet(150, 10**12, 2e-11),
}

# The exact values of the (β, λ) plane.
NAMES = ("log_z", "resolution", "relevance")
ROWS = [(untilted(case), row) for case in reference("plane")["cases"] for row in case["rows"]]
EVERY_ROW = pytest.mark.parametrize(
    ("ensemble", "row"), ROWS, ids=[f"{one.n}-{row['beta']}-{row['relevance_tilt']}" for one, row in ROWS]
)
