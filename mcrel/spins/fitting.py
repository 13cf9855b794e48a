"""The maximum-likelihood Ising model of binary data, and what the data say about it (Eqs. 16-20).

This is the one Newton fit of couplings outside a kernel. It takes a prior, uses LAPACK for thousands of terms, and goes
on until it can tell which couplings diverge. `tilted.spin_code.likelihood` needs only the height of the peak, within a
Monte Carlo move that may allocate nothing.
"""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from scipy.linalg import null_space, qr
from scipy.special import log_softmax

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError, warn
from mcrel.core.status import as_summary
from mcrel.jit.walsh import walsh_transform
from mcrel.profile import Profile
from mcrel.spectrum import Spectrum
from mcrel.spins.couplings import diverging_in_words

MAX_FITTED, MAX_PARAMETERS = 20, 4096
_DIVERGES = (
    "the data lie on the boundary of the model, as when some pattern never occurs, so the couplings {}; "
    "the likelihood is its supremum, and there is no information or evidence; give a prior, such as 1"
)
# These bear on correctness. Inside the model, Newton's steps soon move no state's energy by more than the first number.
# On the boundary they never do, but what is left to gain falls below the second.
_SETTLED, _NOTHING_TO_GAIN, _IDLE_STEPS = 1e-6, 1e-11, 3
_VANISHED = 1e-9  # the states that the limit excludes are by then less likely than this
# So much of a coupling's axis must lie in the free directions, for it to be more than rounding.
_FREE_SHARE = 1e-10
_DIGITS_OF_WEIGHTS = 6
_RIDGE_GROWTH = 10
_RIDGE, _ROUNDING = 1e-13, 1e-13  # of the covariance, and of the cost
_MOST_STEPS, _LONGEST_STEP = 500, 2.0
_DEFAULT_PRIOR = 1.0
# What is stored of a fit: these figures by their long names, and its curve at these β.
_FIGURES = {
    "n_spins": "number of spins",
    "n_parameters": "number of terms",
    "log_likelihood": "logarithm of the likelihood of all rows, in nats",
    "information": "information that the data hold about the couplings (Eq. 16), in nats",
    "log_evidence": "logarithm of the evidence (Eq. 18), in nats",
    "information_bound": "n H[k] of the data (Eq. 19), in nats",
    "log_det_hessian": "ln det of the covariance of the terms",
}
_BETA = np.arange(151) / 50


@dataclass(frozen=True)
class Fit:
    """What `fit` gives. All logarithms are natural ones.

    `terms` has the fitted couplings as `from_terms` takes them, and `errors` their standard errors. `information` is
    what the data say about them (Eq. 16), which `information_bound` = n H[k] limits. Of two models, that with the
    larger `log_evidence` (Eq. 18) is to be preferred. If the likelihood has no peak, `diverging` lists every term whose
    coupling the data do not determine. Its value is then arbitrary, and its error NaN.
    """

    n: int  # rows of data
    n_spins: int
    n_parameters: int
    log_likelihood: float  # of all the rows
    information: float  # Eq. 16
    log_evidence: float  # Eq. 18
    information_bound: float  # n H[k] of the data, Eq. 19
    max_parameters: float  # Eq. 20
    log_det_hessian: float = field(repr=False)  # of the covariance L of the terms
    prior: float | None = field(repr=False)
    terms: list[tuple[tuple[int, ...], float]] = field(repr=False)  # as `from_terms` takes them
    errors: Floats = field(repr=False, compare=False)  # of each J
    diverging: list[tuple[int, ...]] = field(repr=False)  # the largest first
    determined: list[str] = field(repr=False)  # the sums of those couplings that the data do fix

    def spectrum(self, energy_bin: float | None = None) -> Spectrum:
        """The fitted model's levels, which describe the data at β = 1.

        Its energies are generic reals, so H[E] needs a precision: a `bin_width` in the spectrum's `curve`, or else this
        `energy_bin`, to a multiple of which each energy is rounded.

        Parameters
        ----------
        energy_bin
            The precision of the energies, if they are to be rounded.

        Returns
        -------
        Spectrum
            The levels.

        Examples
        --------
        >>> from mcrel import spins
        >>> model = spins.fit([[0, 0], [0, 0], [1, 1], [1, 1], [0, 1], [1, 0]])
        >>> model.spectrum().curve(1, bin_width=0.1).resolution.round(3).item()
        1.33
        """
        groups, couplings = zip(*self.terms, strict=True)
        energy = -_sums(_masks_of(groups), np.array(couplings), self.n_spins)
        if energy_bin is None:
            return Spectrum(energy, np.zeros(len(energy)), generic=True)
        energy_bin = checks.real("energy_bin", energy_bin, positive=True)
        bins, counts = np.unique(np.floor(energy / energy_bin + 0.5), return_counts=True)
        return Spectrum(bins * energy_bin, np.log(counts), generic=False, energy_bin=energy_bin)


