"""The exact clamped states of a deep network (Xie and Marsili, Eqs. 10-12).

With v(s) the largest ln p(layers below, input | s) over those layers, the clamped state maximises ln p(s) + v(s):

    v(s of the first layer) = ln p(input | s),      v(s) = max over t of the layer below of [ln p(t | s) + v(t)]
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.machines.boltzmann import DBN, RBM, check_units
from mcrel.machines.clamped_fit import DISTRIBUTIONS, log_distributions
from mcrel.machines.enumeration import log_weights
from mcrel.machines.generating import as_network, bits_of

MAX_LISTED, MAX_LISTED_PAIR = 20, 28  # units of one layer, and of two neighbours
_CELLS_AT_ONCE = 2**20  # it bears on memory and speed


def exact_activations(
    machine: RBM | DBN, visible: ArrayLike, *, law: str = "network"
) -> list[NDArray[np.bool_]]:
    """For each layer, the state that is likeliest together with the input and the best states of the layers between.

    `DBN.activations` approximates this by passing the input upwards, one layer at a time.

    Parameters
    ----------
    machine
        An RBM or a DBN.
    visible
        Rows of values in [0, 1], with one value for each visible unit.
    law
        As for `fit_clamped`: whether a layer's p(s) is that of the whole "network", or that of its own "layer".

    Returns
    -------
    list of numpy.ndarray
        Booleans of shape (rows, units), from the lowest layer up.

    Notes
    -----
    Every hidden layer may have 20 units, and two neighbours 28. At that limit a row takes about a second.

    Examples
    --------
    >>> from mcrel import machines
    >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
    >>> machines.exact_activations(rbm, [[1, 0], [0, 1]])[0].tolist()
    [[True], [False]]
    """
    network, checked_law = as_network(machine), checks.choice("law", law, DISTRIBUTIONS)
    first, units = network.layers[0], [layer.n_hidden for layer in network.layers]
    visible = check_units("visible", visible, first.n_visible)
    advice = "all their states are listed, so use DBN.activations"
    checks.integer("the number of units in a layer", max(units), high=MAX_LISTED, advice=advice)
    for pair in pairwise(units):
        checks.integer(
            "the number of units in two neighbouring layers", sum(pair), high=MAX_LISTED_PAIR, advice=advice
        )
    log_p = dict(log_distributions(network, checked_law, None))
    states = [bits_of(np.arange(2**n), n) for n in units]
    # ln p(t | s) = t · (W s + a) - normaliser(s)
    normalisers = [
        log_weights(rbm.weights, rbm.visible_bias, 0 * rbm.hidden_bias, None) for rbm in network.layers
    ]
    found: list[list[NDArray[np.bool_]]] = [[] for _ in units]
    for rows in np.array_split(
        visible, min(1 + len(visible) * 2 ** max(units) // _CELLS_AT_ONCE, len(visible))
    ):
        v = rows @ first.weights @ states[0].T  # terms that only the input has do not matter
        for depth, rbm in enumerate(network.layers):
            v = (_best_below(v, rbm, states[depth - 1], states[depth]) if depth else v) - normalisers[depth]
            found[depth].append(states[depth][np.argmax(log_p[depth] + v, axis=1)])
    return list(map(np.concatenate, found))


def _best_below(v: Floats, rbm: RBM, lower: NDArray[np.bool_], upper: NDArray[np.bool_]) -> Floats:
    """By row and s, the largest v(t) + t · (W s + a)."""
    fields = rbm.weights @ upper.T + rbm.visible_bias[:, None]
    if len(lower) > len(upper):
        return np.transpose([(v + lower @ field).max(axis=1) for field in fields.T])
    best = np.full((len(v), len(upper)), -np.inf)
    for own, state in zip(v.T, lower, strict=True):
        np.maximum(best, own[:, None] + state @ fields, out=best)
    return best
