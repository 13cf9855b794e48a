"""Drawing states and images from a Boltzmann machine's own distribution."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.special import expit, softmax

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, warn
from mcrel.core.quantities import described
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.machines.boltzmann import DBN, RBM
from mcrel.machines.enumeration import MAX_ENUMERATED, log_weights

MAX_DRAWN_UNITS, MAX_STEPS = 10**9, 10**8
_DEFAULT_STEPS = (1000, 1000, 2000, 4000, 8000)  # correctness: the steps between convergence checks
# These decide the check: at least so many chains are run, and the two starts may differ by so many standard errors.
_LEAST_CHAINS, _LARGEST_DIFFERENCE = 200, 4.0

Bits = NDArray[np.bool_]


def sample(
    machine: RBM | DBN, draws: int, *, steps: int | None = None, rng: Seed = None, workers: int | None = None
) -> xr.Dataset:
    """Draw states of all layers, and the images that they make, from a machine's own distribution.

    The top two layers form an RBM, and each layer below is drawn given the one above. If one of the top two has at most
    26 units, its states are enumerated and the draws are exact. Otherwise each draw is the end of its own Gibbs chain.
    Half of those start with all units off and half with all on, and a warning says if the two halves still differ.

    Parameters
    ----------
    machine
        An RBM or a DBN.
    draws
        The number of independent draws.
    steps
        The length of the Gibbs chains. By default 1,000, doubled up to 16,000 while they remember their start.
        If it is given, chains are used even for a small machine.
    rng
        A seed or a NumPy generator.
    workers
        The threads of the enumeration, by default all.

    Returns
    -------
    xarray.Dataset
        Over `draw`: the `image`, which is each visible unit's probability of being on; the `visible` units drawn from
        that; and the hidden states `layer_1`, `layer_2` and so on. The attribute `method` is "exact" or "gibbs".

    Notes
    -----
    The draws may hold 10^9 units in all. Chains that agree can still both have missed a part of the distribution.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel import machines
    >>> rbm = machines.RBM(np.zeros((3, 2)), [-50, 0, 50], [0, 0])
    >>> machines.sample(rbm, 10, rng=1).image.mean("draw").round(2).values
    array([0. , 0.5, 1. ])
    """
    layers = as_network(machine).layers
    units = layers[0].n_visible + sum(layer.n_hidden for layer in layers)
    draws = checks.integer("draws", draws, high=MAX_DRAWN_UNITS // units)
    random, top = generator(seed_of(rng), "draws of a machine"), layers[-1]
    is_exact = steps is None and min(top.weights.shape) <= MAX_ENUMERATED
    if is_exact:
        states = [_exact_hidden(top, draws, random, workers)]
    else:
        increments = _DEFAULT_STEPS if steps is None else [checks.integer("steps", steps, high=MAX_STEPS)]
        states = [_gibbs_hidden(top, draws, increments, random)]
    for layer in layers[::-1]:
        probabilities = _visible_probabilities(layer, states[0])
        states.insert(0, _drawn(probabilities, random))
    variables = {
        "image": (("draw", "pixel"), probabilities, {"long_name": "probability that the pixel is 1"}),
        "visible": (("draw", "pixel"), states[0], {"long_name": "state of the pixel"}),
    }
    for depth in range(1, len(states)):
        variables[f"layer_{depth}"] = (
            ("draw", f"unit_{depth}"),
            states[depth],
            {"long_name": "state of the unit"},
        )
    drawn = xr.Dataset(variables, {"draw": np.arange(draws)}, {"method": "exact" if is_exact else "gibbs"})
    return described(drawn, "machine_draws")


def as_network(machine: RBM | DBN) -> DBN:
    if not isinstance(machine, RBM | DBN):
        raise InputError(f"the machine must be an RBM or a DBN, got a {type(machine).__name__}")
    return machine if isinstance(machine, DBN) else DBN([machine])


def bits_of(numbers: NDArray[Any], units: int) -> Bits:
    """Unit j is bit j of a state's number."""
    return (numbers[:, None] >> np.arange(units) & 1).astype(bool)


def _exact_hidden(rbm: RBM, draws: int, random: np.random.Generator, workers: int | None) -> Bits:
    if rbm.n_hidden > rbm.n_visible:
        visible = _exact_hidden(RBM(rbm.weights.T, rbm.hidden_bias, rbm.visible_bias), draws, random, workers)
        return _drawn(expit(rbm.hidden_fields(visible)), random)
    distribution = softmax(log_weights(rbm.weights, rbm.visible_bias, rbm.hidden_bias, workers))
    return bits_of(random.choice(len(distribution), draws, p=distribution), rbm.n_hidden)


def _gibbs_hidden(rbm: RBM, draws: int, increments: Sequence[int], random: np.random.Generator) -> Bits:
    """The chains go on by each of these numbers of steps in turn, until they have forgotten their start."""
    hidden = np.zeros((max(draws, _LEAST_CHAINS), rbm.n_hidden), bool)
    hidden[1::2] = True
    for steps in increments:
        for _ in range(steps):
            hidden = _drawn(
                expit(rbm.hidden_fields(_drawn(_visible_probabilities(rbm, hidden), random))), random
            )
        if not _remember_their_start(rbm, hidden):
            return hidden[:draws]
    warn(f"after {sum(increments):,} steps the chains still remember their start; raise steps", stacklevel=3)
    return hidden[:draws]


def _remember_their_start(rbm: RBM, hidden: Bits) -> bool:
    fields = hidden @ rbm.weights.T + rbm.visible_bias
    log_weight = hidden @ rbm.hidden_bias + np.logaddexp(0, fields).sum(axis=1)
    for values in (log_weight, hidden.sum(axis=1)):
        halves = values[::2], values[1::2]
        error = math.sqrt(sum(half.var(ddof=1) / len(half) for half in halves))
        if abs(halves[0].mean() - halves[1].mean()) > _LARGEST_DIFFERENCE * error:
            return True
    return False


def _visible_probabilities(rbm: RBM, hidden: Bits) -> Floats:
    return expit(hidden @ rbm.weights.T + rbm.visible_bias)


def _drawn(probabilities: Floats, random: np.random.Generator) -> Bits:
    return random.random(probabilities.shape) < probabilities
