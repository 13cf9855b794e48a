"""Whether a layer's clamped states follow a power of its own distribution, q ∝ p^β (Xie and Marsili, Eq. 18)."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import entr, expit, log_softmax

from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import warn
from mcrel.core.status import as_curve
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.jit.entropy import TINY
from mcrel.machines.boltzmann import DBN, RBM
from mcrel.machines.enumeration import MAX_ENUMERATED, log_weights
from mcrel.machines.generating import as_network, bits_of

DISTRIBUTIONS = ("network", "layer")
MAX_PAIRED_UNITS = 36  # of two neighbouring layers, whose pairs of states are summed
_NULL_DRAWS = 199
_LARGEST_EXPONENT, _FLAT = 1e4, 1e-9  # if ln p varies by less than the second, there is no exponent
_STATES_AT_ONCE = 2**10  # it bears on memory and speed


class Tested(NamedTuple):
    exponent: float = math.nan
    exponent_error: float = math.nan
    divergence: float = math.nan
    null_divergence: float = math.nan
    p_value: float = math.nan


def fit_clamped(
    machine: RBM | DBN, visible: ArrayLike, *, law: str = "network", rng: Seed = 0, workers: int | None = None
) -> xr.Dataset:
    """Fit β in q(s) ∝ p(s)^β for each layer, and test whether its clamped states follow that form.

    Here p(s) is how often the machine itself would be in the state s, and q(s) is how often the data clamp it there.
    Xie and Marsili (Eq. 18) expect this form, and β = 1 in a network that generates what it was trained on.

    Parameters
    ----------
    machine
        An RBM or a DBN.
    visible
        The data, as rows of values in [0, 1]. They are taken to be independent.
    law
        With "network", p(s) is that of the whole DBN, passed down from its top. With "layer", it is that of the
        RBM whose hidden layer this is, which reaches wider layers.
    rng
        The seed of the samples that the test compares with.
    workers
        The threads of the enumeration, by default all.

    Returns
    -------
    xarray.Dataset
        Over `layer`, counted from 1: its `units`; the `exponent` β of largest likelihood, and its `exponent_error`; the
        `divergence` of the clamped states from p(s)^β, in nats; the `null_divergence` that a sample of this size from
        that distribution has on average; and the `p_value` of the difference, which is at least 0.005. Where the
        p-value is small the form is wrong, and β only describes the states.

    Notes
    -----
    p(s) is summed exactly, so a layer can have at most 26 units. With `law="network"`, it and each layer above
    must also have at most 36 units together with the next. Other layers get NaN, with a warning if all do.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel import machines
    >>> rbm = machines.RBM([[4.0]], [-4.0], [-1.0])
    >>> fit = machines.fit_clamped(rbm, [[0]] * 90 + [[1]] * 10)
    >>> fit.exponent.round(2).item()
    6.76
    """
    network, seed = as_network(machine), seed_of(rng)
    checks.choice("law", law, DISTRIBUTIONS)
    activations, found = network.activations(visible), [Tested()] * len(network.layers)
    for depth, log_p in log_distributions(network, law, workers):
        numbers = activations[depth] @ (1 << np.arange(network.layers[depth].n_hidden))
        found[depth] = tested(log_p, numbers, generator(seed, f"clamped law/{depth}"))
    if all(math.isnan(one.p_value) for one in found):
        warn(
            "no layer could be tested: each is too wide to be enumerated, or has the same p(s) for all its states"
        )
    columns = dict(zip(Tested._fields, np.array(found).T, strict=True))
    columns["units"] = np.array([layer.n_hidden for layer in network.layers])
    variables = {name: ("layer", values) for name, values in columns.items()}
    fits = xr.Dataset(variables, {"layer": np.arange(1, len(found) + 1)}, {"law": law})
    fits.p_value.attrs = {"long_name": "p-value of the divergence", "units": "1"}
    return as_curve(fits, "clamped_fit", ["layer"])


def log_distributions(network: DBN, law: str, workers: int | None) -> Iterator[tuple[int, Floats]]:
    """From the top down: the position of each layer that can be enumerated, and ln p of its states."""
    above: tuple[RBM, Floats] | None = None
    for depth, rbm in reversed(list(enumerate(network.layers))):
        is_own = law == "layer" or above is None
        if rbm.n_hidden > MAX_ENUMERATED or (
            above and not is_own and sum(above[0].weights.shape) > MAX_PAIRED_UNITS
        ):
            if law == "network":
                return
            continue
        if above and not is_own:
            log_p = _passed_down(*above)
        else:
            log_p = log_softmax(log_weights(rbm.weights, rbm.visible_bias, rbm.hidden_bias, workers))
        above = rbm, log_p
        yield depth, log_p


def _passed_down(rbm: RBM, log_p: Floats) -> Floats:
    """Σ_h p(h) p(v | h). The visible units are independent given h, so this is a product of two matrices."""
    half = rbm.n_visible // 2
    total = np.zeros((2 ** (rbm.n_visible - half), 2**half))
    for numbers in np.array_split(np.arange(len(log_p)), -(-len(log_p) // _STATES_AT_ONCE)):
        fields = bits_of(numbers, rbm.n_hidden) @ rbm.weights.T + rbm.visible_bias
        high = _joint_probabilities(fields[:, half:])
        low = _joint_probabilities(fields[:, :half])
        total += (high.T * np.exp(log_p[numbers])) @ low
    return np.log(total.ravel() + TINY)


def _joint_probabilities(fields: Floats) -> Floats:
    probabilities = np.ones((len(fields), 1))
    for field in fields.T[:, :, None]:
        probabilities = np.hstack([probabilities * expit(-field), probabilities * expit(field)])
    return probabilities


def tested(log_p: Floats, states: Integers, random: np.random.Generator) -> Tested:
    """`states` are positions in `log_p`. The null samples are drawn from the fitted distribution, and fitted again.

    With one parameter, the peak of the likelihood is the root of ⟨ln p⟩_β = its mean over the states.
    """
    if np.ptp(log_p) < _FLAT:
        return Tested()
    observed = log_p[states].mean()

    def excess(exponent: float) -> float:
        return float(np.exp(log_softmax(exponent * log_p)) @ log_p - observed)

    reach = 2.0
    while (excess(-reach) >= 0 or excess(reach) <= 0) and reach < _LARGEST_EXPONENT:
        reach *= 4
    if excess(-reach) >= 0 or excess(reach) <= 0:  # all are in the likeliest state, or in the least likely
        return Tested(math.copysign(math.inf, observed - log_p.mean()), math.nan, 0.0, 0.0, 1.0)
    exponent = brentq(excess, -reach, reach, xtol=1e-7)
    log_q = log_softmax(exponent * log_p)
    variance, cumulative = np.exp(log_q) @ (log_p - observed) ** 2, np.cumsum(np.exp(log_q))

    def divergence(sample: Integers) -> float:
        entropy = entr(np.unique(sample, return_counts=True)[1] / len(sample)).sum()
        # The last term is what fitting β to this sample would gain, to second order.
        return -entropy - log_q[sample].mean() - (log_p[sample].mean() - observed) ** 2 / (2 * variance)

    uniforms = (np.sort(random.random(len(states))) * cumulative[-1] for _ in range(_NULL_DRAWS))
    null, own = np.array([divergence(np.searchsorted(cumulative, u)) for u in uniforms]), divergence(states)
    p_value = (1 + np.count_nonzero(null >= own - _FLAT)) / (1 + _NULL_DRAWS)
    return Tested(exponent, 1 / math.sqrt(len(states) * variance), own, null.mean(), float(p_value))
