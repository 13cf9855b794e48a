"""The Boltzmann distribution over a list of energy levels: its averages, and the β at which one of them peaks."""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers

# All of these bear on correctness.
_UNDERFLOW = -740.0
# β ΔE is first felt at about the first of these nats. Past the second, only the ground state is left.
_FIRST_FELT, _FROZEN = 0.25, 30
_SCALES_PER_E_FOLD = 3
# Neighbours in the search for a peak differ by at most this many standard deviations of the energy.
_STEP = 0.25
# Binning few levels makes the relevance jump with β. Its teeth need steps of this share of a bin, within limits.
_STEP_IN_BINS, _LEAST_STEP, _FEW_LEVELS = 0.1, 0.01, 2000
# From so many levels on, an interval whose ends explain its fall in energy is taken to hide no peak of the variance.
_VERY_MANY_LEVELS = 10**5
# Rounding moves an energy by up to this share of a bin. It is just under a half, so that two levels never meet.
_LARGEST_ROUNDING = 0.499
ERRORS_IN_WORST_CASE = 2  # the error of binning is the largest change that it could make, over this
# The grid is trusted to show each peak to within this share of its height.
_RIVAL_SHARE = 0.1
_MOST_RIVALS = 12
_PRECISION = 1e-9


class Averages(NamedTuple):
    log_z: float
    resolution: float
    relevance: float
    noise: float
    specific_heat: float
    mean_energy: float
    energy_var: float


QUANTITIES = Averages._fields


class Boltzmann(NamedTuple):
    """The distribution at one β, over the levels that have any probability there."""

    levels: Integers
    log_probability: Floats


class _Node(NamedTuple):
    """One β of the search for a peak, and the range of levels that matter there."""

    beta: float
    averages: Averages
    first: int
    stop: int


def _divergence(hot: _Node, cold: _Node) -> float:
    return (cold.beta - hot.beta) * (hot.averages.mean_energy - cold.averages.mean_energy)


def _unexplained(hot: _Node, cold: _Node) -> float:
    """The part of the divergence that the variances at the ends do not account for, as d⟨E⟩/dβ = -Var E."""
    variance = (hot.averages.energy_var + cold.averages.energy_var) / 2
    return abs(_divergence(hot, cold) - (cold.beta - hot.beta) ** 2 * variance)


def _most_relevance(hot: _Node, cold: _Node) -> float:
    """Between two β: the entropy of a uniform distribution over all levels that matter there."""
    return math.log(max(hot.stop, cold.stop) - min(hot.first, cold.first))


