"""Any family of ways to label the same points, judged by resolution and relevance."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from mcrel.analysis.columns import columns_of, with_bins
from mcrel.analysis.time_bins import area
from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError, warn
from mcrel.core.labels import label_codes, listed_labels
from mcrel.core.status import as_curve, as_summary
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.profile import Profile

TIED_DIGITS = 10  # correctness: entropies that agree to so many places tie
# These bear on how good the choice of bins is: so many numbers of them are tried, each on so many sets of columns.
_BINNINGS, _SUBSETS = 40, 8


def relevance_curve(labelings: Mapping[Any, Iterable[Any]] | pd.DataFrame | Iterable[Any]) -> xr.Dataset:
    """`resolution`, `relevance` and `n_states` over `name`, for any family of representations of the same points.

    `most_relevant` is the name with the largest H[k]. `best_tradeoff` has the largest H[s] + H[k], which is the point
    past which relevance falls faster than resolution rises; `labels` has its label of each point. `area` is that
    under the curve in logarithms to base n, with the ends (0, 0) and (1, 0), as for multiscale relevance.

    Parameters
    ----------
    labelings
        A mapping from names to labels, a data frame with a column for each, or a list, whose names count from 0. Labels
        are as `Profile.from_labels` takes them, and rows of labels are given back as numbers.

    Returns
    -------
    xarray.Dataset
        Those fields, with `most_relevant`, `best_tradeoff`, its `labels`, and `area`.

    Examples
    --------
    >>> from mcrel.analysis import relevance_curve
    >>> words = "the then they there them this that to too two ten tea".split()
    >>> curve = relevance_curve({size: [word[:size] for word in words] for size in (1, 2, 3, 4)})
    >>> curve.most_relevant.item(), curve.best_tradeoff.item(), curve.labels.values[:3].tolist()
    (2, 3, ['the', 'the', 'the'])
    """
    family = family_of(
        labelings if isinstance(labelings, Mapping | pd.DataFrame) else dict(enumerate(labelings))
    )
    curve, names = entropies_of(family, "name"), list(family)
    most, best = (
        int(score.values.round(TIED_DIGITS).argmax())
        for score in (curve.relevance, curve.resolution + curve.relevance)
    )
    labels = _one_for_each_point(family[names[best]])
    curve = curve.assign(
        most_relevant=curve["name"].values[most],
        best_tradeoff=curve["name"].values[best],
        area=area(np.array([curve.resolution, curve.relevance]) / (math.log(len(labels)) or 1)),
        labels=("point", labels),
    )
    return as_summary(curve, "representations", ["name"])


def _one_for_each_point(labels: Any) -> Any:
    """Rows become numbers."""
    listed = labels if isinstance(labels, list) else np.asarray(labels).tolist()
    if any(isinstance(label, tuple | list) for label in listed):
        return label_codes(listed)[0]
    return np.asarray(labels)


def family_of(labelings: Mapping[Any, Iterable[Any]] | pd.DataFrame) -> dict[Any, Any]:
    if not len(labelings):
        raise InputError("there are no labels to judge")
    return {
        str(name) if isinstance(name, tuple) else name: listed_labels(labels)
        for name, labels in labelings.items()
    }


def entropies_of(family: dict[Any, Any], dimension: str) -> xr.Dataset:
    profiles = {name: Profile.from_labels(labels) for name, labels in family.items()}
    if len(set((sizes := {name: profile.n for name, profile in profiles.items()}).values())) > 1:
        raise InputError(f"they label different numbers of points: {sizes}")
    fields = {"n_states": "n_observed", "resolution": "resolution", "relevance": "relevance"}
    columns = {
        name: (dimension, [getattr(p, field) for p in profiles.values()]) for name, field in fields.items()
    }
    return xr.Dataset(columns, {dimension: list(profiles)})


def discretise(
    values: ArrayLike, *, period: ArrayLike | None = None, size: int | None = None, rng: Seed = 0
) -> xr.Dataset:
    """Cut continuous columns into the number of equal bins that makes their rows most relevant.

    `labels` has each value's bin, in the shape of `values`, and `best_n_bins` is their number. `resolution` and
    `relevance` are over the `n_bins` that were tried. NaN gets the label -1.

    Parameters
    ----------
    values
        One column of numbers, or rows of them. The bins of a column cover its range.
    period
        For angles, the length of one turn, such as 360. The bins then cover a turn from 0. Give one number for all
        columns, or one for each, with 0 for those that are not periodic.
    size
        If the labels are for `select_variables`, the number of columns that it will choose. The entropies are then
        means over random sets of so many, as fewer columns call for finer bins.
    rng
        The seed of those sets.

    Returns
    -------
    xarray.Dataset
        The `labels` of the best number of bins, and the entropies of each number that was tried.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.analysis import discretise
    >>> angles = np.random.default_rng(0).vonmises(np.pi, 4, size=(2000, 3))
    >>> found = discretise(angles, period=2 * np.pi)
    >>> found.labels.shape, 10 < found.best_n_bins.item() < 30
    ((2000, 3), True)
    """
    values = checks.native(values)
    shares = _shares_of_range(values, period)
    columns, rows = shares.shape
    size = (
        columns
        if size is None
        else checks.integer("size", size, high=columns, advice="there are no more columns")
    )
    random = generator(seed_of(rng), "columns")
    subsets = [random.permutation(columns)[:size] for _ in range(_SUBSETS if size < columns else 1)]

    def cut(shares: Floats, bins: int) -> Integers:
        return np.where(np.isnan(shares), -1, np.minimum(shares * bins, bins - 1)).astype(np.int64)

    tried, entropies = [], []
    for bins in np.unique(np.geomspace(2, max(rows, 2), _BINNINGS).round().astype(int)).tolist():
        profiles = [Profile.from_labels(cut(shares[subset], bins).T) for subset in subsets]
        tried.append(bins)
        entropies.append(np.mean([(profile.resolution, profile.relevance) for profile in profiles], axis=0))
        if all(profile.n_observed == rows for profile in profiles):
            break
    resolution, relevance = np.transpose(entropies)
    best = tried[relevance.round(TIED_DIGITS).argmax()]
    labels = (("row", "column"), cut(shares, best).T) if values.ndim == 2 else ("row", cut(shares[0], best))
    found = {
        "labels": labels,
        "best_n_bins": best,
        "resolution": ("n_bins", resolution),
        "relevance": ("n_bins", relevance),
    }
    return as_curve(xr.Dataset(found, {"n_bins": tried}), "bins", ["n_bins"])


def discretised_for_selection(table: Any, size: int, seed: int, whole: bool) -> pd.DataFrame:
    """Only its continuous columns change, as in `with_bins`."""
    return with_bins(
        table,
        lambda numbers: discretise(numbers, size=min(size, numbers.shape[1]), rng=seed).labels.values,
        whole,
    )


def _shares_of_range(values: NDArray[Any], period: ArrayLike | None) -> Floats:
    """By (column, row), from 0 to 1."""
    is_missing = pd.isna(values)
    numbers = np.where(is_missing, np.nan, checks.numbers("values", np.where(is_missing, 0, values)))
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise InputError(f"values must be one column or rows of numbers, got shape {numbers.shape}")
    columns = np.atleast_2d(numbers.T)
    periods = checks.axis("period", 0 if period is None else period, low=0)[:, None]
    if len(periods) not in (1, len(columns)):
        raise InputError(f"period must be one number or {len(columns)} of them, got {len(periods)}")
    above_least = columns - np.fmin.reduce(columns, axis=1, keepdims=True)
    spans, turns = np.fmax.reduce(above_least, axis=1, keepdims=True), np.where(periods, periods, 1)
    return np.where(periods > 0, columns % turns / turns, above_least / np.where(spans > 0, spans, 1))


def relevance_scorer(estimator: Any, X: Any, y: Any = None) -> float:
    """The relevance H[k] of what a fitted scikit-learn estimator makes of `X`. Pass it as `scoring`.

    Parameters
    ----------
    estimator
        Its labels are taken from `predict`, or else from the rows of `transform`, or else from `fit_predict` of a copy.
    X
        The observations. H[k] grows with their number, so compare scores only on folds of one size.
    y
        It is ignored.

    Returns
    -------
    float
        The relevance, in nats.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.analysis import relevance_scorer
    >>> from sklearn.cluster import KMeans
    >>> points = np.array([[0.0], [0.1], [0.2], [5.0]])
    >>> round(relevance_scorer(KMeans(2, random_state=0).fit(points), points), 4)
    0.5623
    """
    if hasattr(estimator, "predict") or hasattr(estimator, "transform"):
        labels = estimator.predict(X) if hasattr(estimator, "predict") else estimator.transform(X)
    else:
        labels = copy.deepcopy(estimator).fit_predict(X)
    labels = checks.native(labels.toarray() if hasattr(labels, "toarray") else labels)
    if columns_of(labels.reshape(len(labels), -1)).continuous and labels.dtype.kind == "f":
        message = (
            "the estimator gives continuous values, each of which counts as a state; discretise them first"
        )
        warn(message)
    return Profile.from_labels(labels).relevance
