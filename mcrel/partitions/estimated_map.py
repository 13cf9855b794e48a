"""The map of Fig. 3 at sizes that enumeration cannot reach, with errors from independent replicas."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import logsumexp

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.status import as_summary, warned
from mcrel.core.streams import Seed, generator, seed_of, stream
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import Loop
from mcrel.engine.work import Work
from mcrel.partitions.density_map import PLANE, plane_of, summed_map
from mcrel.partitions.strata import Enumeration, enumeration_bytes

MAX_ESTIMATED = 2000  # correctness: Σ W_m is 2^(n-1), and must fit the range of floats
MAX_BINS = 200
DEFAULT_REPLICAS, REPLICAS_RANGE = 16, (4, 1024)
QUANTITIES = ("log_n_partitions", "log_w_m")
# A replica also keeps, under these prefixes, each quantity as the other's enumeration gives it, and the largest W_m
# that each enumeration found.
_SPARE, _HEAVIEST = "spare_", "heaviest_for_"
# An axis has n to this power strata for each bin, within this range. They bear on the scatter, the time and the bits.
_STRATA_POWER, _STRATA_RANGE = 0.145, (40, 200)
# Correctness: a cell's error is trusted if the scatter of its replicas leaves so large a share of them effective.
_LEAST_EFFECTIVE_SHARE = 0.6
# Correctness: for W_m too, so many strata keep a partition picked by number. Otherwise one with a far larger W_m would
# always take the place of its neighbour, and the scatter would not show the loss.
_BY_NUMBER_FOR_W_M = 0.5
# Correctness: the error allows for this much of a partition that no replica kept. Leaving out one replica lowers the
# jackknife's sum to no less than this share.
_MISSED_PARTITIONS, _LEAST_REST = 0.4, 0.01
# Correctness: one partition may hold most of a cell's W_m, so a replica's scatter is taken to include this much of the
# heaviest. The median error around a cell counts as so many degrees of freedom.
_MISSED_HEAVIEST, _NEIGHBOURS_DEGREES = 0.5, 8
# Speed: an enumeration has one turn for so many points, each over sizes of parts in the same ratio.
_POINTS_A_TURN = 100
# Memory: at u points both sums are at most u ln u, and one is below the other. So one stratum in six can fill.
_STRATA_A_FILLED = 6


def estimate_density(
    n: int, *, bins: int = 100, replicas: int = DEFAULT_REPLICAS, rng: Seed = None, workers: int | None = None
) -> xr.Dataset:
    """The map of `density`, estimated for sizes that enumeration cannot reach.

    Where a few replicas carry a cell, its error cannot be trusted, and its `status` and a warning say so. With
    a card's seed as `rng`, the result is that of the card.

    Parameters
    ----------
    n
        The number of points in the sample.
    bins
        The number of cells on each axis. Finer cells get finer strata, which take longer and leave fewer uncertain.
    replicas
        Independent estimates, whose scatter gives the errors.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        The natural logarithms `log_n_partitions` and `log_w_m` over (resolution, relevance), each with its `_error`
        and `_trusted`. Both are NaN in the same cells, where no partition was found.

    Notes
    -----
    n is at most 2,000, with at most 200 bins and 4 to 1,024 replicas.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> from mcrel.partitions import estimate_density
    >>> with warnings.catch_warnings(action="ignore"):  # `status` marks the cells whose errors are uncertain
    ...     cells = estimate_density(200, bins=20, rng=1)
    >>> round(float(np.log10(np.exp(cells.log_n_partitions).sum())), 1)  # p(200) is 4·10^12
    12.6
    """
    return warned(estimate_recipe(n, bins, replicas, seed_of(rng)).run(workers))


def estimate_recipe(n: int, bins: int, replicas: int, seed: int) -> Recipe[xr.Dataset]:
    n = checks.integer("n", n, high=MAX_ESTIMATED, advice="frontier and most_relevant go much further")
    bins = checks.integer("bins", bins, high=MAX_BINS)
    replicas = checks.integer("replicas", replicas, low=REPLICAS_RANGE[0], high=REPLICAS_RANGE[1])
    return Recipe([_MapReplica(n, bins, seed, index) for index in range(replicas)], pooled_map)


def finish(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    """The map of a partitions run, summed or estimated, and how far its table is."""
    blocks, table = work.where(role="map"), work.where(role="table")
    groups = {
        "summary": summed_map(blocks)
        if blocks.records
        else as_summary(xr.Dataset(), "partitions", unfinished=not work.is_finished)
    }
    if (replicas := work.where(role="replica")).records:
        groups["summary"] = pooled_map(replicas)
    if table.records:
        progress = {
            "first_row": ("block", table.axes("first")["first"]),
            "rows_done": ("block", table.row_counts()),
        }
        groups |= {"table": xr.Dataset(), "progress": xr.Dataset(progress)}
    return groups


class _MapReplica(Loop):
    """One enumeration for each of the `QUANTITIES`."""

    version = 2

    def __init__(self, n: int, bins: int, seed: int, index: int) -> None:
        edges = np.geomspace(max(n, 2), 2, n // _POINTS_A_TURN + 2).round().astype(int).tolist()
        self._sizes = [range(high, low, -1) for high, low in pairwise(edges)]
        about = {"role": "replica", "n": n, "bins": bins}
        super().__init__(f"replica/{n}/{bins}/{index}", about, len(QUANTITIES) * len(self._sizes))
        self._n, self._bins, self._seed = n, bins, seed
        self._side = int(np.clip(n**_STRATA_POWER * bins, *_STRATA_RANGE))
        self.first_budget = self.length if n <= _POINTS_A_TURN else 1

    @property
    def kept_memory(self) -> int:
        return enumeration_bytes(self._n, self._side) // _STRATA_A_FILLED

    @property
    def memory(self) -> int:
        return super().memory + enumeration_bytes(self._n, self._side)

    def start(self) -> Arrays:
        return {"stream": stream(self._seed, self.key)}

    def take_turns(self, state: Arrays, turns: range) -> None:
        stages = len(self._sizes)
        for quantity, by_number in enumerate((1.0, _BY_NUMBER_FOR_W_M)):
            if due := [turn % stages for turn in turns if turn // stages == quantity]:
                name, other = QUANTITIES[quantity], QUANTITIES[1 - quantity]
                shifts = generator(self._seed, f"{self.key}/shifts/{quantity}").random(2)
                enumeration = Enumeration(self._n, self._side, shifts, by_number, state)
                state.pop("kept", None)
                for stage in due:
                    enumeration.add_parts(self._sizes[stage], state["stream"])
                if due[-1] < stages - 1:
                    state.update(enumeration.arrays())
                else:
                    maps = enumeration.log_maps(self._bins)
                    state[name] = maps[quantity]
                    state[_SPARE + other] = maps[1 - quantity]
                    state[_HEAVIEST + name] = maps[-1]
                del enumeration  # before the next one is made

    def result(self, state: Arrays) -> Arrays:
        return {
            prefix + name: state[prefix + name] for prefix in ("", _SPARE, _HEAVIEST) for name in QUANTITIES
        }


def pooled_map(replicas: Work) -> xr.Dataset:
    """From the replicas that are finished."""
    n, bins = replicas.shared("n"), replicas.shared("bins")
    states = list(filter(None, replicas.final_states()))

    def stacked(name: str) -> Floats:
        return np.reshape([state[name] for state in states], (-1, bins, bins))

    with np.errstate(all="ignore"):
        counts, weights = (_pooled(stacked(name), stacked(_SPARE + name)) for name in QUANTITIES)
        is_found = np.isfinite(counts.log_mean) & np.isfinite(weights.log_mean)
        heaviest = np.maximum(*(stacked(_HEAVIEST + name) for name in QUANTITIES)).max(
            axis=0, initial=-math.inf
        )
        heaviest_share = np.where(np.isfinite(heaviest), np.exp(heaviest - weights.log_mean), 1).clip(max=1)
        unseen = _MISSED_PARTITIONS * np.exp(-counts.log_mean).clip(max=1)
        unseen_weight = np.maximum(unseen, _MISSED_HEAVIEST * heaviest_share / np.sqrt(len(states)))
    cells = {}
    for name, pooled, allowance in zip(QUANTITIES, (counts, weights), (unseen, unseen_weight), strict=True):
        cells[name] = PLANE, np.where(is_found, pooled.log_mean, math.nan)
        cells[f"{name}_error"] = PLANE, np.where(is_found, np.hypot(pooled.error, allowance), math.nan)
        cells[f"{name}_trusted"] = PLANE, is_found & pooled.is_even & (len(states) >= REPLICAS_RANGE[0])
    found = xr.Dataset(cells, plane_of(n, bins), {"n": n, "replicas": len(states)})
    return as_summary(found, "partitions", PLANE, unfinished=not replicas.is_finished)


class _PooledCells(NamedTuple):
    log_mean: Floats
    error: Floats
    is_even: NDArray[np.bool_]  # many replicas carry the mean


def _pooled(own: Floats, spare: Floats) -> _PooledCells:
    """Of one quantity, by (replica, cell). Where only the other quantity's enumerations found a cell, they stand in."""
    has_own = np.isfinite(own).any(axis=0)
    logs = np.where(has_own, own, spare)
    total = logsumexp(logs, axis=0)
    shares = np.exp(logs - total)  # NaN where no replica found the cell
    is_even = has_own & (1 / (shares**2).sum(axis=0) >= _LEAST_EFFECTIVE_SHARE * len(logs))
    return _PooledCells(
        total - np.log(len(logs)), _moderated(_jackknife_error(shares), len(logs) - 1), is_even
    )


def _moderated(errors: Floats, degrees: int) -> Floats:
    """Among thousands of cells, the replicas of some agree by chance. Raise their errors towards their neighbours'."""
    is_known = np.isfinite(errors)
    around = sliding_window_view(np.pad(errors, 1, constant_values=math.nan), (3, 3))[is_known].reshape(-1, 9)
    typical = np.full_like(errors, math.nan)
    typical[is_known] = np.nanmedian(around, axis=1)
    variances = (degrees * errors**2 + _NEIGHBOURS_DEGREES * typical**2) / (degrees + _NEIGHBOURS_DEGREES)
    return np.maximum(errors, np.sqrt(variances))


def _jackknife_error(shares: Floats) -> Floats:
    """Of the logarithm of a mean, given each replica's share of it. It is large where one replica carries the mean."""
    if len(shares) < 2:
        return np.full(shares.shape[1:], math.nan)
    return np.log(np.maximum(1 - shares, _LEAST_REST)).std(axis=0) * math.sqrt(len(shares) - 1)