@dataclass(frozen=True, eq=False)
class Levels:
    """Rising energies. A log degeneracy of -inf stands for a level that is absent."""

    energy: Floats
    log_degeneracy: Floats

    def distribution(self, beta: float) -> Boltzmann:
        energy, log_degeneracy = self.energy, self.log_degeneracy
        ground = energy[np.isfinite(log_degeneracy)][0 if beta >= 0 else -1]
        # Measured from the likeliest level, nothing overflows and a small probability keeps its digits.
        with np.errstate(over="ignore"):
            top = int(np.argmax(log_degeneracy - np.abs(beta * (energy - ground))))
            logs = log_degeneracy - log_degeneracy[top] - beta * (energy - energy[top])
        levels = np.flatnonzero(logs > _UNDERFLOW)
        return Boltzmann(levels, logs[levels] - math.log1p(np.exp(logs[levels[levels != top]]).sum()))

    def table(self, beta: Floats, bin_width: float | None = None) -> Floats:
        """A row for each of the `Averages`."""
        from mcrel.spectrum.averages import averages  # it imports Numba, which showing a result must not

        return averages(*self._in_blocks, np.array(beta, float), bin_width or 0.0)

    @cached_property
    def _in_blocks(self) -> tuple[Floats, Floats, Floats]:
        """As copies, since a kernel is compiled anew for arrays that are read-only or strided."""
        from mcrel.spectrum.averages import block_maxima

        return np.array(self.energy), np.array(self.log_degeneracy), block_maxima(self.log_degeneracy)

    def averages(self, beta: float, bin_width: float | None = None) -> Averages:
        return Averages(*self.table(np.array([beta]), bin_width)[:, 0].tolist())

    def binning_errors(self, beta: float, bin_width: float | None, energy_bin: float) -> Floats:
        """Of the `Averages`, if the energies were rounded to multiples of `energy_bin`.

        The roundings need not cancel: all states of a level may share one, and neighbouring levels nearly so. So each
        level is moved to whichever edge of its bin changes an average most, to first order.
        """
        distribution, rounding = self.distribution(beta), _LARGEST_ROUNDING * energy_bin
        part = Levels(self.energy[distribution.levels], self.log_degeneracy[distribution.levels])
        centre = part.averages(beta, bin_width)
        probability, excess = np.exp(distribution.log_probability), part.energy - centre.mean_energy
        gradients = [
            excess * math.copysign(1, beta),  # of the resolution and the mean
            2 * excess - beta * (excess**2 - centre.energy_var),  # of the variance
            probability @ distribution.log_probability - distribution.log_probability,  # of the relevance
        ]
        nats, split = abs(beta) * rounding, 0.0
        if bin_width:  # it then changes in jumps, as levels cross the edge of a bin
            cost = (part.log_degeneracy - distribution.log_probability) / bin_width
            gradients += [cost % 1 - 0.5, cost % 2 - 1]
            # An edge may also divide a level. A cost moves with its own energy and with ln Z.
            split = probability[np.abs(cost - np.rint(cost)) * bin_width < 2 * nats].max(initial=0)
        moved = [
            levels.averages(beta, bin_width)
            for gradient in gradients
            for levels in part.moved_apart(gradient > 0, energy_bin)
        ]
        # To second order, a level's states may differ among themselves and the likeliest level may change. Neither
        # can move more entropy than there is.
        most = max(averages.resolution for averages in moved)
        lost = float(probability @ np.clip(part.log_degeneracy, 0, nats * nats / 2))
        mixed, heat = min(nats * nats / 2 + split, most), min(nats, most) ** 2
        worst = np.abs(np.array(moved) - centre).max(axis=0)
        worst += Averages(0, lost, mixed, lost + mixed, heat, 0, heat / beta / beta if beta else rounding**2)
        common_shift = Averages(nats, 0, 0, 0, 0, rounding, 0)
        return np.maximum(worst, common_shift) / ERRORS_IN_WORST_CASE

    def moved_apart(self, chosen: NDArray[np.bool_], energy_bin: float) -> Iterator["Levels"]:
        """With the chosen levels at one edge of their bins and the others at the other, both ways round."""
        for rounding in (_LARGEST_ROUNDING * energy_bin, -_LARGEST_ROUNDING * energy_bin):
            energy = self.energy + np.where(chosen, rounding, -rounding)
            order = np.argsort(energy, kind="stable")
            yield Levels(energy[order], self.log_degeneracy[order])

    def scales(self) -> Floats:
        """β = 0, and values in even ratios from where the widest gap is first felt to where all is frozen."""
        present = np.isfinite(self.log_degeneracy)
        energy, logs = self.energy[present], self.log_degeneracy[present]
        if len(energy) == 1:
            return np.array([0.0, 1.0])
        first = _FIRST_FELT / (energy[-1] - energy[0])
        last = np.max((_FROZEN + np.abs(logs[1:] - logs[0])) / (energy[1:] - energy[0]))
        return np.append(0.0, np.geomspace(first, last, 2 + int(_SCALES_PER_E_FOLD * math.log(last / first))))

    def beta_of_peak(self, quantity: str, bin_width: float | None) -> float:
        """The β ≥ 0 at which one of the `Averages` is largest.

        A peak can hide only between two β whose distributions differ. Δβ Δ⟨E⟩ is their symmetric Kullback-Leibler
        divergence, and bounds that of all distributions between them, so intervals are halved until it is small.
        Those that cannot hold the peak are spared, as a large model would have tens of thousands.
        """
        step = _STEP
        if bin_width and len(self.energy) <= _FEW_LEVELS:
            step = min(max(_STEP_IN_BINS * bin_width, _LEAST_STEP), _STEP)
        nodes = [self._node(beta, bin_width) for beta in self.scales().tolist()]
        of_relevance, best = quantity == "relevance", max(node.averages.relevance for node in nodes)
        trusts_smoothness = not of_relevance and len(self.energy) >= _VERY_MANY_LEVELS
        waiting = sorted((-_most_relevance(hot, cold), hot, cold) for hot, cold in pairwise(nodes))
        while waiting and not (of_relevance and -waiting[0][0] < best):
            _, hot, cold = heapq.heappop(waiting)
            if (
                _divergence(hot, cold) > step**2
                and hot.beta < (beta := (hot.beta + cold.beta) / 2) < cold.beta
            ):
                nodes.append(middle := self._node(beta, bin_width))
                best, halves = max(best, middle.averages.relevance), ((hot, middle), (middle, cold))
                if not (
                    trusts_smoothness
                    and all(_unexplained(*pair) < step**2 for pair in ((hot, cold), *halves))
                ):
                    for half in halves:
                        heapq.heappush(waiting, (-_most_relevance(*half), *half))
        nodes.sort(key=lambda node: node.beta)
        grid = [node.beta for node in nodes]

        def height(beta: float) -> float:
            return float(getattr(self.averages(beta, bin_width), quantity))

        heights = [getattr(node.averages, quantity) for node in nodes]
        return _highest_peak(np.array(grid), np.array(heights), height)

    def _node(self, beta: float, bin_width: float | None) -> _Node:
        from mcrel.spectrum.averages import levels_in_play

        averages = self.averages(beta, bin_width)
        return _Node(beta, averages, *levels_in_play(*self._in_blocks, beta, averages.log_z))


def _highest_peak(grid: Floats, heights: Floats, height: Callable[[float], float]) -> float:
    """Where `height` is largest, given its `heights` on a rising `grid` that resolves every peak.

    The highest point of the grid need not lie on the highest peak, so each peak that could be is climbed.

    >>> def two_peaks(x):
    ...     return max(1 - (x - 1) ** 2, 1.02 - (x - 3.2) ** 2)
    >>> grid = np.arange(5.0)
    >>> round(_highest_peak(grid, np.array([two_peaks(x) for x in grid]), two_peaks), 6)
    3.2
    """
    from scipy.optimize import minimize_scalar

    padded = np.pad(heights, 1, constant_values=-np.inf)
    is_top = (heights > padded[:-2]) & (heights >= padded[2:])
    rivals = np.flatnonzero(is_top & (heights >= heights.max() - _RIVAL_SHARE * abs(heights.max())))
    summits = []
    for top in rivals[np.argsort(-heights[rivals], kind="stable")][:_MOST_RIVALS]:
        bounds = grid[max(top - 1, 0)], grid[min(top + 1, len(grid) - 1)]
        climbed = minimize_scalar(
            lambda x: -height(x), bounds=bounds, options={"xatol": _PRECISION * abs(bounds[1])}
        )
        summits += [(heights[top], grid[top]), (-climbed.fun, climbed.x)]
    return float(max(summits, key=lambda summit: summit[0])[1])
