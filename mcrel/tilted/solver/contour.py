"""The weight of one band as a contour integral, in a time that does not grow with n.

The probability that the total T is n is the mean of its Fourier transform around a circle. One state of class c has
p_c(q) = w_c(q) e^(θq) / N_c, and a transform for its counts below the band, and one for those inside it:

    b_c(z) = Σ_below p_c(q) e^(z (q - μ_c))              i_c(z) = Σ_inside p_c(q) e^(z (q - μ_c - h)) / u

Some state must be inside, so the transform of the band is a difference. `transform` finds it without subtracting:

    u e^(zh) F(z) = Π_c (b_c + u e^(zh) i_c)^(M_c) - Π_c b_c^(M_c)

The fluid has F = Π_c b_c^(M_c), with u = 1 and h = 0. If only one state can be inside, N_c sums over the counts below,
and F keeps the terms of first order in the i_c. With φ_j = 2π j / L, the trapezoid rule gives the weight of the band:

    Ω = A / L · Σ_j F(i φ_j) e^(i φ_j x),        A = u e^(-θn) Π_c N_c^(M_c),        x = Σ_c M_c μ_c + h - n

That is exact, but for totals that differ from n by a multiple of L, and for the frequencies that are left out.
`_quadrature` bounds both.

    M_c, N_c    the states of a class, and the norm of one             sizes, exp(log_norms)
    μ_c         the mean count of a free state                         free_mean
    h           the points that it adds to force one state inside      lift
    u           about the probability that some state is inside        exp(log_unit)
    A, x        the scale, and the mean of T - n                       exp(log_scale), excess
    L, j        the period, and the number of a frequency              period, up to waves
    z           i φ_j, or a real rate t for a bound                    exponents
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erfc

from mcrel.core.checks import Floats
from mcrel.tilted.bands import Band, Landscape
from mcrel.tilted.solver import transform as kernels
from mcrel.tilted.solver.band_sum import BandSum
from mcrel.tilted.solver.transform import BELOW, INSIDE, Complexes, Frame, Parts, Probes
from mcrel.tilted.weights import slope

# Correctness: what may be left out, and what rounding costs, relative to the height of the total's distribution.
_LEFT_OUT, _ROUNDING = 1e-14, 3e-15
_GOOD_ERROR, _GOOD_ERROR_A_POINT = 1e-10, 3e-14
# Correctness: a filter falls from 1 to 0, to within rounding, as erfc of this times the distance from its middle.
_FILTER_STEEPNESS = 11.0
# Correctness: filters reach this frequency, in units of one over the total's spread, and over an inner hill's width.
_LEAST_FILTER, _LEAST_FILTER_OF_COMB = 100.0, 100.0
# The rest bears only on speed. Bounds are tried at these frequencies and rates, in units of one over the spread.
_FREQUENCIES = 8 * 1.3 ** np.array([0, 1, 2, 3, 4, 6, 8, 10, 13, 16, 20, 24, 28, 32])
_LEAST_RATE, _RATES = 2.0**-9, 14
_MOST_WAVES, _MOST_WAVES_ONCE_GOOD = 2**15, 2**12
_AIM = 0.3  # filters are refined to this part of a good error
_MOST_WAVES_SQUARED = 2**32  # over all classes; a class can need as many nodes as there are waves
_NATS_PAST_N = 2.0


class _Quadrature(NamedTuple):
    period: int
    waves: int  # that leave out next to nothing
    height: float  # about that of the total's distribution at its top
    mean_square: float  # of S, as the frame measures it


def good_error(n: int) -> float:
    """The share of a weight that an integral may be off by. Rounding in ln w, which is about n ln n, sets the limit."""
    return _GOOD_ERROR + _GOOD_ERROR_A_POINT * n


def integrate_band(landscape: Landscape, band: Band, log_found: float, log_tolerance: float) -> BandSum:
    """To within a `good_error` of its own weight, or e^log_tolerance of that found so far, unless that takes long."""
    return _Contour(landscape, band).integrate(log_found, log_tolerance)


class _Contour:
    def __init__(self, landscape: Landscape, band: Band) -> None:
        self.band, self.weights, self.nodes = band, landscape.weights, landscape.nodes
        self.parts = _parts_of(landscape, band)
        moments = np.empty((len(self.weights.sizes), 2, kernels.COLUMNS))
        kernels.part_moments(self.weights, self.parts, self.nodes, moments)
        self._set_frame(*np.moveaxis(moments[..., : kernels.INNER_WIDTH], -1, 0))
        self.comb_width = self._comb_width(moments)

    def _comb_width(self, moments: Floats) -> float:
        """Of the narrowest teeth that the total's distribution can have. One state that is a bell blurs them."""
        sizes, inside = self.weights.sizes, self.frame.shares[:, INSIDE]
        has_one_below = (sizes * inside < _LEFT_OUT) | ((sizes > 1) & (2 * self.band.low > self.weights.n))
        blur = moments[has_one_below, BELOW, kernels.BELL_WIDTH].max(initial=0)
        return float(max(moments[..., kernels.INNER_WIDTH][self.parts.exist].min(), blur))

    def _set_frame(
        self, log_mass: Floats, mean: Floats, mean_s: Floats, variance: Floats, covariance: Floats
    ) -> None:
        """Scale each free state to a weight of 1, and measure it from its mean. A condensate has its own mean."""
        sizes, n, has_condensate = self.weights.sizes, self.weights.n, self.band.low > 0
        only_one = 2 * self.band.low > n
        log_free = np.where([True, not only_one], log_mass, -math.inf)
        log_norms = np.logaddexp(*log_free.T)
        probabilities = np.exp(log_free - log_norms[:, None])
        log_in_band = log_mass[:, INSIDE] - log_norms
        # SciPy's logsumexp would take longer to check its arguments than all the rest of this method.
        log_condensates = np.logaddexp.reduce(log_in_band + np.log(sizes)) if has_condensate else 0.0
        log_unit = log_condensates if only_one else min(log_condensates, 0.0)
        # Where free states seldom reach the band, one of them is made to. This is how often, for each class.
        forced = sizes * np.exp(
            log_in_band - log_condensates - (0.0 if only_one else math.exp(log_condensates))
        )

        free_mean, free_s = (probabilities * mean).sum(axis=1), (probabilities * mean_s).sum(axis=1)
        apart, apart_s = mean - free_mean[:, None], mean_s - free_s[:, None]
        states = sizes[:, None] * probabilities + np.outer(forced, [0, 1]) - forced[:, None] * probabilities
        within = sizes[:, None] * probabilities * apart
        total_variance = np.sum(states * variance + within * apart)
        s_per_point = float(np.sum(states * covariance + within * apart_s) / max(total_variance, _LEFT_OUT))
        self.lift = float(forced @ apart[:, INSIDE])
        self.lift_s = float(forced @ apart_s[:, INSIDE]) - s_per_point * self.lift
        free_s -= s_per_point * free_mean
        self.frame = Frame(
            np.column_stack([probabilities[:, BELOW], np.exp(log_in_band - log_unit)]),
            probabilities[:, INSIDE].copy(),
            np.add.outer(free_mean, [0, self.lift]),
            np.add.outer(free_s, [0, self.lift_s]),
            s_per_point,
        )
        self.spread = max(math.sqrt(max(total_variance, 0.0)), 1.0)
        self.log_second_condensate = -math.inf if only_one or not has_condensate else log_unit
        self.log_scale = float(log_norms @ sizes + log_unit - self.band.theta * n)
        self.excess = float(sizes @ free_mean) + self.lift - n
        self.centre = float(sizes @ free_s) + self.lift_s + s_per_point * n

    def integrate(self, log_found: float, log_tolerance: float) -> BandSum:
        quadrature, good = self._quadrature(), _AIM * good_error(self.weights.n)
        step, floor = 2 * math.pi / quadrature.period, (_LEFT_OUT + _ROUNDING) * quadrature.height
        negligible, good_for_total = np.exp(
            np.minimum(log_found - self.log_scale + np.array([log_tolerance, math.log(good)]), 0.0)
        )
        most = min(_MOST_WAVES, math.isqrt(_MOST_WAVES_SQUARED // len(self.weights.sizes)))
        waves = math.ceil(max(_LEAST_FILTER / self.spread, _LEAST_FILTER_OF_COMB / self.comb_width) / step)
        sums, error = np.zeros(3), math.inf
        while error > max(good * sums[0], negligible, floor) and min(waves, quadrature.waves) <= most:
            if quadrature.waves <= min(2 * waves, most):
                sums, error = self._terms(step, quadrature.waves).sum(axis=1) / quadrature.period, 0.0
                break
            terms = self._terms(step, waves) / quadrature.period
            sums, coarser = (terms @ _filter(waves, reach) for reach in (waves, waves / 2))
            errors = np.abs(sums - coarser) / np.sqrt(quadrature.mean_square + _LEFT_OUT) ** np.arange(3)
            error, waves = float(errors.max()), 2 * waves
            if error <= good_for_total:
                most = min(most, _MOST_WAVES_ONCE_GOOD)
        return self._band_sum(sums, error + floor, quadrature.mean_square)

    def _band_sum(self, sums: Floats, error: float, mean_square: float) -> BandSum:
        probability, first, second = sums.tolist()
        low, high, log_lost = self.band.low, self.band.high, self.log_scale + math.log(error)
        if not probability > error:
            log_lost = min(log_lost + math.log(2), self.band.log_bound)
            return BandSum(low, high, -math.inf, 0.0, 0.0, log_lost, mean_square)
        variance = max(second / probability - (first / probability) ** 2, 0.0)
        log_weight = self.log_scale + math.log(probability)
        return BandSum(
            low, high, log_weight, self.centre + first / probability, variance, log_lost, mean_square
        )

    def _quadrature(self) -> _Quadrature:
        """The period L, and the frequency past which nothing matters.

        By Chernoff's bound, the totals at least L above n (for t > 0) or below it (for t < 0) weigh at most
        F(t) e^(tx - |t| L). So L ≥ [ln F(t) + tx - ln ε] / |t| on each side, at the best of the `rates` t. The first
        two terms are `log_growth`, and ε is a quarter of the share `_LEFT_OUT` of the `height`.
        """
        frequencies = np.minimum(_FREQUENCIES / self.spread, math.pi)
        probes = Probes(0.0, 1, _LEAST_RATE / self.spread, _RATES, frequencies)
        rates = np.outer([1, -1], probes.least_rate * 2.0 ** np.arange(_RATES))
        columns = self._transform(probes, np.concatenate([[0], rates.ravel(), 0 * frequencies])).real
        mass, growth, bounds = np.split(columns[0], [1, 1 + rates.size])
        height = mass.item() / self.spread
        with np.errstate(all="ignore"):
            log_growth = np.log(growth.reshape(rates.shape) + _ROUNDING) + rates * self.excess
            reaches = (log_growth - math.log(_LEFT_OUT * height / 4)) / np.abs(rates)
        reach = np.where(np.isnan(reaches), math.inf, reaches).min(axis=1).max()
        period = 2 * math.ceil(min(reach, 2.0 * self.weights.n * self.weights.n_states) / 2) + 1
        # Rounding hides a bound that is smaller than this. It falls no slower at higher frequencies.
        enough = frequencies[bounds <= max(_LEFT_OUT * height / 2, _ROUNDING * mass.item())]
        waves = min(math.ceil(enough.min(initial=math.pi) * period / (2 * math.pi)), period // 2) + 1
        return _Quadrature(period, waves, height, max(float(columns[2, 0]) / mass.item(), 0.0))

    def _terms(self, step: float, waves: int) -> Floats:
        """Re F(i φ_j) e^(i φ_j x), by moment and j. For j > 0 it is doubled, as it stands for -j too."""
        exponents: Complexes = 1j * step * np.arange(waves, dtype=np.complex128)
        terms = self._transform(Probes(step, waves, 0.0, 0, np.empty(0)), exponents)
        return (terms * np.exp(exponents * self.excess)).real * np.where(exponents, 2, 1)

    def _transform(self, probes: Probes, exponents: Complexes) -> Complexes:
        """`exponents` has the z of each column, which is the mean of exp(z d)."""
        with np.errstate(over="ignore", invalid="ignore"):
            factors = np.exp(self.log_second_condensate + exponents.astype(complex) * self.lift)
            second_condensate = np.outer(self.lift_s ** np.arange(3), factors)
        whole = kernels.transform(self.weights, self.parts, self.frame, probes, second_condensate, self.nodes)
        whole[BELOW, 0] += 1
        return whole[INSIDE if self.band.low else BELOW]


def _parts_of(landscape: Landscape, band: Band) -> Parts:
    """A band that ends at n is carried past it. That adds no sample, and keeps the total's distribution smooth at n."""
    weights, high = landscape.weights, band.high
    if high == weights.n:
        rise = max(slope(weights, 0, high) + band.theta, _LEFT_OUT)
        further = int(min((high - band.low) / 2, _NATS_PAST_N / rise))
        # ln w may bend upwards, and a hill past n would then outweigh the band.
        while further * (slope(weights, 0, high + further) + band.theta) > 2 * _NATS_PAST_N:
            further //= 2
        high += further
    below = (0, min(band.low - 1, band.cap) if band.low else high)
    exist = np.column_stack([np.ones(len(weights.sizes), bool), np.isfinite(band.log_inside)])
    return Parts(band.theta, np.array([below, (band.low, high)]), exist)


def _filter(waves: int, reach: float) -> Floats:
    """It smooths the total's distribution, and so leaves it as it is wherever it is smooth already."""
    return erfc(_FILTER_STEEPNESS * (np.arange(waves) / reach - 0.5)) / 2