def fit(data: ArrayLike, order: int = 2, *, prior: float | None = None) -> Fit:
    """The model p(σ) ∝ exp(Σ J Π σ) that makes the data likeliest, by Newton's method over all states.

    For r terms and n rows, `information` is (r/2) ln(n/2πe) + ½ ln det L - ln p₀(J), where L is the covariance of the
    terms. `log_evidence` is the log likelihood less the information and r/2. Both take the posterior to be Gaussian.
    By default p₀ makes each J a standard normal number, and does not affect the fit.

    If the data lie on the boundary of the model, some couplings diverge, and others may not affect the likelihood.
    A warning then says so, `diverging` lists both, and the information and evidence are NaN.

    Parameters
    ----------
    data
        Rows of ±1, of 0 and 1, or of booleans, with a column for each of at most 20 spins. 0 stands for -1.
    order
        The model has every product of up to so many spins as a term, and may have 4,096 of them.
    prior
        The standard deviation of a normal p₀. The fit is then the peak of the posterior, which is always finite.

    Returns
    -------
    Fit
        The couplings with their errors, the information and the evidence.

    Notes
    -----
    There may be 20 spins and 4,096 terms.

    Examples
    --------
    >>> from mcrel.spins import fit
    >>> model = fit([[1, 1]] * 40 + [[0, 0]] * 40 + [[0, 1]] * 10 + [[1, 0]] * 10)
    >>> model.terms[-1]  # ln 2
    ((0, 1), 0.693147...)
    >>> round(model.log_likelihood, 2), round(model.spectrum().curve(1, bin_width=0.1).resolution.item(), 4)
    (-119.35, 1.1935)
    """
    counts, n_spins = _state_counts(data)
    order = min(checks.integer("order", order), n_spins)
    r, n = sum(math.comb(n_spins, size) for size in range(1, order + 1)), int(counts.sum())
    checks.integer("the number of terms", r, high=MAX_PARAMETERS, advice="lower the order")
    prior = None if prior is None else checks.real("prior", prior, low=1e-3, high=100)
    groups = [group for size in range(1, order + 1) for group in itertools.combinations(range(n_spins), size)]
    stiffness = 1 / prior**2 if prior else 0.0
    masks = _masks_of(groups)
    peak = _climb(counts / n, masks, stiffness / n)
    free = (
        np.zeros((r, 0))
        if prior
        else _free_directions((peak.probabilities > _VANISHED) | (counts > 0), masks)
    )
    is_free = np.sum(free**2, axis=1) > _FREE_SHARE
    diverging = [groups[term] for term in np.argsort(-np.abs(peak.couplings), kind="stable") if is_free[term]]
    # Holding the free directions still leaves the errors of the other couplings as they are.
    curvature = n * (peak.covariance + free @ free.T) + stiffness * np.eye(r)
    errors = np.sqrt(np.where(is_free, math.nan, np.diag(np.linalg.inv(curvature))))
    terms = list(zip(groups, peak.couplings.tolist(), strict=True))
    determined = _determined_sums(dict(itertools.compress(terms, is_free)), free[is_free])
    information = log_evidence = log_det = math.nan
    if diverging:
        warn(_DIVERGES.format(diverging_in_words(dict(itertools.compress(terms, is_free)))))
    else:
        spread, log_det = prior or _DEFAULT_PRIOR, float(np.linalg.slogdet(peak.covariance)[1])
        # ln of the posterior's peak over the prior there. Only a prior that shapes the fit varies across the posterior.
        log_ratio = (
            np.linalg.slogdet(curvature * spread**2)[1] / 2 + np.sum((peak.couplings / spread) ** 2) / 2
        )
        information = float(log_ratio - r / 2 + stiffness * np.sum(errors**2) / 2)
        log_evidence = float(n * peak.log_likelihood - log_ratio)
    profile = Profile.from_counts(counts)
    figures = (
        n * peak.log_likelihood,
        information,
        log_evidence,
        n * profile.relevance,
        profile.max_parameters,
    )
    return Fit(n, n_spins, r, *figures, log_det, prior, terms, errors, diverging, determined)


def _determined_sums(couplings: dict[tuple[int, ...], float], free: Floats) -> list[str]:
    """Those at right angles to all free directions, each with as few terms as elimination leaves."""
    if not couplings or not len(basis := null_space(free.T, _FREE_SHARE**0.5).T):
        return []
    pivots = np.sort(qr(basis, mode="r", pivoting=True)[1][: len(basis)])
    sums = []
    for weights in np.linalg.solve(basis[:, pivots], basis).round(_DIGITS_OF_WEIGHTS):
        parts = (
            f"{'+' if weight > 0 else '-'} {f'{abs(weight):g} ' * (abs(weight) != 1)}J({', '.join(map(str, group))})"
            for group, weight in zip(couplings, weights.tolist(), strict=True)
            if weight
        )
        sums.append(f"{' '.join(parts).removeprefix('+ ')} = {weights @ list(couplings.values()):z.4f}")
    return sums


