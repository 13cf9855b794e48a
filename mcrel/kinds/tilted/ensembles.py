"""The [ensembles] of a card. To offer another, add one entry to `SOURCES`."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr

from mcrel import readers
from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.base.streams import generator
from mcrel.cards.files import FILE_KEYS, FileSection
from mcrel.cards.sections import check_keys
from mcrel.cards.sources import Sources
from mcrel.profile import Profile
from mcrel.tilted.ensembles import MAX_SIZE, MAX_STATES, NML, Dirichlet, Ensemble, Multinomial, Predictive


class EnsembleSection(FileSection, kw_only=True):
    source: str
    n: int | None = None
    n_second: int | None = None
    n_states: int | None = None
    prior: float | list[float] | None = None
    mu: float | None = None
    p: list[float] | None = None
    multiplicity: list[int] | None = None
    k: list[int] | None = None
    m: list[int] | None = None


class Source(NamedTuple):
    needs: tuple[str, ...]  # keys of the section
    takes: tuple[str, ...]
    build: Callable[[EnsembleSection, Profile], Ensemble] | Callable[[EnsembleSection], Ensemble]
    # If there is one, it makes the observed sample. That is stored with the result, and given to `build`.
    observe: Callable[[EnsembleSection, int, Sources], Profile] | None = None


def _predictive(section: EnsembleSection, profile: Profile) -> Predictive:
    if section.n not in (None, profile.n):
        raise InputError(
            f"n = {section.n}, but the sample has {profile.n} points; n_second sizes the second one"
        )
    if section.n_second is not None:
        checks.integer("n_second", section.n_second, high=MAX_SIZE)
    prior = checks.real("prior", 1.0 if section.prior is None else section.prior, positive=True)
    return Predictive(profile, n_states=section.n_states, prior=prior, n=section.n_second)


def _nml(section: EnsembleSection) -> NML:
    return NML(section.n or 0, section.n_states or 0)


def _multinomial(section: EnsembleSection) -> Multinomial:
    if (section.p is None) == (section.n_states is None) or (section.p is None and section.multiplicity):
        raise InputError("give either p, with its multiplicity, or n_states for equally likely states")
    if section.p is None:
        return Multinomial(section.n or 0, 1, checks.integer("n_states", section.n_states, high=MAX_STATES))
    return Multinomial(section.n or 0, section.p, section.multiplicity)


def _dirichlet(section: EnsembleSection) -> Dirichlet:
    return Dirichlet(section.n or 0, section.n_states or 0, 1.0 if section.prior is None else section.prior)


def _from_file(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    read = readers.read_counts if section.source == "counts" else readers.read_labels
    sample = read(sources.find(section.path or ""), section.table_options())
    sources.note(f"{section.path}: {sample.description}")
    return sample.profile


def _listed(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    return Profile(section.k or [], section.m or [])


def _zipf(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    return Profile.zipf(checks.integer("n", section.n, high=MAX_SIZE))


def _power_law(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    return Profile.power_law(checks.integer("n", section.n, high=MAX_SIZE), section.mu or 0)


def _uniform(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    n = checks.integer("n", section.n, high=MAX_SIZE)
    n_states = 2 * n if section.n_states is None else section.n_states
    return Profile.uniform(n, n_states, rng=generator(seed, f"uniform/{n}/{n_states}"))


_PREDICTIVE = ("n", "n_second", "n_states", "prior")
SOURCES = {
    "zipf": Source(("n",), _PREDICTIVE, _predictive, _zipf),
    "power_law": Source(("n", "mu"), _PREDICTIVE, _predictive, _power_law),
    "uniform": Source(("n",), _PREDICTIVE, _predictive, _uniform),
    "nml": Source(("n", "n_states"), (), _nml),
    "multinomial": Source(("n",), ("p", "multiplicity", "n_states"), _multinomial),
    "dirichlet": Source(("n", "n_states"), ("prior",), _dirichlet),
    "counts": Source(("path",), (*_PREDICTIVE, *FILE_KEYS), _predictive, _from_file),
    "labels": Source(("path",), (*_PREDICTIVE, *FILE_KEYS), _predictive, _from_file),
    "profile": Source(("k", "m"), _PREDICTIVE, _predictive, _listed),
}


def read_samples(sections: dict[str, EnsembleSection], seed: int, sources: Sources) -> xr.Dataset:
    """The observed samples, and beside them the sizes of each ensemble."""
    if not sections:
        raise InputError("the card has no [ensembles.NAME] section")
    profiles, ensembles = [], []
    for name, section in sections.items():
        with naming(f"ensembles.{name}"):
            source = SOURCES[checks.choice("source", section.source, SOURCES)]
            check_keys(section, f'source "{section.source}"', source.needs, ("source", *source.takes))
            profiles.append(source.observe(section, seed, sources) if source.observe else None)
            ensembles.append(_build(section, profiles[-1]))
    table = np.zeros((2, len(profiles), max([1, *(len(p.k) for p in profiles if p is not None)])), np.int64)
    for row, profile in enumerate(profiles):
        if profile is not None:
            table[:, row, : len(profile.k)] = profile.k, profile.m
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
            "prior": ("ensemble", [_shared_prior(ensemble) for ensemble in ensembles]),
        },
        coords={"ensemble": list(sections)},
    )


def _shared_prior(ensemble: Ensemble) -> float:
    prior = getattr(ensemble, "prior", None)
    return prior if isinstance(prior, float) else math.nan


def ensembles_of(sections: dict[str, EnsembleSection], inputs: xr.Dataset) -> dict[str, Ensemble]:
    samples = dict(
        zip(inputs.ensemble.values.tolist(), zip(inputs.k.values, inputs.m.values, strict=True), strict=True)
    )
    return {
        name: _build(section, Profile(*samples[name]) if SOURCES[section.source].observe else None)
        for name, section in sections.items()
    }


def _build(section: EnsembleSection, profile: Profile | None) -> Ensemble:
    build: Callable[..., Ensemble] = SOURCES[section.source].build
    return build(section) if profile is None else build(section, profile)
