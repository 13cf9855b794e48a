"""Markov chain Monte Carlo of a tilted ensemble."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.diagnostics import classic_rhat
from mcrel.base.errors import ReliabilityWarning
from mcrel.base.streams import Seed, seed_of
from mcrel.base.tasks import run_tasks
from mcrel.tilted import metropolis
from mcrel.tilted.chain import Chain
from mcrel.tilted.ensembles import Ensemble, check_beta, check_ensemble
from mcrel.tilted.occupancy import mean_profile
from mcrel.tilted.table import OBSERVABLES, bin_edges
from mcrel.tilted.table_chain import TableChain
from mcrel.tilted.unseen import variance_floors

MAX_CHAINS = 4096
MAX_DRAWS = 10**10
MAX_DRAWS_IN_MEMORY = 10**8
_METHODS: dict[str, tuple[Callable[..., Chain], int]] = {
    "auto": (TableChain, 200),
    "metropolis": (metropolis.MetropolisChain, 1000),
}


def make_chains(
    ensemble: Ensemble,
    beta: Floats,
    *,
    name: str,
    seed: int,
    draws: int,
    chains: int,
    thin: int,
    warmup: int | None,
    method: str,
) -> list[list[Chain]]:
    """The chains of each β, after checking every argument."""
    build, default_warmup = _METHODS[checks.choice("method", method, _METHODS)]
    if method == "metropolis":
        checks.integer("n_states", ensemble.n_states, high=metropolis.MAX_STATES, advice='use method "auto"')
    chains = checks.integer("chains", chains, high=MAX_CHAINS)
    draws = checks.integer("draws", draws, high=MAX_DRAWS)
    thin = checks.integer("thin", thin, high=10**8)
    warmup = checks.integer("warmup", default_warmup if warmup is None else warmup, low=0, high=10**10)
    return [
        [build(ensemble, name, value, index, seed, draws, thin, warmup) for index in range(chains)]
        for value in beta.tolist()
    ]


def count_coordinates(n: int) -> dict[str, Any]:
    edges = bin_edges(n)
    return {
        "k": edges[:-1],
        "k_width": ("k", np.diff(edges), {"long_name": "counts in the bin that starts at k"}),
    }


def sample(
    ensemble: Ensemble,
    beta: ArrayLike,
    *,
    draws: int,
    chains: int = 4,
    thin: int = 1,
    warmup: int | None = None,
    method: str = "auto",
    rng: Seed = None,
    workers: int | None = None,
    name: str = "",
) -> xr.Dataset:
    """Draw samples with probability proportional to P(sample) exp(β n H), at each `beta` (Eq. 34).

    Gives `resolution`, `relevance`, `largest` and `n_observed` over (beta, chain, draw), and the mean `m_k`
    over (beta, k). Pass the result to `summarize` for errors and a verdict on convergence. A
    `ReliabilityWarning` says when the chains plainly disagree.

    `method="metropolis"` is the paper's chain, which cannot cross a first-order transition. With a card's
    seed as `rng` and its ensemble's `name`, the draws are those of the card.

    >>> from mcrel import Profile, tilted
    >>> result = sample(tilted.Predictive(Profile.zipf(1338)), [-0.3, 0.0], draws=1000, rng=1)
    >>> result.resolution.mean(("chain", "draw")).round(1).values
    array([2.5, 6.1])
    """
    check_ensemble(ensemble)
    beta = check_beta(beta)
    points = make_chains(
        ensemble,
        beta,
        name=name,
        seed=seed_of(rng),
        draws=draws,
        chains=chains,
        thin=thin,
        warmup=warmup,
        method=method,
    )
    shape = (len(beta), len(points[0]), points[0][0].draws)
    checks.integer(
        "the total number of draws",
        shape[0] * shape[1] * shape[2],
        high=MAX_DRAWS_IN_MEMORY,
        advice="a run card writes them to disk",
    )
    finished = run_tasks([chain for point in points for chain in point], workers)
    states = [[state for state, _ in finished[i : i + shape[1]]] for i in range(0, len(finished), shape[1])]
    m_k, m_k_error = np.stack(
        [mean_profile(ensemble.n, point, [shape[2]] * shape[1]) for point in states], axis=1
    )
    floors = np.array([variance_floors(point, shape[1] * shape[2]) for point in states])
    result = xr.Dataset(
        {
            **{
                name: (
                    ("beta", "chain", "draw"),
                    np.array([rows[name] for _, rows in finished]).reshape(shape),
                )
                for name in OBSERVABLES
            },
            "m_k": (("beta", "k"), m_k),
            "m_k_error": (("beta", "k"), m_k_error),
            **{
                f"{name}_variance_floor": ("beta", floor)
                for name, floor in zip(OBSERVABLES, floors.T, strict=True)
            },
        },
        coords={"beta": beta, "chain": np.arange(shape[1]), "draw": np.arange(shape[2])}
        | count_coordinates(ensemble.n),
        attrs={"n": ensemble.n, "n_states": ensemble.n_states, "method": method},
    )
    if shape[1] > 1 and (stuck := classic_rhat(result.resolution.values) > 1.05 + 5 / shape[2]).any():
        warnings.warn(
            f"the chains disagree at beta = {beta[stuck].tolist()}", ReliabilityWarning, stacklevel=2
        )
    return described(result)
