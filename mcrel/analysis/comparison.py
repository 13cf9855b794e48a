"""Several samples at a common size. H[k] grows with n, so samples of unlike sizes cannot be compared as they are."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr

from mcrel import partitions
from mcrel.analysis.groups import effective_groups, widening
from mcrel.analysis.measurement import placed, profile_of, tail_fields
from mcrel.analysis.resampling import MAX_RAREFIED, at_size, rarefied
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, naming
from mcrel.core.status import as_summary, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.core.table_hints import names_the_samples
from mcrel.engine.threads import parallel_map
from mcrel.profile import GroupedProfile, Profile

MAX_SAMPLES, MAX_STATES = 10**5, 10**8
_SIZES_OF_CURVE, _SMALLEST_OF_CURVE = 10, 10
# Correctness: a bootstrap's spread is itself uncertain, which calibration shows to be about so.
_DEGREES_OF_FREEDOM = 10


def measure_table(table: Any, *, size: int | None = None, rng: Seed = 0) -> xr.Dataset:
    """The fields of `measure` over `sample`, each rarefied to a common size.

    The entropies are means over draws without replacement. `observed_n`, `observed_resolution` and `observed_relevance`
    are those of the whole sample, and so is the fit of its tail. `curve_relevance` and `curve_resolution` are the means
    at each `curve_size`, up to the sample's own. A sample that is smaller than `size` gets NaN, and a warning.

    Parameters
    ----------
    table
        Counts with a sample a row and a state a column: an array, or a data frame whose index or first column names the
        samples. A mapping from names to Profiles will also do.
    size
        By default, that of the smallest sample.
    rng
        A seed.

    Returns
    -------
    xarray.Dataset
        Those fields over `sample`, and the rarefaction curves.

    Notes
    -----
    There may be 10^5 samples, each of fewer than 10^9 points.

    Examples
    --------
    >>> from mcrel.analysis import measure_table
    >>> plots = measure_table([[40, 20, 10, 5, 5], [9, 9, 9, 9, 0]], rng=0)
    >>> plots.n.values, plots.relevance.round(1).values
    (array([36, 36]), array([1.2, 0. ]))
    """
    profiles, seed = _profiles_of(table), seed_of(rng)
    sizes = np.array([profile.n for profile in profiles.values()])
    size = (
        int(sizes.min())
        if size is None
        else checks.integer("size", size, high=int(sizes.max()), advice="no sample is larger")
    )

    def row(name: Any) -> dict[str, Any]:
        profile, random = profiles[name], generator(seed, f"sample/{name}")
        found = {f"observed_{key}": getattr(profile, key) for key in ("n", "resolution", "relevance")}
        found |= {"n": size} | tail_fields(partitions.exponent(profile, rng=seed))
        if profile.n >= size:
            means, errors = at_size(profile, size, random)
            found |= {"resolution": means[0], "noise": means[0] - means[1], "n_observed": means[2]}
            found |= placed(size, means, errors, seed_of(random))
            del found["frontier_is_exact"]
        return found

    rows = pd.DataFrame(parallel_map(row, profiles, 1))
    result = xr.Dataset({name: ("sample", np.array(column.tolist())) for name, column in rows.items()})
    result = result.assign_coords(sample=list(profiles)).assign(_curves(profiles, seed))
    return warned(as_summary(result, "measure_table"))


def compare(
    a: Profile | Iterable[Any], b: Profile | Iterable[Any], groups: Any = None, *, rng: Seed = 0
) -> xr.Dataset:
    """The `difference` in relevance, a minus b, at the size `n` of the smaller, with `difference_error` and `p_value`.

    `resolution_difference`, `resolution_difference_error` and `resolution_p_value` are the same for the resolution.
    A p-value is the probability of so large a difference, of either sign, if both samples came from populations that
    are alike in that entropy at that size. Both entropies of each, and their curves, are over `sample` as in
    `measure_table`.

    Parameters
    ----------
    a, b
        Profiles, or labels.
    groups
        A pair, with the group of each observation of `a` and of `b`, or one such array that serves for both. Only
        groups are then taken to be independent, and a sample is rarefied by whole groups. The default is as in
        `measure`.
    rng
        A seed.

    Returns
    -------
    xarray.Dataset
        Both differences with their errors and p-values, and the fields of `measure_table` for the two samples.

    Notes
    -----
    Each sample must have fewer than 10^9 points.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.analysis import compare
    >>> found = compare(Profile.zipf(5000), Profile.uniform(2000, 800, rng=0))
    >>> found.n.item(), found.difference.item() > 0, found.p_value.item() < 0.01
    (2000, True, True)
    """
    of_a, of_b = (
        groups if _is_a_pair(groups) else [list(groups) if isinstance(groups, Iterator) else groups] * 2
    )
    profiles, seed = _checked({"a": profile_of(a, of_a), "b": profile_of(b, of_b)}), seed_of(rng)
    size = min(profile.n for profile in profiles.values())
    means, errors = np.transpose(
        [at_size(profile, size, generator(seed, f"sample/{name}")) for name, profile in profiles.items()],
        (1, 2, 0),
    )
    found: dict[str, Any] = {
        "n": size,
        "observed_n": ("sample", [profile.n for profile in profiles.values()]),
    }
    for part, (name, prefix) in enumerate((("resolution", "resolution_"), ("relevance", ""))):
        found |= {name: ("sample", means[part]), f"{name}_error": ("sample", errors[part])}
        test = _difference(list(profiles.values()), size, means[part], errors[part])
        found |= {prefix + key: value for key, value in test.items()}
    if any(isinstance(profile, GroupedProfile) for profile in profiles.values()):
        counts = [len(one.sizes) if isinstance(one, GroupedProfile) else one.n for one in profiles.values()]
        found["n_groups"] = "sample", counts
    return warned(
        as_summary(xr.Dataset(found | _curves(profiles, seed), {"sample": list(profiles)}), "compare")
    )


def _is_a_pair(groups: Any) -> bool:
    return (
        isinstance(groups, tuple | list | np.ndarray)
        and np.iterable(groups)
        and len(groups) == 2
        and all(part is None or (np.iterable(part) and not isinstance(part, str)) for part in groups)
    )


def _difference(profiles: list[Profile], size: int, means: Floats, errors: Floats) -> dict[str, float]:
    groups = np.array([effective_groups(profile) for profile in profiles])
    # The variance of a rarefied mean is this share of one draw's, which holds at least a part of one group.
    shares = np.maximum([size / profile.n for profile in profiles], 1 / groups)
    scatters = errors**2 / shares
    widenings = np.array([widening(profile) for profile in profiles])
    # A small sample often understates its scatter, so the larger of the two scatters stands for both.
    error = math.sqrt(max(scatters / widenings**2) * shares.sum())
    freedom = np.clip(groups.sum() - 2, 1, _DEGREES_OF_FREEDOM)
    difference = means[0] - means[1]
    return {
        "difference": difference,
        "difference_error": math.sqrt(max(scatters) * shares.sum()),
        "p_value": 2 * stdtr(freedom, -abs(difference) / error) if error > 0 else 1.0,
    }


def _curves(profiles: Mapping[Any, Profile], seed: int) -> dict[str, Any]:
    def curve(name: Any) -> list[tuple[float, ...]]:
        profile, random = profiles[name], generator(seed, f"curve/{name}")
        sizes = (
            np.geomspace(min(_SMALLEST_OF_CURVE, profile.n), profile.n, _SIZES_OF_CURVE).round().astype(int)
        )
        return [
            (size, *rarefied(profile, size, random, is_rough=True).mean(axis=0)[:2])
            for size in sizes.tolist()
        ]

    columns = np.transpose(parallel_map(curve, profiles, 1), (2, 0, 1))
    names = "curve_size", "curve_resolution", "curve_relevance"
    return {name: (("sample", "step"), values) for name, values in zip(names, columns, strict=True)}


def _profiles_of(table: Any) -> dict[Any, Profile]:
    if isinstance(table, Mapping):
        if not table or not all(isinstance(profile, Profile) for profile in table.values()):
            raise InputError("a mapping must hold Profiles; make columns of counts a pandas.DataFrame")
        return _checked(dict(table))
    is_unnamed = (
        isinstance(table, pd.DataFrame) and isinstance(table.index, pd.RangeIndex) and table.shape[1] > 1
    )
    if (
        is_unnamed
        and isinstance(first := table.columns[0], str)
        and names_the_samples(first, table.iloc[:, 0])
    ):
        table = table.set_index(first)
    counts = checks.numbers("the counts", table.toarray() if hasattr(table, "toarray") else table)
    if counts.ndim != 2 or not counts.size:
        raise InputError(f"the table must have a sample a row and a state a column, got shape {counts.shape}")
    names = table.index.to_flat_index() if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(counts))
    if names.has_duplicates:
        raise InputError(f"two samples are called {names[names.duplicated()][0]!r}")
    profiles = {}
    for name, row in zip(names.tolist(), counts, strict=True):
        with naming(f"sample {name!r}"):
            profiles[str(name) if isinstance(name, tuple) else name] = Profile.from_counts(row)
    return _checked(profiles)


def _checked(profiles: dict[Any, Profile]) -> dict[Any, Profile]:
    checks.integer("the number of samples", len(profiles), high=MAX_SAMPLES)
    for name, profile in profiles.items():
        checks.integer(f"the size of sample {name!r}", profile.n, high=MAX_RAREFIED)
        checks.integer(f"the number of states of sample {name!r}", profile.n_observed, high=MAX_STATES)
    return profiles
