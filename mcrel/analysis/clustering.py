"""Clusterings judged by the profile of their cluster sizes (Figs. 4 and 5)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from mcrel.analysis.representations import TIED_DIGITS, entropies_of, family_of
from mcrel.core import checks
from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError, warn
from mcrel.core.quantities import stacked
from mcrel.core.status import as_curve, as_summary
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.engine.resources import machine_memory
from mcrel.jit import kernel
from mcrel.jit.entropy import x_log_x

MAX_POINTS = 30_000
MAX_NULL_DRAWS = 1000
_BYTES_A_PAIR = 17  # its distance, SciPy's copy of that, and a flag
# By default the null's draws have about so many pairs of points in all, but are at most so many.
_PAIRS_OF_NULL, _MOST_NULL_DRAWS = 10**7, 10
_FEW_VALUES = 10  # correctness: the null shuffles a column with at most so many, in place of drawing it anew
_ASYMMETRY = 1e-6  # of the largest distance, up to which a matrix counts as symmetric
_LINKAGE_COLUMNS = 4
_EUCLIDEAN_ONLY = ("centroid", "median", "ward")
LINKAGES = ("single", "complete", "average", "weighted", *_EUCLIDEAN_ONLY)


def clustering_curve(linkage: ArrayLike) -> xr.Dataset:
    """The resolution and relevance of a tree of clusters, at every cut.

    Parameters
    ----------
    linkage
        A linkage matrix, as `scipy.cluster.hierarchy.linkage` gives it.

    Returns
    -------
    xarray.Dataset
        `resolution` and `relevance` over `n_clusters`. `best_n_clusters` is where their sum, `peak`, is largest.

    Examples
    --------
    >>> from scipy.cluster import hierarchy
    >>> from mcrel.analysis import clustering_curve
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
    return as_curve(_curve(matrix), "clustering", ["n_clusters"])


def _curve(tree: Floats) -> xr.Dataset:
    resolution, relevance = _entropies_by_merge(tree[:, :2].astype(np.int64, order="C"))
    total = (resolution + relevance).round(TIED_DIGITS)
    curve = {"resolution": ("n_clusters", resolution), "relevance": ("n_clusters", relevance)}
    best = {"best_n_clusters": total.argmax() + 1, "peak": total.max()}
    return xr.Dataset(curve | best, {"n_clusters": np.arange(1, len(total) + 1)})


