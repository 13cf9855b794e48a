"""The [ensembles] of a card, and the Dataset that stores them."""

import math

import numpy as np
import xarray as xr

from mcrel import readers
from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.base.streams import generator
from mcrel.kinds.cards import FILE_KEYS, FileSection, check_keys
from mcrel.kinds.study import Sources
from mcrel.profile import Profile
from mcrel.tilted.ensembles import MAX_SIZE, NML, Ensemble, Predictive

# By source: the keys that it needs, and those that it has no use for.
_KEYS = {
    "zipf": (("n",), (*FILE_KEYS, "k", "m")),
    "uniform": (("n",), (*FILE_KEYS, "k", "m")),
    "nml": (("n", "n_states"), (*FILE_KEYS, "k", "m", "prior", "n_second")),
    "counts": (("path",), ("k", "m")),
    "labels": (("path",), ("k", "m")),
    "profile": (("k", "m"), FILE_KEYS),
}


class EnsembleSection(FileSection, kw_only=True):
    source: str
    n: int | None = None
    n_second: int | None = None
    n_states: int | None = None
    prior: float | None = None
    k: list[int] | None = None
    m: list[int] | None = None


def read_ensembles(sections: dict[str, EnsembleSection], seed: int, sources: Sources) -> xr.Dataset:
    if not sections:
        raise InputError("the card has no [ensembles.NAME] section")
    ensembles = []
    for name, section in sections.items():
        with naming(f"ensembles.{name}"):
            ensembles.append(_build(section, seed, sources))
    profiles = [ensemble.profile for ensemble in ensembles if isinstance(ensemble, Predictive)]
    table = np.zeros((2, len(ensembles), max([1, *(len(profile.k) for profile in profiles)])), np.int64)
    for row, ensemble in enumerate(ensembles):
        if isinstance(ensemble, Predictive):
            table[:, row, : len(ensemble.profile.k)] = ensemble.profile.k, ensemble.profile.m
    padded = {"comment": "m[i] states were observed k[i] times; rows are padded with zeros"}
    return xr.Dataset(
        {
            "source": ("ensemble", [section.source for section in sections.values()]),
            "k": (("ensemble", "level"), table[0], padded),
            "m": (("ensemble", "level"), table[1], padded),
            "n": (
                "ensemble",
                [ensemble.n for ensemble in ensembles],
                {"long_name": "size of the drawn samples"},
            ),
            "n_states": ("ensemble", [ensemble.n_states for ensemble in ensembles]),
            "prior": ("ensemble", [getattr(ensemble, "prior", math.nan) for ensemble in ensembles]),
        },
        coords={"ensemble": list(sections)},
    )


def stored_ensembles(inputs: xr.Dataset) -> dict[str, Ensemble]:
    ensembles: dict[str, Ensemble] = {}
    for index, name in enumerate(inputs.ensemble.values.tolist()):
        row = inputs.isel(ensemble=index)
        n, n_states = int(row.n), int(row.n_states)
        if row.source == "nml":
            ensembles[name] = NML(n, n_states)
        else:
            ensembles[name] = Predictive(
                Profile(row.k, row.m), n_states=n_states, prior=float(row.prior), n=n
            )
    return ensembles


def _build(section: EnsembleSection, seed: int, sources: Sources) -> Ensemble:
    source = checks.choice("source", section.source, _KEYS)
    check_keys(section, f'source "{source}"', *_KEYS[source])
    if source == "nml":
        return NML(section.n or 0, section.n_states or 0)
    profile = _observed(section, seed, sources)
    if section.n not in (None, profile.n):
        raise InputError(
            f"n = {section.n}, but the sample has {profile.n} points; n_second sizes the second one"
        )
    if section.n_second is not None:
        checks.integer("n_second", section.n_second, high=MAX_SIZE)
    prior = 1.0 if section.prior is None else section.prior
    return Predictive(profile, n_states=section.n_states, prior=prior, n=section.n_second)


def _observed(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    if section.path is not None:
        read = readers.read_counts if section.source == "counts" else readers.read_labels
        sample = read(sources.find(section.path), section.table_options())
        sources.note(f"{section.path}: {sample.description}")
        return sample.profile
    if section.source == "profile":
        return Profile(section.k or [], section.m or [])
    n = checks.integer("n", section.n, high=MAX_SIZE)
    if section.source == "zipf":
        return Profile.zipf(n)
    n_states = 2 * n if section.n_states is None else section.n_states
    return Profile.uniform(n, n_states, rng=generator(seed, f"uniform/{n}/{n_states}"))
