"""The density of states by Monte Carlo, with errors from independent replicas."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.core.status import LEAST_CROSSINGS, warned
from mcrel.core.streams import Seed, seed_of
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import check_target
from mcrel.engine.work import Work
from mcrel.spectrum import Replicas, Spectrum, jackknife_error
from mcrel.spins.couplings import Couplings
from mcrel.spins.degeneracies import fit_degeneracies
from mcrel.spins.exact import is_trusted, verdict_on
from mcrel.spins.extremes import known_range
from mcrel.spins.methods import checked_bin
from mcrel.spins.term_walker import TermWalker, guided_graph, term_graph
from mcrel.spins.terms import Hamiltonian, Ladder, read_model, terms_of
from mcrel.spins.walker import MAX_CELLS, TRIALS_AN_ITERATION, Graph, Walker, has_crossed, marks_of

DEFAULT_REPLICAS = 16
REPLICAS_RANGE = (4, 1024)
_STEPS_OF_GRID = 50  # of β on each side of 0, at which the error is compared with a target
_WHILE_UNCONVERGED = 3.0  # a guess at the factor by which the work must then grow
_MOST_FLIPS_COUNTED = 10**15  # correctness: sums over replicas must fit 64 bits
# By default a replica makes so many trials times n², and at least so many. But its work is capped, where a trial
# costs this much and one for each neighbour.
_TRIALS_A_PAIR, _FEWEST_TRIALS, _DEFAULT_WORK, _TRIAL_COST = 5000, 10**7, 1.4e9, 4
_TERM_COST = 0.25  # in place of that one, for each other variable of each term


def estimate(
    couplings: Any,
    *,
    fields: ArrayLike | None = None,
    q: int | None = None,
    energy_bin: float | None = None,
    sweeps: int | None = None,
    replicas: int = DEFAULT_REPLICAS,
    target_error: float | None = None,
    rng: Seed = None,
    workers: int | None = None,
    name: str = "",
) -> Spectrum:
    """The density of states of any model, by flat-histogram Monte Carlo.

    The spectrum's `curve` has errors, which cover any binning. `spectrum.replicas.converged` is true if every replica
    has crossed the same range of energies, and that range holds the extreme states that can be built without a walk.
    Otherwise a warning says so.

    Parameters
    ----------
    couplings
        A matrix as for `from_couplings`, or terms as for `from_terms`.
    fields, energy_bin
        As for `from_couplings`. Real couplings need an `energy_bin`.
    q
        The number of colours, which makes it a model as for `potts`.
    sweeps
        A replica's trials for each spin. By default all replicas together take a few CPU minutes at most.
    replicas
        Independent walkers, whose scatter gives the errors.
    target_error
        They stop once they have converged and ln Z has at most this Monte Carlo error at every β. `sweeps` is then the
        most that they make, and a warning says if it was not enough.
    rng, name
        With a card's seed and its model's name, the result is that of the card.
    workers
        Threads to use; by default all CPUs.

    Returns
    -------
    Spectrum
        Its curves have errors.

    Notes
    -----
    The number of levels times the number of sizes of a flip may be 2^23.

    Examples
    --------
    >>> from mcrel.spins import estimate
    >>> from mcrel import spins
    >>> estimate(spins.lattice((3, 3)), q=3, sweeps=50_000, rng=0)
    <Spectrum: 14 approximate levels from -18 to 0>
    """
    model = read_model(couplings, fields, q)
    recipe = estimate_recipe(model, sweeps, replicas, seed_of(rng), name, target_error, energy_bin)
    spectrum = recipe.run(workers)
    warned(
        verdict_on(spectrum, reached_target=target_error is None or largest_error(spectrum) <= target_error)
    )
    return spectrum


class Replica(Walker):
    """A walker that is judged together with the others."""

    def shortfall(self, point: Work) -> float:
        if not _have_converged(list(point.states())):
            return _WHILE_UNCONVERGED
        spectrum = estimated_spectrum(point)
        return (largest_error(spectrum) / point.target) ** 2 if is_trusted(spectrum) else _WHILE_UNCONVERGED


class TermReplica(TermWalker, Replica):
    pass


@dataclass(frozen=True, eq=False)
class GuidedReplica(TermReplica):
    """It walks a `guided_graph`, whose levels repeat the model's with this `period`."""

    period: int = 0

    version = 2

    @property
    def about(self) -> dict[str, Any]:
        return super().about | {"period": self.period}


