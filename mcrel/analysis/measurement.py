"""Everything that one sample's profile says."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from mcrel import partitions
from mcrel.analysis.groups import p_value_of_clumping
from mcrel.analysis.resampling import at_size
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, naming, warn
from mcrel.core.labels import label_keys
from mcrel.core.status import MAX_POSITION_ERROR, as_summary, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.core.table_hints import look_like_counts
from mcrel.partitions.placement import place_point
from mcrel.partitions.power_law import line_exponent
from mcrel.profile import MAX_GENERATED_SIZE, GroupedProfile, Profile

_UNITS = {"nats": "nats", "bits": "bits", "n": "base n"}
_ENTROPIES = ("resolution", "relevance", "noise", "frontier", "structureless", "structureless_error")
_SPREADS = ("resolution_error", "relevance_error", "structureless_sd")
_ROUNDING = 1e-12


def measure(
    sample: Profile | Iterable[Any],
    groups: Iterable[Any] | None = None,
    *,
    unit: str = "nats",
    k_min: int | str = "auto",
    line: bool = False,
    rng: Seed = 0,
) -> xr.Dataset:
    """A sample's entropies with their errors, its place between no structure and the frontier, and its power law.

    `resolution_error`, `relevance_error` and `position_error` say how much another sample of this size would differ.
    Uniform samples of the same resolution have the mean relevance `structureless` and the spread `structureless_sd`,
    and `p_value` is the probability that one of them is at least as relevant. The other fields of `partitions.place`
    are there too. Past n = 10^9 all of these are NaN.

    `mu`, `mu_error`, `k_min`, `tail_states`, `tail_p_value`, `verdict`, `is_power_law` and the `rival_log_ratio` of
    each rival distribution are from one call of `partitions.exponent`.

    Parameters
    ----------
    sample
        A Profile, or labels as `Profile.from_labels` takes them. For counts, pass `Profile.from_counts(counts)`.
    groups
        A label for each observation, such as the sequence or the subject that it comes from. Only groups are then
        taken to be independent, and `n_groups` counts them. Without it, a text is cut into 20 blocks if it is a string
        or comes from `readers.read_words` or `read_characters`. Any other observations are independent.
    unit
        "nats", "bits", or "n" for logarithms to base n.
    k_min
        The least count of the power law's tail, or "auto" to choose it.
    line
        Whether to add `mu_line`, from the paper's straight line through all counts, or those from a given `k_min`.
    rng
        The seed of the bootstraps and of the uniform samples.

    Returns
    -------
    xarray.Dataset
        The fields named above, and the profile as `m` over `k`.

    Examples
    --------
    >>> from mcrel import Profile
    >>> from mcrel.analysis import measure
    >>> measure(list("abracadabra"), unit="bits").resolution.round(4).item()
    2.0404
    >>> measure(Profile.zipf(2000)).p_value.item() < 0.01
    True
    >>> measure(list("aaaabbbbaaab"), groups=[1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3]).n_groups.item()
    3
    """
    name, seed = _UNITS[checks.choice("unit", unit, _UNITS)], seed_of(rng)
    profile = profile_of(sample, groups)
    tail = partitions.exponent(profile, k_min=k_min, rng=seed)
    values: dict[str, Any] = dict.fromkeys(
        (*partitions.Placement._fields, *_SPREADS, "p_value", "position_error"), math.nan
    )
    if profile.n <= MAX_GENERATED_SIZE:
        values = placed(profile.n, *at_size(profile, profile.n, generator(seed, "bootstrap")), seed)
    values |= {key: getattr(profile, key) for key in ("n", "n_observed", *_ENTROPIES[:3], "max_parameters")}
    values |= {"unit": ((), name, {"long_name": "unit of the entropies"})} | tail_fields(tail)
    if isinstance(profile, GroupedProfile):
        # Clumps alone make equally likely states look relevant, so they must be ruled out too.
        values["p_value"] = np.maximum(values["p_value"], p_value_of_clumping(profile))
        values["n_groups"] = len(profile.sizes)
    if line:
        values["mu_line"] = line_exponent(profile, 1 if k_min == "auto" else tail.k_min)[0]
    for part, key in enumerate(("rival_log_ratio", "rival_p_value")):
        values[key] = "rival", np.array([comparison[part] for comparison in tail.rivals.values()])
    values["nats_per_unit"] = {"nats": 1.0, "bits": math.log(2), "n": math.log(profile.n) or 1.0}[unit]
    values |= {
        key: ((), values[key] / values["nats_per_unit"], {"units": name}) for key in (*_ENTROPIES, *_SPREADS)
    }
    coordinates = {"k": profile.k, "rival": np.array(list(tail.rivals), str)}
    return warned(as_summary(xr.Dataset(values | {"m": ("k", profile.m)}, coordinates), "measure"))


def placed(n: int, means: Floats, errors: Floats, seed: int) -> dict[str, Any]:
    """The fields of a Placement, with errors and the test. `means` and `errors` are as `at_size` gives them."""
    found, null = place_point(n, means[0], means[1], seed)
    position_error = math.nan
    if not math.isnan(found.position):
        # The resolution's error moves the frontier, and the null's moves the floor.
        shifts = errors[1], found.position * found.frontier_mu * errors[0], found.structureless_error
        position_error = math.hypot(*shifts) / (found.frontier - found.structureless)
    if position_error > MAX_POSITION_ERROR:
        found, position_error = found._replace(position=math.nan), math.nan
    return found._asdict() | {
        "resolution_error": errors[0],
        "relevance_error": errors[1],
        "position_error": position_error,
        "structureless_sd": null.std(ddof=1),
        "p_value": (1 + np.count_nonzero(null >= means[1] - _ROUNDING)) / (1 + len(null)),
    }


def tail_fields(tail: partitions.Exponent) -> dict[str, Any]:
    return {
        "mu": tail.mu,
        "mu_error": tail.error,
        "k_min": tail.k_min,
        "tail_states": tail.n_tail,
        "tail_p_value": tail.p_value,
        "verdict": tail.verdict,
        "is_power_law": tail.is_power_law,
    }


def profile_of(sample: Profile | Iterable[Any], groups: Iterable[Any] | None) -> Profile:
    if isinstance(sample, Profile):
        if groups is not None:
            raise InputError("groups needs the label of each observation, which a Profile does not have")
        return sample
    profile: Profile
    if groups is not None:
        with naming("groups"):
            group_keys = label_keys(groups)
        profile = GroupedProfile.from_codes(label_keys(sample), group_keys)
    elif isinstance(sample, str) and sample:
        profile = GroupedProfile.from_text(label_keys(sample))
    else:
        profile = Profile.from_labels(sample)
    if look_like_counts(sample):
        message = (
            "these numbers look like counts, but each was taken as the label of one observation; for counts pass "
            "Profile.from_counts(counts), or use measure_table for one sample a row"
        )
        warn(message, stacklevel=3)
    return profile