def _state_counts(data: ArrayLike) -> tuple[Integers, int]:
    """A state's number has a bit for each spin that is down."""
    rows = checks.numbers("data", data)
    if rows.ndim != 2 or not rows.size:
        raise InputError(
            f"data must have a row for each observation and a column for each spin, got shape {rows.shape}"
        )
    n_spins = checks.integer(
        "the number of spins", rows.shape[1], high=MAX_FITTED, advice="choose fewer columns"
    )
    down = -1 if np.count_nonzero(rows == -1) > np.count_nonzero(rows == 0) else 0
    if (wrong := (rows != 1) & (rows != down)).any():
        row, column = np.unravel_index(wrong.argmax(), rows.shape)
        raise InputError(
            f"data must be binary, either ±1 or 0 and 1, but row {row}, column {column} (from 0) holds "
            f"{rows[row, column]:g} among {down} and 1"
        )
    return np.bincount((rows == down) @ 2 ** np.arange(n_spins), minlength=2**n_spins), n_spins


def _masks_of(groups: Any) -> Integers:
    return np.array([sum(1 << spin for spin in group) for group in groups])


def _sums(masks: Integers, couplings: Floats, n_spins: int) -> Floats:
    """Σ J Π σ of every state."""
    values = np.zeros(2**n_spins)
    values[masks] = couplings
    walsh_transform(values)
    return values


class _Peak(NamedTuple):
    couplings: Floats
    log_likelihood: float  # of one row
    covariance: Floats
    probabilities: Floats  # of the states


def _free_directions(is_possible: NDArray[np.bool_], masks: Integers) -> Floats:
    """Columns that span the changes of the couplings which move the energies of all possible states alike."""
    if is_possible.all():
        return np.zeros((len(masks), 0))
    # Sums over the states with equal weights are whole numbers, so their rank does not hang on small probabilities.
    sums, with_constant = is_possible.astype(float), np.append(0, masks)
    walsh_transform(sums)
    values, vectors = np.linalg.eigh(sums[with_constant[:, None] ^ with_constant])
    return vectors[1:, values < values[-1] * len(values) * np.finfo(float).eps]


def _newton_step(covariance: Floats, gradient: Floats, stiffness: float) -> Floats:
    """On the boundary the covariance is singular, and its rounding may outweigh the usual ridge."""
    ridge = _RIDGE
    while True:
        try:
            factor = linalg.cho_factor(covariance + (stiffness + ridge) * np.eye(len(gradient)))
        except linalg.LinAlgError:
            ridge *= _RIDGE_GROWTH
        else:
            return linalg.cho_solve(factor, gradient)


def _climb(shares: Floats, masks: Integers, stiffness: float) -> _Peak:
    """Maximise the log likelihood of a row, less stiffness · Σ J²/2. `shares` are those of the states in the data."""
    n_spins, observed = len(shares).bit_length() - 1, shares.copy()
    walsh_transform(observed)

    def evaluate(couplings: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(_sums(masks, couplings, n_spins))
        return float(shares @ log_p - stiffness * couplings @ couplings / 2), log_p

    couplings, idle, movement = np.zeros(len(masks)), 0, math.inf
    height, log_p = evaluate(couplings)
    for _ in range(_MOST_STEPS):
        means = np.exp(log_p)
        walsh_transform(means)
        covariance = means[masks[:, None] ^ masks] - np.outer(means[masks], means[masks])
        gradient = observed[masks] - means[masks] - stiffness * couplings
        step = _newton_step(covariance, gradient, stiffness)
        idle = idle + 1 if gradient @ step < _NOTHING_TO_GAIN else 0
        if movement < _SETTLED or (idle > _IDLE_STEPS and not stiffness):
            return _Peak(couplings, float(shares @ log_p), covariance, np.exp(log_p))
        movement = float(np.ptp(_sums(masks, step, n_spins)))
        step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
        while (tried := evaluate(couplings + step))[0] < height - _ROUNDING:
            step /= 2
        couplings, (height, log_p) = couplings + step, tried
    raise InputError(f"the fit has not settled after {_MOST_STEPS} steps; give a narrower prior")


def groups_of(model: Fit, bin_width: float) -> dict[str, xr.Dataset]:
    """What `mcrel fit` stores."""
    groups, couplings = zip(*model.terms, strict=True)
    curve = model.spectrum().curve(_BETA, bin_width=bin_width)
    figures = {name: ((), getattr(model, name), {"long_name": title}) for name, title in _FIGURES.items()}
    at_data = curve.drop_vars("status").sel(beta=1, drop=True)
    summary = at_data.assign(figures).assign(
        n=model.n, max_parameters=model.max_parameters, prior=model.prior or math.nan, bin_width=bin_width
    )
    terms = {
        "coupling": ("term", list(couplings)),
        "coupling_error": ("term", model.errors),
        "diverges": ("term", [group in model.diverging for group in groups]),
    }
    names = [" ".join(map(str, group)) for group in groups]
    return {
        "summary": as_summary(summary, "fit", diverges=bool(model.diverging)),
        "terms": xr.Dataset(terms, {"term": names}, {"determined": "\n".join(model.determined)}),
        "curve": curve,
    }