def estimate_recipe(
    model: Hamiltonian,
    sweeps: int | None,
    replicas: int,
    seed: int,
    name: str,
    target_error: float | None = None,
    energy_bin: float | None = None,
) -> Recipe[Spectrum]:
    energy_bin, n = checked_bin(model, energy_bin), model.n
    replicas = checks.integer("replicas", replicas, low=REPLICAS_RANGE[0], high=REPLICAS_RANGE[1])
    walker, cost = _walker_of(model, energy_bin)
    trials = min(max(_TRIALS_A_PAIR * n * n, _FEWEST_TRIALS), _DEFAULT_WORK / cost)
    if sweeps is not None:
        trials = n * checks.integer("sweeps", sweeps, high=_MOST_FLIPS_COUNTED // n**2)
    settings = seed, math.ceil(trials / TRIALS_AN_ITERATION), check_target(target_error)
    return Recipe([walker(name, index, *settings) for index in range(replicas)], estimated_spectrum)


def _walker_of(model: Hamiltonian, energy_bin: float | None) -> tuple[Callable[..., Replica], float]:
    """What makes a replica, and the cost of one of its trials."""
    terms = terms_of(model)
    pairs = _graph(model) if isinstance(model, Couplings) and not energy_bin else None
    graph, ladder = term_graph(terms, energy_bin)
    known = known_range(terms, graph)
    if pairs:  # both graphs number the levels alike
        return partial(Replica, *pairs, known), _TRIAL_COST + len(pairs[0].neighbours) / model.n
    walker: Callable[..., Replica] = partial(TermReplica, graph, ladder, known, energy_bin=energy_bin)
    if guided := guided_graph(terms, graph):
        walker = partial(GuidedReplica, guided, ladder, known, energy_bin=energy_bin, period=graph.levels)
    return walker, _TRIAL_COST + _TERM_COST * (guided or graph).others.size / model.n


def estimated_spectrum(walkers: Work) -> Spectrum:
    states, about = list(walkers.states()), next(iter(walkers.records.values())).about
    log_states = about.get("log_states", len(states[0]["spins"]) * math.log(2))
    pooled = np.zeros_like(states[0]["flips"])
    for state in states:
        pooled += state["flips"]
    period = about.get("period", len(pooled))

    def by_energy(logs: Floats) -> Floats:
        return np.logaddexp.reduce(logs.reshape(-1, period), axis=0)

    walked = fit_degeneracies(pooled, log_states)
    logs = by_energy(walked)
    found = np.flatnonzero(np.isfinite(logs))
    jackknife = [
        by_energy(fit_degeneracies(pooled - state["flips"], log_states, np.isfinite(walked)))[found]
        for state in states
    ]
    # Each replica must have seen both ends, and no state that is known may lie past them.
    ends = found[0], found[-1]
    seen = [np.flatnonzero(state["seen"]) % period for state in states]
    lowest, highest = about["known_range"]
    is_whole = (
        all((own.min(), own.max()) == ends for own in seen) and ends[0] <= lowest and highest <= ends[1]
    )
    return Spectrum(
        Ladder(*about["ladder"]).energies(len(logs))[found],
        logs[found],
        generic=False,
        energy_bin=about.get("energy_bin"),
        replicas=Replicas(np.array(jackknife), bool(is_whole) and _have_converged(states)),
    )


def largest_error(spectrum: Spectrum) -> float:
    """The Monte Carlo error of ln Z in an estimate, from the highest level to the lowest."""
    assert spectrum.replicas
    mirrored = Spectrum(-spectrum.energy, spectrum.log_degeneracy, generic=False)
    beta = np.append(spectrum.beta_grid(_STEPS_OF_GRID), -mirrored.beta_grid(_STEPS_OF_GRID))
    log_z = [logsumexp(spectrum.replicas.jackknife - value * spectrum.energy, axis=1) for value in beta]
    return float(jackknife_error(np.transpose(log_z)).max())


def _have_converged(states: list[Arrays]) -> bool:
    marks = [marks_of(state["marks"])[0] for state in states]
    same_range = len({(mark.lowest, mark.highest) for mark in marks}) == 1
    return same_range and all(has_crossed(mark, LEAST_CROSSINGS) for mark in marks)


def _graph(couplings: Couplings) -> tuple[Graph, Ladder]:
    matrix, fields = couplings.matrix, couplings.fields
    levels = int(abs(matrix).sum() / 2 + np.abs(fields).sum()) + 1
    reach = int((abs(matrix).sum(axis=1) + np.abs(fields)).max())
    if levels * (2 * reach + 1) > MAX_CELLS:
        raise InputError(
            f"{levels:,} levels times {2 * reach + 1:,} sizes of a flip are past the limit of {MAX_CELLS:,}; "
            "give an energy_bin, or round the couplings to a coarser unit"
        )
    level_up = -int(np.minimum(matrix.data, 0).sum() / 2 + np.minimum(fields, 0).sum())
    rows = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.int32)
    energy_up = -matrix.sum() / 2 - fields.sum()
    ladder = Ladder(float(couplings.unit or 1), float(energy_up - 2 * level_up), 2)
    return Graph(*rows, fields.astype(np.int64), levels, level_up, reach), ladder
