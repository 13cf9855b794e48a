"""Everything that one sample's profile says."""

import math
from collections.abc import Iterable
from typing import Any

import xarray as xr

from mcrel import partitions
from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.profile import MAX_GENERATED_SIZE, Profile

_UNITS = {"nats": "nats", "bits": "bits", "n": "base n"}
_ENTROPIES = ("resolution", "relevance", "noise", "frontier", "structureless", "structureless_error")


def measure(sample: Profile | Iterable[Any], *, unit: str = "nats", k_min: int = 1) -> xr.Dataset:
    """The fields of a Profile, its exponent `mu`, and the fields of `partitions.place`.

    `sample` is a Profile, or labels as `Profile.from_labels` takes them. `unit` is "nats", "bits" or "n", for
    logarithms to base n. `mu_line` is the paper's straight-line fit. Past n = 10^9 the placement is NaN.

    >>> measure(list("abracadabra"), unit="bits").resolution.round(4).item()
    2.0404
    """
    name = _UNITS[checks.choice("unit", unit, _UNITS)]
    profile = sample if isinstance(sample, Profile) else Profile.from_labels(sample)
    fit = partitions.exponent(profile, k_min=k_min)
    values: dict[str, Any] = dict.fromkeys(partitions.Placement._fields, math.nan)
    if profile.n <= MAX_GENERATED_SIZE:
        values = partitions.place(profile)._asdict()
    values |= {key: getattr(profile, key) for key in ("n", "n_observed", *_ENTROPIES[:3], "max_parameters")}
    values |= {"mu": fit.mu, "mu_error": fit.error, "is_power_law": fit.is_power_law, "k_min": k_min}
    values |= {"mu_line": partitions.exponent(profile, k_min=k_min, method="line").mu, "unit": name}
    values["nats_per_unit"] = {"nats": 1.0, "bits": math.log(2), "n": math.log(profile.n) or 1.0}[unit]
    values |= {key: ((), values[key] / values["nats_per_unit"], {"units": name}) for key in _ENTROPIES}
    return described(xr.Dataset(values | {"m": ("k", profile.m)}, {"k": profile.k}))
