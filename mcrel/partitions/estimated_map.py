"""The map of Fig. 3 at sizes that enumeration cannot reach, with errors from independent replicas."""

import math
from itertools import pairwise

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.datasets import described
from mcrel.base.recipe import Recipe
from mcrel.base.states import Arrays
from mcrel.base.streams import Seed, seed_of, stream
from mcrel.base.tasks import Loop
from mcrel.base.work import Work
from mcrel.partitions.density_map import PLANE, plane_of
from mcrel.partitions.strata import Enumeration, enumeration_bytes

MAX_ESTIMATED = 2000  # correctness: Σ W_m is 2^(n-1), and must fit the range of floats
MAX_BINS = 200
DEFAULT_REPLICAS, REPLICAS_RANGE = 16, (4, 1024)
QUANTITIES = ("log_n_partitions", "log_w_m")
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
# Speed: an enumeration has one turn for so many points, each over sizes of parts in the same ratio.
_POINTS_A_TURN = 100
# Memory: at u points both sums are at most u ln u, and one is below the other. So one stratum in six can fill.
_STRATA_A_FILLED = 6


def estimate_density(
    n: int, *, bins: int = 100, replicas: int = DEFAULT_REPLICAS, rng: Seed = None, workers: int | None = None
) -> xr.Dataset:
    """The map of `density`, estimated for sizes that enumeration cannot reach.

    Where a few replicas carry a cell, its error cannot be trusted, and the result says so. With a card's seed as
    `rng`, the result is that of the card.

    Parameters
    ----------
    n
        The number of points in the sample.
    bins
        The number of cells on each axis.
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
        and `_trusted`. They are NaN where no partition was found.

    Notes
    -----
    n is at most 2,000, with at most 200 bins and 4 to 1,024 replicas.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.partitions import estimate_density
    >>> cells = estimate_density(200, bins=20, rng=1)
    >>> round(float(np.log10(np.exp(cells.log_n_partitions).sum())), 1)  # p(200) is 4·10^12
    12.6
    """
    return estimate_recipe(n, bins, replicas, seed_of(rng)).run(workers)


def estimate_recipe(n: int, bins: int, replicas: int, seed: int) -> Recipe[xr.Dataset]:
    n = checks.integer("n", n, high=MAX_ESTIMATED, advice="frontier and most_relevant go much further")
    bins = checks.integer("bins", bins, high=MAX_BINS)
    replicas = checks.integer("replicas", replicas, low=REPLICAS_RANGE[0], high=REPLICAS_RANGE[1])
    return Recipe([_Replica(n, bins, seed, index) for index in range(replicas)], pooled_map)


class _Replica(Loop):
    """One enumeration for each of the `QUANTITIES`."""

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
                enumeration = Enumeration(self._n, self._side, by_number, state)
                state.pop("kept", None)
                for stage in due:
                    enumeration.add_parts(self._sizes[stage], state["stream"])
                if due[-1] < stages - 1:
                    state.update(enumeration.arrays())
                else:
                    state[QUANTITIES[quantity]] = enumeration.log_maps(self._bins)[quantity]
                del enumeration  # before the next one is made

    def result(self, state: Arrays) -> Arrays:
        return {name: state[name] for name in QUANTITIES}


def pooled_map(replicas: Work) -> xr.Dataset:
    """From the replicas that are finished."""
    n, bins, states = (
        replicas.shared("n"),
        replicas.shared("bins"),
        list(filter(None, replicas.final_states())),
    )
    logs = {name: np.reshape([state[name] for state in states], (-1, bins, bins)) for name in QUANTITIES}
    cells = {}
    with np.errstate(all="ignore"):
        unseen = _MISSED_PARTITIONS * np.minimum(
            len(states) * np.exp(-logsumexp(logs["log_n_partitions"], axis=0)), 1
        )
        for name in QUANTITIES:
            total = logsumexp(logs[name], axis=0)
            shares = np.exp(logs[name] - total)  # NaN where no replica found the cell
            is_even = 1 / (shares**2).sum(axis=0) >= _LEAST_EFFECTIVE_SHARE * len(states)
            cells[name] = PLANE, np.where(np.isfinite(total), total - np.log(len(states)), math.nan)
            cells[f"{name}_error"] = PLANE, np.hypot(_jackknife_error(shares), unseen)
            cells[f"{name}_trusted"] = PLANE, is_even & (len(states) >= REPLICAS_RANGE[0])
    return described(xr.Dataset(cells, plane_of(n, bins), {"n": n, "replicas": len(states)}))


def _jackknife_error(shares: Floats) -> Floats:
    """Of the logarithm of a mean, given each replica's share of it. It is large where one replica carries the mean."""
    if len(shares) < 2:
        return np.full(shares.shape[1:], math.nan)
    return np.log(np.maximum(1 - shares, _LEAST_REST)).std(axis=0) * math.sqrt(len(shares) - 1)
