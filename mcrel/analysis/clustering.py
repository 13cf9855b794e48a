"""Clusterings judged by the profile of their cluster sizes (Figs. 4 and 5)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from mcrel.base import checks
from mcrel.base.checks import Floats, Integers
from mcrel.base.datasets import described, stacked
from mcrel.base.entropy import x_log_x
from mcrel.base.errors import InputError
from mcrel.base.jit import kernel
from mcrel.profile import Profile

MAX_POINTS = 30_000
_TIED_DIGITS = 10  # correctness: entropies that agree to so many places tie
_LINKAGE_COLUMNS = 4
_EUCLIDEAN_ONLY = ("centroid", "median", "ward")
LINKAGES = ("single", "complete", "average", "weighted", *_EUCLIDEAN_ONLY)


def clustering_curve(linkage: ArrayLike) -> xr.Dataset:
    """`resolution` and `relevance` over `n_clusters` for a SciPy linkage matrix.

    `best_n_clusters` is where their sum, `peak`, is largest.

    >>> clustering_curve(hierarchy.linkage([[0], [1], [5], [20]])).best_n_clusters.item()
    3
    """
    matrix = checks.numbers("linkage", linkage)
    has_the_shape = matrix.shape[1:] == (_LINKAGE_COLUMNS,)
    merged = matrix[:, :2].astype(np.int64) if has_the_shape else np.empty((0, 2), int)
    n = len(merged) + 1
    each_once = n > 1 and np.array_equal(np.sort(merged, axis=None), np.arange(2 * n - 2))
    if not each_once or (merged.max(axis=1) >= n + np.arange(n - 1)).any():
        raise InputError(
            f"linkage must be what scipy.cluster.hierarchy.linkage returns, got shape {matrix.shape}"
        )
    resolution, relevance = _entropies_by_merge(np.ascontiguousarray(merged))
    total = (resolution + relevance).round(_TIED_DIGITS)
    curve = {"resolution": ("n_clusters", resolution), "relevance": ("n_clusters", relevance)}
    best = {"best_n_clusters": total.argmax() + 1, "peak": total.max()}
    return described(xr.Dataset(curve | best, {"n_clusters": np.arange(1, n + 1)}))


def compare_linkages(
    points: ArrayLike,
    *,
    methods: Sequence[str] | None = None,
    metric: str = "euclidean",
    n_clusters: int | None = None,
) -> xr.Dataset:
    """The `clustering_curve` of each `method` on rows of numbers, and their ranks at `ranked_at` clusters.

    That is `n_clusters`, or else where the highest of the curves peaks. Tied distances make a tree depend on the
    order of the rows.
    """
    points = checks.numbers("points", points)
    points = points[:, None] if points.ndim == 1 else points
    n = checks.integer("the number of points", len(np.atleast_1d(points)), low=2, high=MAX_POINTS)
    allowed = [name for name in LINKAGES if metric == "euclidean" or name not in _EUCLIDEAN_ONLY]
    methods = [methods] if isinstance(methods, str) else methods
    methods = [
        checks.choice(f"a method for the {metric} metric", name, allowed) for name in methods or allowed
    ]
    at = None if n_clusters is None else checks.integer("n_clusters", n_clusters, high=n)
    try:
        distances = checks.numbers("distances", pdist(points, metric))
    except ValueError as error:
        raise InputError(f"the {metric} metric cannot be used: {error}") from None
    curves = stacked(
        {name: clustering_curve(hierarchy.linkage(distances, name)) for name in methods}, "method"
    )
    at = at or int(curves.best_n_clusters[curves.peak.values.argmax()])
    return curves.assign(_ranks(curves.sel(n_clusters=at)) | {"ranked_at": at})


def rank_clusterings(labels: Mapping[str, Iterable[Any]] | pd.DataFrame) -> xr.Dataset:
    """`n_clusters`, `resolution`, `relevance`, `infomax_rank` and `relemax_rank` of each `method`'s labels.

    INFOMAX ranks by H[s], which is fair only at equal numbers of clusters; RELEMAX by H[s] + H[k]. Rank 1 is best.
    Every label is a cluster, also the -1 that some algorithms give to noise.
    """
    if not isinstance(labels, Mapping | pd.DataFrame) or not len(labels):
        raise InputError("labels must map the name of each clustering to its labels")
    profiles = {name: Profile.from_labels(values) for name, values in labels.items()}
    if len(set((sizes := {name: profile.n for name, profile in profiles.items()}).values())) > 1:
        raise InputError(f"the clusterings label different numbers of points: {sizes}")
    fields = {"n_clusters": "n_observed", "resolution": "resolution", "relevance": "relevance"}
    columns = {
        name: ("method", [getattr(p, field) for p in profiles.values()]) for name, field in fields.items()
    }
    result = xr.Dataset(columns, {"method": list(profiles)})
    return described(result.assign(_ranks(result)))


def _ranks(methods: xr.Dataset) -> dict[str, Any]:
    scores = {"infomax_rank": methods.resolution, "relemax_rank": methods.resolution + methods.relevance}
    return {
        name: ("method", rankdata(-score.values.round(_TIED_DIGITS), "min").astype(int))
        for name, score in scores.items()
    }


@kernel
def _entropies_by_merge(merged: Integers) -> Floats:
    n = len(merged) + 1
    sizes, m, entropies = np.ones(2 * n - 1, np.int64), np.zeros(n + 1, np.int64), np.zeros((2, n))
    m[1], by_state, by_count = n, x_log_x(n), 0.0
    for step in range(n - 1):
        entropies[0, n - 1 - step], entropies[1, n - 1 - step] = by_state / n, max(by_count / n, 0.0)
        a, b = sizes[merged[step, 0]], sizes[merged[step, 1]]
        sizes[n + step] = a + b
        for k, change in ((a, -1), (b, -1), (a + b, 1)):
            by_state -= change * x_log_x(k)
            by_count -= x_log_x(k * (m[k] + change)) - x_log_x(k * m[k])
            m[k] += change
    return entropies
