"""Markov chain Monte Carlo of a tilted ensemble."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.diagnostics import classic_rhat
from mcrel.base.errors import ReliabilityWarning
from mcrel.base.recipe import Recipe
from mcrel.base.streams import Seed, seed_of
from mcrel.base.sweep import sweep
from mcrel.base.tasks import check_target
from mcrel.base.work import Work
from mcrel.tilted.chain import metropolis
from mcrel.tilted.chain.measurements import POINT, measurements_of
from mcrel.tilted.chain.observables import OBSERVABLES
from mcrel.tilted.chain.stopping import has_reached_target
from mcrel.tilted.chain.table_chain import TableChain
from mcrel.tilted.chain.task import Chain
from mcrel.tilted.ensembles import Ensemble, check_beta, check_ensemble

MAX_CHAINS = 4096
MAX_DRAWS = 10**10  # of a chain, and its warm-up
MAX_THIN = 10**8
MAX_DRAWS_IN_MEMORY = 10**8
_TO_DISK = "a run card writes them to disk"
_METHODS: dict[str, type[Chain]] = {"auto": TableChain, "metropolis": metropolis.MetropolisChain}
# These bear only on a warning. Chains plainly disagree if R-hat passes the first plus the second over their draws.
_STUCK_RHAT, _RHAT_BY_CHANCE = 1.05, 5


def sample(
    ensemble: Ensemble,
    beta: ArrayLike,
    *,
    draws: int,
    chains: int = 4,
    thin: int = 1,
    warmup: int | None = None,
    method: str = "auto",
    target_error: float | None = None,
    rng: Seed = None,
    workers: int | None = None,
    name: str = "",
) -> xr.Dataset:
    """Draw samples with probability proportional to P(sample) exp(β n H), at each `beta` (Eq. 34).

    Gives `resolution`, `relevance`, `largest` and `n_observed` over (beta, chain, draw), and the mean `m_k`
    over (beta, k), with the share of each move that was accepted, such as `jump_acceptance`. Pass the result to
    `summarize` for errors and a verdict on convergence. A `ReliabilityWarning` says when the chains plainly disagree.

    With a `target_error`, each `beta` goes on until it has converged and both entropies have at most that error.
    `draws` is then the most that a chain keeps, and shorter chains are padded with NaN. Where that was not enough,
    `reached_target` is false, and a warning says so.

    `method="metropolis"` is the paper's chain, which cannot cross a first-order transition. With a card's
    seed as `rng` and its ensemble's `name`, the draws are those of the card.

    >>> from mcrel import Profile, tilted
    >>> result = sample(tilted.Predictive(Profile.zipf(1338)), [-0.3, 0.0], draws=1000, rng=1)
    >>> result.resolution.mean(("chain", "draw")).round(1).values
    array([2.5, 6.1])
    """
    check_ensemble(ensemble)
    beta = check_beta(beta)
    distinct = list(dict.fromkeys(beta.tolist()))
    chains, draws = (
        checks.integer("chains", chains, high=MAX_CHAINS),
        checks.integer("draws", draws, high=MAX_DRAWS),
    )
    if target_error is not None:  # most points will stop early, so a generous cap is no fault
        draws = min(draws, max(MAX_DRAWS_IN_MEMORY // (len(beta) * chains), 1))
    checks.integer(
        "the total number of draws", len(beta) * chains * draws, high=MAX_DRAWS_IN_MEMORY, advice=_TO_DISK
    )
    recipe = sampling_recipe(
        {name: ensemble},
        distinct,
        seed=seed_of(rng),
        draws=draws,
        chains=chains,
        thin=thin,
        warmup=warmup,
        method=method,
        target_error=target_error,
    )
    result = recipe.run(workers).isel(ensemble=0, drop=True)
    result = result if len(distinct) == len(beta) else result.sel(beta=beta)
    if target_error is not None and not (reached := result.reached_target.values).all():
        message = f"{draws:,} draws did not reach the target error at beta = {beta[~reached].tolist()}"
        warnings.warn(message, ReliabilityWarning, stacklevel=2)
    limit = _STUCK_RHAT + _RHAT_BY_CHANCE / result.sizes["draw"]
    if result.sizes["chain"] > 1 and (stuck := classic_rhat(result.resolution.values) > limit).any():
        warnings.warn(
            f"the chains disagree at beta = {beta[stuck].tolist()}", ReliabilityWarning, stacklevel=2
        )
    return described(result.assign_attrs(n=ensemble.n, n_states=ensemble.n_states, method=method))


def sampling_recipe(
    ensembles: Mapping[str, Ensemble],
    beta: Sequence[float],
    *,
    seed: int,
    draws: int,
    chains: int,
    thin: int,
    warmup: int | None,
    method: str,
    target_error: float | None = None,
) -> Recipe[xr.Dataset]:
    """A task for each (ensemble, beta, chain), after checking every argument."""
    sampler = _METHODS[checks.choice("method", method, _METHODS)]
    if sampler is metropolis.MetropolisChain:
        most_states = max(ensemble.n_states for ensemble in ensembles.values())
        checks.integer("n_states", most_states, high=metropolis.MAX_STATES, advice='use method "auto"')
    chains = checks.integer("chains", chains, high=MAX_CHAINS)
    draws = checks.integer("draws", draws, high=MAX_DRAWS)
    thin = checks.integer("thin", thin, high=MAX_THIN)
    warmup = checks.integer(
        "warmup", sampler.default_warmup if warmup is None else warmup, low=0, high=MAX_DRAWS
    )
    settings = seed, draws, thin, warmup, check_target(target_error)
    tasks = [
        sampler(ensembles[at["ensemble"]], at["ensemble"], at["beta"], at["chain"], *settings)
        for at in sweep(ensemble=ensembles, beta=beta, chain=range(chains))
    ]
    return Recipe(tasks, _with_draws)


def _with_draws(chains: Work) -> xr.Dataset:
    axes = chains.axes(*POINT, "chain") | {"draw": np.arange(max(chains.row_counts()))}
    shape, result = tuple(map(len, axes.values())), xr.Dataset(coords=axes)
    for name, entry in OBSERVABLES.items():
        values = np.empty((len(chains.records), shape[-1]), "f8" if chains.target else entry.dtype)
        for row, (key, record) in zip(values, chains.records.items(), strict=True):
            row[: record.rows] = chains.rows(key, name)
            if record.rows < len(row):
                row[record.rows :] = np.nan
        result[name] = tuple(axes), values.reshape(shape), entry.attributes
    if chains.target:
        reached = [has_reached_target(point) for point in chains.split(*POINT).values()]
        result["reached_target"] = POINT, np.reshape(reached, shape[: len(POINT)])
    return result.assign(measurements_of(chains))