def compare_linkages(
    points: ArrayLike,
    *,
    methods: Sequence[str] | None = None,
    metric: str = "euclidean",
    n_clusters: int | None = None,
    null_draws: int | None = None,
    rng: Seed = 0,
) -> xr.Dataset:
    """The `clustering_curve` of each linkage, their ranks at `ranked_at` clusters, and the `labels` there.

    `best_n_clusters` is where the sizes of the clusters are most varied for their resolution. It is not the number of
    groups in the data, and points without any structure give much the same. `null_best_n_clusters`, `null_peak`,
    `null_resolution` and `null_relevance` are means for such points, drawn evenly over the range of each column.

    The dimension is `method`, which xarray's `sel` takes for its own keyword. So select with `.sel(name="ward")`. Tied
    distances make a tree depend on the order of the rows.

    Parameters
    ----------
    points
        Up to 30,000 rows of numbers. Each pair takes 17 bytes, which is 7.6 GB at that limit.
    methods
        Names of SciPy's linkages; by default all that the metric allows.
    metric
        One of SciPy's distances, or "precomputed" if `points` is a square or condensed matrix of distances. Its null
        shuffles those, and ward, centroid and median must be asked for, as they are right only for Euclidean ones.
    n_clusters
        Where to rank; by default where the highest curve peaks.
    null_draws
        Samples without structure, each of which takes as long as the data. By default 1 to 10; 0 for none.
    rng
        Their seed.

    Returns
    -------
    xarray.Dataset
        Those curves, ranks and labels over `method`, beside the curves of points without structure.

    Examples
    --------
    >>> from mcrel.analysis import compare_linkages
    >>> found = compare_linkages([[0], [1], [5], [20]], n_clusters=2)
    >>> found.labels.sel(name="ward").values
    array([0, 0, 0, 1])
    """
    is_precomputed = isinstance(metric, str) and metric == "precomputed"
    points, n = _checked_points(points, is_precomputed)
    usual = [name for name in LINKAGES if metric == "euclidean" or name not in _EUCLIDEAN_ONLY]
    methods = [methods] if isinstance(methods, str) else methods or usual
    methods = [
        checks.choice(f"a method for the {metric} metric", name, LINKAGES if is_precomputed else usual)
        for name in methods
    ]
    at = None if n_clusters is None else checks.integer("n_clusters", n_clusters, high=n)
    draws = min(max(2 * _PAIRS_OF_NULL // n**2, 1), _MOST_NULL_DRAWS) if null_draws is None else null_draws
    draws = checks.integer("null_draws", draws, low=0, high=MAX_NULL_DRAWS)
    random = generator(seed_of(rng), "null")

    def trees_of(points: Floats) -> dict[str, Floats]:
        try:
            distances = points if is_precomputed else checks.numbers("distances", pdist(points, metric))
        except ValueError as error:
            raise InputError(f"the {metric} metric cannot be used: {error}") from None
        return {name: hierarchy.linkage(distances, name) for name in methods}

    def curves_of(trees: dict[str, Floats]) -> xr.Dataset:
        return stacked({name: _curve(tree) for name, tree in trees.items()}, "method")

    trees = trees_of(points)
    curves = curves_of(trees)
    at = at or int(curves.best_n_clusters[curves.peak.values.argmax()])
    labels = ("method", "point"), [_cut(tree, at) for tree in trees.values()]
    found = curves.assign(_ranks(curves.sel(n_clusters=at)) | {"ranked_at": at, "labels": labels})
    try:
        nulls = [curves_of(trees_of(_without_structure(points, random))) for _ in range(draws)]
    except InputError as error:  # as when a shuffled row is all zeros, and has no cosine
        nulls = []
        warn(f"there is no null, since for its points {error}")
    if nulls:
        null = xr.concat(nulls, "draw").mean("draw")
        found = found.assign({f"null_{name}": values for name, values in null.items()})
    return as_summary(_with_names(found), "cluster", ["method"])


def rank_clusterings(labels: Mapping[str, Iterable[Any]] | pd.DataFrame) -> xr.Dataset:
    """Rank any clusterings of the same points, without knowing the truth.

    INFOMAX ranks by H[s], which is fair only at equal numbers of clusters; RELEMAX by H[s] + H[k]. Rank 1 is best.
    Every label is a cluster, also the -1 that some algorithms give to noise. Select one method with `.sel(name=...)`.

    Parameters
    ----------
    labels
        For each method's name, the cluster of each point.

    Returns
    -------
    xarray.Dataset
        `n_clusters`, `resolution`, `relevance`, `infomax_rank` and `relemax_rank` over `method`.

    Examples
    --------
    >>> from mcrel import analysis
    >>> ranked = analysis.rank_clusterings({"even": [0, 0, 1, 1], "broad": [0, 0, 1, 2]})
    >>> ranked.relemax_rank.values
    array([2, 1])
    """
    if not isinstance(labels, Mapping | pd.DataFrame) or not len(labels):
        raise InputError("labels must map the name of each clustering to its labels")
    result = entropies_of(family_of(labels), "method").rename(n_states="n_clusters")
    return as_curve(_with_names(result.assign(_ranks(result))), "clusterings", ["method"])


def _with_names(methods: xr.Dataset) -> xr.Dataset:
    return methods.assign_coords(name=("method", methods["method"].values)).set_xindex("name")


def _checked_points(points: ArrayLike, is_precomputed: bool) -> tuple[Floats, int]:
    """Rows, or condensed distances; and the number of points."""
    points = checks.numbers("points", points)
    is_condensed = is_precomputed and points.ndim == 1
    n = math.isqrt(2 * len(points)) + 1 if is_condensed else len(np.atleast_1d(points))
    checks.integer("the number of points", n, low=2, high=MAX_POINTS)
    if (needed := _BYTES_A_PAIR * math.comb(n, 2)) > machine_memory():
        raise InputError(
            f"the distances of {n:,} points need {needed / 1e9:.2g} GB of memory, but there are "
            f"{machine_memory() / 1e9:.2g} GB; cluster fewer points"
        )
    is_matrix = points.shape == (n, n) and _holds_distances(points)
    if is_precomputed:
        if not is_matrix and not (is_condensed and len(points) == math.comb(n, 2) and points.min() >= 0):
            raise InputError(
                "precomputed distances must be a symmetric matrix with a zero diagonal, "
                "or its condensed form, and not negative"
            )
        return points if is_condensed else squareform(points, checks=False), n
    if is_matrix and n > 2:
        message = "these points look like a matrix of distances; if they are, set the metric to precomputed"
        warn(message, stacklevel=3)
    return points[:, None] if points.ndim == 1 else points, n


def _holds_distances(matrix: Floats) -> bool:
    rounding = _ASYMMETRY * matrix.max()
    is_symmetric = all(
        np.abs(row - column).max() <= rounding for row, column in zip(matrix, matrix.T, strict=True)
    )
    return bool(is_symmetric and matrix.min() >= -rounding and np.abs(matrix.diagonal()).max() <= rounding)


def _without_structure(points: Floats, random: np.random.Generator) -> Floats:
    if points.ndim == 1:
        return random.permutation(points)
    return np.column_stack(
        [
            random.permutation(column)
            if len(np.unique(column)) <= min(_FEW_VALUES, len(column) // 2)
            else random.uniform(column.min(), column.max(), len(column))
            for column in points.T
        ]
    )


def _cut(tree: Floats, clusters: int) -> Integers:
    """Each point's cluster after the merges that leave so many, numbered by first appearance."""
    n = len(tree) + 1
    owners = np.arange(2 * n - clusters)
    for step in reversed(range(n - clusters)):
        owners[tree[step, :2].astype(int)] = owners[n + step]
    return pd.factorize(owners[:n])[0]


def _ranks(methods: xr.Dataset) -> dict[str, Any]:
    scores = {"infomax_rank": methods.resolution, "relemax_rank": methods.resolution + methods.relevance}
    return {
        name: ("method", rankdata(-score.values.round(TIED_DIGITS), "min").astype(int))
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
