"""Markov chain Monte Carlo of a tilted ensemble."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.errors import InputError
from mcrel.core.quantities import described
from mcrel.core.status import as_summary, warned
from mcrel.core.streams import Seed, seed_of
from mcrel.core.sweep import sweep
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import FLOAT_BYTES, check_target
from mcrel.engine.work import Work
from mcrel.tilted.drawn_profiles import ATTRIBUTES, PROFILE
from mcrel.tilted.ensembles import Ensemble, SpinNML, check_beta, check_ensemble, check_size_for_relevance
from mcrel.tilted.mcmc import metropolis
from mcrel.tilted.mcmc.diagnostics import classic_rhat
from mcrel.tilted.mcmc.measurements import measurements_of, point_of
from mcrel.tilted.mcmc.observables import OBSERVABLES
from mcrel.tilted.mcmc.table_chain import TableChain
from mcrel.tilted.mcmc.task import Chain, has_reached_target
from mcrel.tilted.relevance.chain import RelevanceChain
from mcrel.tilted.spin_code.chain import SpinChain

MAX_CHAINS = 4096
MAX_DRAWS = 10**10  # of a chain, and its warm-up
MAX_THIN = 10**8
MAX_DRAWS_IN_MEMORY = 10**8
_TO_DISK = "a run card writes them to disk"
# By method, the chain without a tilt of the relevance and the one with it.
_METHODS: dict[str, tuple[type[Chain], type[Chain]]] = {
    "auto": (TableChain, RelevanceChain),
    "metropolis": (metropolis.MetropolisChain, metropolis.MetropolisChain),
}
# These bear only on a warning. Chains plainly disagree if R-hat passes the first plus the second over their draws.
_STUCK_RHAT, _RHAT_SCATTER = 1.05, 5


def sample(
    ensemble: Ensemble,
    beta: ArrayLike,
    *,
    draws: int,
    chains: int = 4,
    thin: int = 1,
    warmup: int | None = None,
    method: str = "auto",
    relevance_tilt: ArrayLike = 0.0,
    keep_profiles: bool = False,
    target_error: float | None = None,
    rng: Seed = None,
    workers: int | None = None,
    name: str = "",
) -> xr.Dataset:
    """Draw samples with probability proportional to P(sample) exp(β n H), at each `beta` (Eq. 34).

    Pass the result to `summarize` for errors and a verdict on convergence. A `ReliabilityWarning` says when the
    chains plainly disagree, or when a point with a tilt of the relevance fails its checks.

    Parameters
    ----------
    ensemble
        The distribution of the samples before the tilt, such as `Predictive`, `NML`, `Multinomial` or `Dirichlet`.
    beta
        One tilt β, or a list of them, within ±100. A negative one favours a low resolution.
    draws
        The draws that each chain keeps.
    chains
        Independent chains. They start spread out and collapsed in turn.
    thin
        Iterations for each kept draw.
    warmup
        Iterations that are dropped first: by default 200, or 1,000 for "metropolis".
    method
        "auto", or "metropolis" for the paper's chain, which cannot cross a first-order transition.
    relevance_tilt
        With this λ, the weight is P(sample) exp(n (β H[s] + λ H[k])). A list of values adds that dimension after
        `beta`.
    keep_profiles
        Whether to keep each draw's profile, for `profiles` and `observe`.
    target_error
        If it is given, each point goes on until it has converged and both entropies have at most this error. `draws`
        is then the most that a chain keeps, and shorter chains are padded with NaN. Where that was not enough,
        `reached_target` is false, and a warning says so.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    workers
        The number of threads, by default all usable CPUs.
    name
        With a card's seed as `rng` and its ensemble's name here, the draws are those of the card.

    Returns
    -------
    xarray.Dataset
        `resolution`, `relevance`, `largest` and `n_observed` over (beta, chain, draw); the mean `m_k` over (beta, k);
        and the share of each move that was accepted, such as `jump_acceptance`. Where λ is not 0 there are also
        `log_z` with its error, and `unverified`, which is empty or says why the point is not to be trusted.

    Notes
    -----
    n is at most 10^8, or 10^7 if λ is not 0. There may be 10^8 draws in all; a card writes any number to disk.

    Examples
    --------
    >>> from mcrel.tilted import sample
    >>> from mcrel import Profile, tilted
    >>> result = sample(tilted.Predictive(Profile.zipf(1338)), [-0.3, 0.0], draws=1000, rng=1)
    >>> result.resolution.mean(("chain", "draw")).round(1).values
    array([2.5, 6.1])
    """
    check_ensemble(ensemble)
    beta = check_beta(beta)
    axes = {"beta": beta}
    if np.any(tilts := check_beta(relevance_tilt, "relevance_tilt")) or np.ndim(relevance_tilt):
        axes["relevance_tilt"] = tilts
    distinct = {key: list(dict.fromkeys(values.tolist())) for key, values in axes.items()}
    points = len(beta) * len(tilts)
    chains = checks.integer("chains", chains, high=MAX_CHAINS)
    draws = checks.integer("draws", draws, high=MAX_DRAWS)
    if target_error is not None:  # most points will stop early, so a generous cap is no fault
        draws = min(draws, max(MAX_DRAWS_IN_MEMORY // (points * chains), 1))
    checks.integer(
        "the total number of draws", points * chains * draws, high=MAX_DRAWS_IN_MEMORY, advice=_TO_DISK
    )
    recipe = sampling_recipe(
        {name: ensemble},
        distinct["beta"],
        seed=seed_of(rng),
        draws=draws,
        chains=chains,
        thin=thin,
        warmup=warmup,
        method=method,
        target_error=target_error,
        relevance_tilt=distinct.get("relevance_tilt"),
        keep_profiles=keep_profiles,
    )
    result = recipe.run(workers).isel(ensemble=0, drop=True)
    result = result.sel({key: values for key, values in axes.items() if len(values) > len(distinct[key])})
    if "relevance_tilt" in axes and not np.ndim(relevance_tilt):
        result = result.squeeze("relevance_tilt")
    _warn_at_first_sight(result)
    return described(result.assign_attrs(n=ensemble.n, n_states=ensemble.n_states, method=method), "draws")


def _warn_at_first_sight(drawn: xr.Dataset) -> None:
    """Of the status of each point, as far as it can be told without the cost of a summary."""
    over, is_stuck = drawn.resolution.dims[:-2], np.zeros(drawn.resolution.shape[:-2], bool)
    if drawn.sizes["chain"] > 1:
        is_stuck = classic_rhat(drawn.resolution.values) > _STUCK_RHAT + _RHAT_SCATTER / drawn.sizes["draw"]
    if is_stuck.any() or "unverified" in drawn or "reached_target" in drawn:
        flags = {"converged": (over, ~is_stuck), "draws": drawn.sizes["draw"], "deviation": np.nan}
        warned(as_summary(drawn.drop_dims(["chain", "draw"]), "tilted", over, **flags), stacklevel=3)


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
    relevance_tilt: Sequence[float] | None = None,
    keep_profiles: bool = False,
) -> Recipe[xr.Dataset]:
    """A task for each (ensemble, beta, relevance_tilt, chain), after checking every argument."""
    sampler, _ = samplers = _METHODS[checks.choice("method", method, _METHODS)]
    for ensemble in ensembles.values() if any(relevance_tilt or ()) else ():
        check_size_for_relevance(ensemble)
    if sampler is metropolis.MetropolisChain:
        if any(isinstance(ensemble, SpinNML) for ensemble in ensembles.values()):
            raise InputError('the NML code of spins has its own chain; use method "auto"')
        most_states = max(ensemble.n_states for ensemble in ensembles.values())
        checks.integer("n_states", most_states, high=metropolis.MAX_STATES, advice='use method "auto"')
    chains = checks.integer("chains", chains, high=MAX_CHAINS)
    draws = checks.integer("draws", draws, high=MAX_DRAWS)
    thin = checks.integer("thin", thin, high=MAX_THIN)
    warmup = checks.integer(
        "warmup", sampler.default_warmup if warmup is None else warmup, low=0, high=MAX_DRAWS
    )
    settings = seed, draws, thin, warmup, check_target(target_error)
    points = sweep(ensemble=ensembles, beta=beta, tilt=relevance_tilt or [None], chain=range(chains))
    tasks = [
        (SpinChain if isinstance(ensembles[at["ensemble"]], SpinNML) else samplers[bool(at["tilt"])])(
            ensembles[at["ensemble"]],
            at["ensemble"],
            at["beta"],
            at["chain"],
            *settings,
            at["tilt"],
            bool(keep_profiles),
        )
        for at in points
    ]
    # With a target, most chains stop long before their last draw.
    rows = 0 if target_error else FLOAT_BYTES * len(OBSERVABLES) * draws
    return Recipe(tasks, _with_draws, sum(task.kept_memory + rows for task in tasks))


def _with_draws(chains: Work) -> xr.Dataset:
    over = point_of(chains)
    axes = chains.axes(*over, "chain") | {"draw": pd.RangeIndex(max(chains.row_counts()))}
    shape, variables = tuple(map(len, axes.values())), dict[str, Any]()
    measured = measurements_of(chains)
    reached = [has_reached_target(point) for point in chains.split(*over).values()] if chains.target else []
    for name, entry in OBSERVABLES.items():
        values = np.empty((len(chains.records), shape[-1]), "f8" if chains.target else entry.dtype)
        for row, (key, record) in zip(values, chains.records.items(), strict=True):
            chains.move_rows(key, name, row)
            if record.rows < len(row):
                row[record.rows :] = np.nan
        variables[name] = tuple(axes), values.reshape(shape), entry.attributes
    coordinates = dict[Any, Any](axes) | dict(measured.coords.variables)
    if PROFILE in chains.columns:
        texts = np.zeros((len(chains.records), shape[-1]), chains.dtype_of(PROFILE))
        for row, key in zip(texts, chains.records, strict=True):
            chains.move_rows(key, PROFILE, row)
        coordinates[PROFILE] = tuple(axes), texts.reshape(shape), ATTRIBUTES
    if chains.target:
        variables["reached_target"] = over, np.reshape(reached, shape[: len(over)])
    return xr.Dataset(variables | dict(measured.data_vars.variables), coordinates)
