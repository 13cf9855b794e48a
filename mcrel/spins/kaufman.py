"""The spectrum of the periodic square ferromagnet, from Kaufman's Z. docs/derivations/lattices.md has the method.

Here Z(x) = Σ g(d) x^d, where d is the number of broken bonds and x = e^(-2β). The distribution of d at one β is the
Fourier transform of Z on a circle of complex x. It gives g for the levels that are likely there, and such windows cover
all.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from mcrel.core.checks import Floats
from mcrel.engine.threads import stop_if_abandoned
from mcrel.spins.blocks import ListedLevels

Complex = NDArray[Any]

# All of these bear on correctness. In standard deviations: the width of a window, and the way to the next one.
_WIDTH, _STRIDE = 40, 4.5
_FEWEST_LEVELS, _LONGEST_STRIDE = 64, 0.4  # the second in -ln x²
_FROZEN = 0.3  # the mean level of the last window
_NEGLIGIBLE = 1e-16  # of the transform
_ANGLES_AT_ONCE = 16
# The products cancel once an interface costs more than the first of these nats, or its slant half of the second.
_COSTLY_INTERFACE, _COSTLY_SLANT = 2.5, 4.0
_NATS_OF_ALIASING, _POINTS_A_PEAK = 40, 16
_TINY = 1e-100  # added to a small argument, so that f(y)/y is 1 where y underflows
_LEAST_PROBABILITY = -1e-8  # that rounding can explain


class _Torus(NamedTuple):
    """It has m rows of n spins. The first seam of negative bonds lies between two columns, the second between rows."""

    m: int
    n: int
    seams: int

    @property
    def fewest_broken(self) -> int:
        return (0, self.m, self.m + self.n)[self.seams]


def torus_levels(shape: tuple[int, int], coupling: float) -> ListedLevels:
    """Flipping every other spin turns d into 2N - d, but for a seam at each odd side. So both ends are cold ones."""
    spins, (short, long) = math.prod(shape), sorted(shape)
    broken, logs = _lower_half(_Torus(long, short, 0))
    seams = long % 2 + short % 2
    mirror = _Torus(long, short, seams) if short % 2 else _Torus(short, long, seams)
    mended, upper_logs = _lower_half(mirror) if seams else (broken, logs)
    is_upper = mended < spins
    broken, logs = np.append(broken, 2 * spins - mended[is_upper]), np.append(logs, upper_logs[is_upper])
    return ListedLevels(2 * coupling * (broken - spins), logs)


def _lower_half(torus: _Torus) -> tuple[Floats, Floats]:
    """The values of d up to N, and ln g. Level j has d = `fewest_broken` + 2j, and weighs e^(-tilt · j)."""
    spins = torus.m * torus.n
    levels = np.arange((spins - torus.fewest_broken) // 2 + 1)
    logs, clarity = np.zeros(len(levels)), np.zeros(len(levels))
    tilt, mean, deviation = 0.0, float(levels[-1]), math.sqrt(spins / 8)
    stride = min(1 / deviation, _LONGEST_STRIDE)
    while mean > _FROZEN:
        stop_if_abandoned()
        tilt, mean = tilt + stride, mean - stride * deviation**2
        size = 6 * math.ceil((_WIDTH * deviation + _FEWEST_LEVELS) / 6)
        window = max(round(mean) - size // 2, 0) + np.arange(size)
        log_z, periodic = _distribution(torus, tilt, size)
        probability = periodic[window % size]
        mean = float(probability @ window)
        deviation = math.sqrt(probability @ (window - mean) ** 2)
        stride = min(_STRIDE / deviation, _LONGEST_STRIDE)
        # Each level is taken from the window in which it stands highest above the rounding.
        probability, window = probability[window < len(levels)], window[window < len(levels)]
        is_clearer = probability * (1 + deviation) > clarity[window]
        probability, window = probability[is_clearer], window[is_clearer]
        logs[window] = np.log(probability) + log_z + tilt * window
        clarity[window] = probability * (1 + deviation)
    exists = (levels != 1) | (torus.seams > 0)  # a flipped spin breaks four bonds
    return torus.fewest_broken + 2.0 * levels[exists], logs[exists]


def _distribution(torus: _Torus, tilt: float, size: int) -> tuple[float, Floats]:
    """ln Σ g e^(-tilt · j), and the probability of each j modulo `size`.

    The transform is followed outwards from its peaks until it is negligible. A cold lattice has peaks at π and 2π/3
    too, since its lightest excitations have j = 2, or j = 3/2 for the walls of a strip of three.
    """

    def log_sum(angles: Any) -> Complex:
        log_x = -(tilt + 2j * np.pi * angles / size) / 2
        return _log_z(torus, np.exp(log_x)[:, None]) - torus.fewest_broken * log_x

    log_z = float(log_sum(np.zeros(1))[0].real)
    transform, is_known = np.zeros(size // 2 + 1, complex), np.zeros(size // 2 + 1, bool)
    waiting = np.array([0, size // 3, size // 2])
    while len(waiting):
        transform[waiting], is_known[waiting] = np.exp(log_sum(waiting) - log_z), True
        peaks = waiting[np.abs(transform[waiting]) > _NEGLIGIBLE]
        near = np.unique(
            np.clip(peaks[:, None] + np.arange(-_ANGLES_AT_ONCE, _ANGLES_AT_ONCE + 1), 0, size // 2)
        )
        waiting = near[~is_known[near]]
    probability = np.fft.irfft(transform, size)
    if not probability.min() > _LEAST_PROBABILITY:
        raise ArithmeticError(f"Kaufman's Z has lost its digits on a torus of {torus.m} × {torus.n}")
    return log_z, probability


def _log_z(torus: _Torus, x: Complex) -> Complex:
    """For a column of x of one size."""
    m, n, seams = torus
    odd, even = _Modes.of(x, m, n, 1), _Modes.of(x, m, n, 0)
    products = np.stack(
        [odd.log_product(1), odd.log_product(-1), even.log_product(1), even.log_product(-1)], 1
    )
    size = abs(x.item(0))
    tension = math.log((1 - size) / (size * (1 + size)))  # γ at k = 0: the cost of an interface for each bond
    if not seams:
        return _log_sum(products, 0.5)
    is_costly = m * tension > _COSTLY_INTERFACE
    if seams == 2 and is_costly and n * (slant := _slant(size, m, n, tension)) > _COSTLY_SLANT:
        across = _Modes.of(x, n, m, 1), _Modes.of(x, n, m, 0)
        u, v = (
            _log_tanh(_log_sum(np.stack([one.log_interfaces() for one in pair], 1), 0.5))
            for pair in ((odd, even), across)
        )
        w = _log_tanh(_log_slanted_interfaces(x, m, n, slant, tension))
        ratio = _log_sum(np.stack([w, u + v], 1), np.array([1, -1])) - np.log(1 - np.exp(u + v + w))
        return _log_sum(products, 0.5) + ratio
    # The difference of two products is their sum times the tanh of the interfaces' weight.
    of_odd = _log_sum(products[:, :2], 1) + _log_tanh(odd.log_interfaces())
    if is_costly:
        of_even = _log_sum(products[:, 2:], 1) + _log_tanh(even.log_interfaces())
    else:
        of_even = _log_sum(products[:, 2:], np.array([1, -1]))
    return _log_sum(np.stack([of_even, of_odd], 1), np.array([1, 1 if seams == 1 else -1]) / 2)


class _Modes(NamedTuple):
    """The wave numbers k = π r/n of one parity of r, from 0 to π. All but those two ends stand for k and -k."""

    log_scale: Complex  # Σ ln λ^(m/2), with λ = x (1 - x²) e^γ
    log_weights: Complex  # -m γ
    copies: Floats

    @classmethod
    def of(cls, x: Complex, m: int, n: int, parity: int) -> "_Modes":
        r = np.arange(parity, n + 1, 2)
        log_lambda, gamma = _dispersion(x, np.sin(np.pi * r / (2 * n)))
        for end, sign in ((0, -1), (n, 1)):  # there the square root is explicit, and its sign matters
            log_lambda[:, r == end] = 2 * np.log(1 + sign * x)
            gamma[:, r == end] = np.log((1 + sign * x) / (x * (1 - sign * x)))
        copies = np.where(r % n == 0, 1.0, 2.0)
        return cls(m / 2 * (log_lambda * copies).sum(axis=1), -m * gamma, copies)

    def log_product(self, sign: int) -> Complex:
        """Of λ^(m/2) (1 ± e^(-mγ)). At k = 0, γ is negative above the critical temperature."""
        excess = np.maximum(self.log_weights.real, 0)
        factors = np.exp(-excess) + sign * np.exp(self.log_weights - excess)
        return self.log_scale + ((excess + np.log(factors + _TINY)) * self.copies).sum(axis=1)

    def log_interfaces(self) -> Complex:
        """Of Σ atanh e^(-mγ)."""
        return _log_sum(_log_atanh(self.log_weights), self.copies)


def _dispersion(x: Complex, sine: Complex) -> tuple[Complex, Complex]:
    """ln λ and γ, with Re γ ≥ 0, by sin(k/2). As a product, the radicand keeps its digits at the critical point."""
    b = x * (1 - x * x)
    gap = (1 - 2 * x - x * x) ** 2 / 2 + 2 * b * sine**2  # b (cosh γ - 1)
    root = np.sqrt(gap * (gap + 2 * b))
    log_lambda = np.log(gap + b + np.where(((gap + b) * root.conj()).real < 0, -root, root))
    return log_lambda, log_lambda - np.log(b)


def _slant(x: float, m: int, n: int, tension: float) -> float:
    """The κ at which e^(-m γ(iκ) - nκ) is least: the saddle point for an interface that winds both ways."""

    def height(kappa: float) -> float:
        return -m * _dispersion(np.array(x), 1j * np.sinh(kappa / 2))[1].real - n * kappa

    return float(minimize_scalar(height, bounds=(0, tension)).x)


def _log_slanted_interfaces(x: Complex, m: int, n: int, slant: float, tension: float) -> Complex:
    """Of half the difference between the parities' Σ atanh e^(-mγ), as an integral through the saddle point."""
    room = min(slant, tension - slant, 1)  # to the nearest singularity
    points = math.ceil(_NATS_OF_ALIASING / room + _POINTS_A_PEAK * math.sqrt(m / room))
    k = 2 * np.pi * np.arange(points) / points + 1j * slant
    logs = _log_atanh(-m * _dispersion(x, np.sin(k / 2))[1]) + 1j * n * k
    return _log_sum(logs, 2 * n / points / (1 - np.exp(2j * n * k)))


def _log_atanh(log_y: Complex) -> Complex:
    y = np.exp(log_y) + _TINY
    return log_y + np.log(np.arctanh(y) / y)


def _log_tanh(log_y: Complex) -> Complex:
    y = np.exp(log_y) + _TINY
    return log_y + np.log(np.tanh(y) / y)


def _log_sum(logs: Complex, weights: Any) -> Complex:
    """ln Σ weights · e^logs, along each row."""
    top = logs.real.max(axis=1)
    return top + np.log((np.exp(logs - top[:, None]) * weights).sum(axis=1) + _TINY)
