"""Restricted Boltzmann machines with 0/1 units, and stacks of them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logsumexp

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.machines.enumeration import MAX_ENUMERATED, log_weights
from mcrel.profile import Profile
from mcrel.spectrum import Spectrum

PASSING = ("probabilities", "bits")
BLOCK_ROWS = 2048  # it bears only on speed and memory


class RBM:
    """p(v, h) ∝ exp(v·W h + a·v + b·h), with `weights` W of shape (visible, hidden).

    Parameters
    ----------
    weights
        The matrix W.
    visible_bias
        The vector a.
    hidden_bias
        The vector b.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.machines import RBM
    >>> RBM(np.zeros((3, 2)), np.zeros(3), np.zeros(2)).spectrum().energy.round(4)  # ln 4
    array([1.3863])
    """

    def __init__(self, weights: ArrayLike, visible_bias: ArrayLike, hidden_bias: ArrayLike) -> None:
        self.weights = checks.numbers("weights", weights).copy()
        self.visible_bias = checks.axis("visible_bias", visible_bias)
        self.hidden_bias = checks.axis("hidden_bias", hidden_bias)
        self.n_visible, self.n_hidden = len(self.visible_bias), len(self.hidden_bias)
        if self.weights.shape != (self.n_visible, self.n_hidden):
            raise InputError(
                f"weights must have the shape (visible, hidden), which the biases make "
                f"{(self.n_visible, self.n_hidden)}, got {self.weights.shape}"
            )

    @classmethod
    def from_sklearn(cls, fitted: Any) -> Self:
        """From a fitted `sklearn.neural_network.BernoulliRBM`.

        Parameters
        ----------
        fitted
            The fitted estimator.

        Returns
        -------
        RBM
            The same machine.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import machines
        >>> from sklearn.neural_network import BernoulliRBM
        >>> machines.RBM.from_sklearn(BernoulliRBM(2, n_iter=1).fit(np.eye(4)))
        <RBM: 4 visible and 2 hidden units>
        """
        if not hasattr(fitted, "intercept_hidden_"):
            raise InputError(f"expected a fitted BernoulliRBM, got {fitted!r}")
        return cls(fitted.components_.T, fitted.intercept_visible_, fitted.intercept_hidden_)

    def spectrum(self, *, workers: int | None = None) -> Spectrum:
        """The coding costs -ln p(h) of all hidden states. The machine itself is at β = 1.

        They are generic reals, so their relevance needs a `bin_width`.

        Parameters
        ----------
        workers
            The number of threads, by default all usable CPUs.

        Returns
        -------
        Spectrum
            One level for each hidden state.

        Notes
        -----
        There may be 26 hidden units.

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> rbm.spectrum().energy.round(3)
        array([0.351, 1.218])
        """
        check_enumerable(self.n_hidden)
        logs = log_weights(self.weights, self.visible_bias, self.hidden_bias, workers)
        logs.sort()
        costs = logs[-1] - logs[::-1]
        costs += np.log(np.exp(-costs).sum())
        return Spectrum(costs, np.zeros(len(costs)), generic=bool(costs[0] < costs[-1]))

    def log_likelihood(self, visible: ArrayLike, *, workers: int | None = None) -> Floats:
        """The exact ln p(v) of each row. The smaller layer is enumerated.

        Parameters
        ----------
        visible
            Rows of values in [0, 1], with one value for each visible unit.
        workers
            The number of threads, by default all usable CPUs.

        Returns
        -------
        numpy.ndarray
            One number for each row, in nats.

        Notes
        -----
        The smaller layer may have 26 units.

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> rbm.log_likelihood([[1, 0], [0, 1]]).round(3)
        array([-0.478, -2.478])
        """
        visible = check_units("visible", visible, self.n_visible)
        check_enumerable(min(self.weights.shape))
        sides = (
            (self.weights, self.visible_bias, self.hidden_bias)
            if self.n_hidden <= self.n_visible
            else (self.weights.T, self.hidden_bias, self.visible_bias)
        )
        hidden_sums = np.logaddexp(0, self.hidden_fields(visible)).sum(axis=1)
        return visible @ self.visible_bias + hidden_sums - logsumexp(log_weights(*sides, workers))

    def hidden_fields(self, visible: ArrayLike) -> Floats:
        """The log odds of each hidden unit being on, for each row.

        Parameters
        ----------
        visible
            Rows of values in [0, 1], with one value for each visible unit.

        Returns
        -------
        numpy.ndarray
            Of shape (rows, hidden units).

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> rbm.hidden_fields([[1, 0]])
        array([[2.]])
        """
        return check_units("visible", visible, self.n_visible) @ self.weights + self.hidden_bias

    def clamped(self, visible: ArrayLike) -> Profile:
        """The sample of likeliest hidden states, one for each row.

        Parameters
        ----------
        visible
            Rows of values in [0, 1], with one value for each visible unit.

        Returns
        -------
        Profile
            How often each hidden state was the likeliest.

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> rbm.clamped([[1, 0], [1, 0], [0, 1]])
        Profile(k=[1, 2], m=[1, 1])
        """
        return DBN([self]).clamped(visible)[0]

    def __repr__(self) -> str:
        return f"<RBM: {self.n_visible} visible and {self.n_hidden} hidden units>"


class DBN:
    """A stack of RBMs, from the data upwards.

    Each layer gets the "probabilities" of the one below, or with `passing="bits"` its likeliest state. Bits make
    untrained networks spread like trained ones.

    Parameters
    ----------
    layers
        RBMs, each with as many visible units as the one before has hidden ones.
    passing
        "probabilities" or "bits".

    Examples
    --------
    >>> from mcrel import machines
    >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
    >>> dbn = machines.DBN([rbm, machines.RBM([[3.0]], [0], [-1.5])])
    >>> dbn
    <DBN: 2 → 1 → 1>
    """

    def __init__(self, layers: Sequence[RBM], *, passing: str = "probabilities") -> None:
        self.layers, self.passing = tuple(layers), checks.choice("passing", passing, PASSING)
        if not self.layers or not all(isinstance(layer, RBM) for layer in self.layers):
            raise InputError("layers must be a list of one or more RBMs")
        for lower, upper in pairwise(self.layers):
            if lower.n_hidden != upper.n_visible:
                raise InputError(f"the layers do not fit: {upper!r} stands on {lower!r}")

    def activations(self, visible: ArrayLike) -> list[NDArray[np.bool_]]:
        """For each layer, the likeliest state of each row.

        Parameters
        ----------
        visible
            Rows of values in [0, 1], with one value for each visible unit.

        Returns
        -------
        list of numpy.ndarray
            Booleans of shape (rows, units), from the lowest layer up.

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> dbn = machines.DBN([rbm, machines.RBM([[3.0]], [0], [-1.5])])
        >>> [layer.tolist() for layer in dbn.activations([[1, 0], [0, 1]])]
        [[[True], [False]], [[True], [False]]]
        """
        blocks = [[fields > 0 for fields in block] for block in self._fields(visible)]
        return [np.concatenate(layer) for layer in zip(*blocks, strict=True)]

    def clamped(self, visible: ArrayLike) -> list[Profile]:
        """For each layer, the sample of its `activations`.

        Parameters
        ----------
        visible
            Rows of values in [0, 1], with one value for each visible unit.

        Returns
        -------
        list of Profile
            From the lowest layer up.

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> dbn = machines.DBN([rbm, machines.RBM([[3.0]], [0], [-1.5])])
        >>> dbn.clamped([[1, 0], [1, 0], [0, 1]])[-1]
        Profile(k=[1, 2], m=[1, 1])
        """
        return [Profile.from_labels(states) for states in self.activations(visible)]

    def output(self, visible: ArrayLike) -> NDArray[np.float32]:
        """What a further layer would get.

        Parameters
        ----------
        visible
            Rows of values in [0, 1], with one value for each visible unit.

        Returns
        -------
        numpy.ndarray
            The top layer's probabilities or bits, of shape (rows, units).

        Examples
        --------
        >>> from mcrel import machines
        >>> rbm = machines.RBM([[2.0], [-2.0]], [0, 0], [0])
        >>> dbn = machines.DBN([rbm, machines.RBM([[3.0]], [0], [-1.5])])
        >>> dbn.output([[1, 0]]).shape
        (1, 1)
        """
        return np.concatenate([self._passed(block[-1]).astype(np.float32) for block in self._fields(visible)])

    def _fields(self, visible: ArrayLike) -> Iterator[list[Floats]]:
        visible = check_units("visible", visible, self.layers[0].n_visible)
        for start in range(0, len(visible), BLOCK_ROWS):
            fields = [self.layers[0].hidden_fields(visible[start : start + BLOCK_ROWS])]
            for layer in self.layers[1:]:
                fields.append(layer.hidden_fields(self._passed(fields[-1])))
            yield fields

    def _passed(self, fields: Floats) -> NDArray[Any]:
        return fields > 0 if self.passing == "bits" else expit(fields)

    def __repr__(self) -> str:
        sizes = [self.layers[0].n_visible, *(layer.n_hidden for layer in self.layers)]
        return f"<DBN: {' → '.join(map(str, sizes))}>"


def check_enumerable(units: int) -> None:
    advice = "all 2^n states are enumerated, so use the clamped states of a larger layer"
    checks.integer("the number of hidden units", units, high=MAX_ENUMERATED, advice=advice)


def check_units(name: str, values: ArrayLike, width: int | None = None) -> NDArray[Any]:
    """Rows of values in [0, 1]. Arrays keep their type, as images take eight times the room in float64."""
    plain = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    array = np.asarray(values) if plain else checks.numbers(name, values)
    if array.ndim != 2 or array.size == 0 or width not in (None, array.shape[1]):
        raise InputError(f"{name} must have the shape (rows, {width or 'units'}), got {array.shape}")
    low, high = float(array.min()), float(array.max())
    if not 0 <= low <= high <= 1:
        raise InputError(
            f"{name} is out of range: it must lie in [0, 1], got {low:g} to {high:g}; binarise it, as in pixels > 127"
        )
    return array
