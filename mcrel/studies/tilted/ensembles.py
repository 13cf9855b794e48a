"""The [ensembles] of a card. To offer another, add one entry to `SOURCES`."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import msgspec
import numpy as np
import xarray as xr

from mcrel import readers
from mcrel.cards.axes import Axis
from mcrel.cards.job import CardType, Job
from mcrel.cards.sections import Section, check_keys
from mcrel.cards.sources import FILE_KEYS, FileSection, Sources
from mcrel.cards.tables import Entry, Tables, with_axes
from mcrel.core import checks
from mcrel.core.errors import InputError, naming
from mcrel.core.streams import generator
from mcrel.profile import Profile
from mcrel.tilted.ensembles import (
    FIT,
    MAX_SIZE,
    MAX_STATES,
    NML,
    Dirichlet,
    Ensemble,
    Multinomial,
    Predictive,
    SpinNML,
)

MAX_POINTS = 250_000


class EnsembleSection(FileSection, kw_only=True):
    source: str
    n: int | None = None
    n_second: int | None = None
    n_states: int | None = None
    prior: float | Literal["fit"] | None = None
    priors: list[float] | None = None
    mu: float | None = None
    n_spins: int | None = None
    order: int | None = None
    p: list[float] | None = None
    multiplicity: list[int] | None = None
    k: list[int] | None = None
    m: list[int] | None = None

    @property
    def fits_prior(self) -> bool:
        return self.prior == FIT or (self.prior is None and self.source in _READERS)

    def numbers(self) -> dict[str, tuple[type, Any]]:
        return {key: found for key, found in super().numbers().items() if found[1] != FIT}

    def defaults(self) -> dict[str, Any]:
        source = SOURCES.get(self.source)
        has_one_prior = source and "prior" in source.takes and not self.priors and not self.fits_prior
        defaults: dict[str, Any] = {"prior": 1.0} if has_one_prior else {}
        if source and "order" in source.takes:
            defaults["order"] = 2
        if source and source.observe and self.n:
            defaults |= {"n_second": self.n, "n_states": 2 * self.n}
        return defaults


_Swept: Any = with_axes(
    EnsembleSection, n=int, n_second=int, n_states=int, mu=float, prior=float, n_spins=int, order=int
)
_PRIOR: Any = "prior", Axis | Literal["fit"] | None, None
SweptEnsemble: Any = msgspec.defstruct("EnsembleSection", [_PRIOR], bases=(_Swept,), kw_only=True)


class Source(NamedTuple):
    needs: tuple[str, ...]  # keys of the section
    takes: tuple[str, ...]
    build: Callable[[EnsembleSection, Profile], Ensemble] | Callable[[EnsembleSection], Ensemble]
    # If there is one, it makes the observed sample. That is stored with the result, and given to `build`.
    observe: Callable[[EnsembleSection, int, Sources], Profile] | None = None
    shaped_by: tuple[str, ...] = ()  # the numbers that the observed sample depends on


def _predictive(section: EnsembleSection, profile: Profile) -> Predictive:
    if section.n not in (None, profile.n):
        raise InputError(
            f"n = {section.n}, but the sample has {profile.n} points; n_second sizes the second one"
        )
    if section.n_second is not None:
        checks.integer("n_second", section.n_second, high=MAX_SIZE)
    given = 1.0 if section.prior is None else section.prior
    prior = FIT if section.fits_prior else checks.real("prior", given, positive=True)
    return Predictive(profile, n_states=section.n_states, prior=prior, n=section.n_second)


def _nml(section: EnsembleSection) -> NML:
    return NML(section.n or 0, section.n_states or 0)


def _spin_nml(section: EnsembleSection) -> SpinNML:
    return SpinNML(section.n or 0, section.n_spins or 0, 2 if section.order is None else section.order)


def _multinomial(section: EnsembleSection) -> Multinomial:
    if (section.p is None) == (section.n_states is None) or (section.p is None and section.multiplicity):
        raise InputError("give either p, with its multiplicity, or n_states for equally likely states")
    if section.p is None:
        return Multinomial(section.n or 0, 1, checks.integer("n_states", section.n_states, high=MAX_STATES))
    return Multinomial(section.n or 0, section.p, section.multiplicity)


def _dirichlet(section: EnsembleSection) -> Dirichlet:
    if section.prior is not None and section.priors is not None:
        raise InputError("give either one prior for all states, or priors with one for each")
    prior = next((given for given in (section.prior, section.priors) if given is not None), 1.0)
    return Dirichlet(section.n or 0, section.n_states or 0, prior)


_READERS = {"counts": readers.read_counts, "labels": readers.read_labels, "histogram": readers.read_histogram}


def _from_file(section: EnsembleSection, seed: int, sources: Sources) -> Profile:
    read = _READERS[section.source]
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
    "zipf": Source(("n",), _PREDICTIVE, _predictive, _zipf, ("n",)),
    "power_law": Source(("n", "mu"), _PREDICTIVE, _predictive, _power_law, ("n", "mu")),
    "uniform": Source(("n",), _PREDICTIVE, _predictive, _uniform, ("n", "n_states")),
    "nml": Source(("n", "n_states"), (), _nml),
    "spin_nml": Source(("n", "n_spins"), ("order",), _spin_nml),
    "multinomial": Source(("n",), ("p", "multiplicity", "n_states"), _multinomial),
    "dirichlet": Source(("n", "n_states"), ("prior", "priors"), _dirichlet),
    **dict.fromkeys(_READERS, Source(("path",), (*_PREDICTIVE, *FILE_KEYS), _predictive, _from_file)),
    "profile": Source(("k", "m"), _PREDICTIVE, _predictive, _listed),
}


def read_samples(entries: Sequence[Entry], seed: int, sources: Sources) -> xr.Dataset:
    ensembles: dict[str, Ensemble] = {}
    observed: dict[tuple[Any, ...], Profile] = {}
    for entry in entries:
        with naming(entry.place):
            section = entry.section
            source = SOURCES[checks.choice("source", section.source, SOURCES)]
            check_keys(section, f'source "{section.source}"', source.needs, ("source", *source.takes))
            which = entry.table, *(getattr(section, key) for key in source.shaped_by)
            if source.observe and which not in observed:
                observed[which] = source.observe(section, seed, sources)
            ensembles[entry.name] = _build(section, observed.get(which))
    return inputs_of(entries, ensembles)


def inputs_of(entries: Sequence[Entry], by_name: Mapping[str, Ensemble]) -> xr.Dataset:
    """The observed samples, and beside them the sizes of each ensemble."""
    ensembles = [by_name[entry.name] for entry in entries]
    profiles = [getattr(ensemble, "profile", None) for ensemble in ensembles]
    table = np.zeros((2, len(profiles), max([1, *(len(p.k) for p in profiles if p is not None)])), np.int64)
    for row, profile in enumerate(profiles):
        if profile is not None:
            table[:, row, : len(profile.k)] = profile.k, profile.m
    padded = {"comment": "m[i] states were observed k[i] times; rows are padded with zeros"}
    return xr.Dataset(
        {
            "source": ("ensemble", [entry.section.source for entry in entries]),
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
        coords={"ensemble": [entry.label for entry in entries]},
    )


def _shared_prior(ensemble: Ensemble) -> float:
    prior = getattr(ensemble, "prior", None)
    return prior if isinstance(prior, float) else math.nan


def ensembles_of(entries: Sequence[Entry], inputs: xr.Dataset) -> dict[str, Ensemble]:
    """By the name of the entry. A prior that the card does not give as a number is the one that the run began with."""
    rows = zip(inputs.k.values, inputs.m.values, inputs.prior.values.tolist(), strict=True)
    stored, ensembles = dict(zip(inputs.ensemble.values.tolist(), rows, strict=True)), {}
    for _, name, label, _, section, _ in entries:
        k, m, prior = stored[label]
        section = section.at({"prior": prior}) if section.fits_prior else section
        ensembles[name] = _build(section, Profile(k, m) if SOURCES[section.source].observe else None)
    return ensembles


def _build(section: EnsembleSection, profile: Profile | None) -> Ensemble:
    build: Callable[..., Ensemble] = SOURCES[section.source].build
    return build(section) if profile is None else build(section, profile)


def ensemble_tables(sections: Mapping[str, Section], **axes: int) -> Tables:
    """`axes` are the card's own, with the numbers of their values."""
    tables = Tables("ensembles", "ensemble", sections)
    factors = "".join(f" times {length:,} values of {name}" for name, length in axes.items())
    what = f"the number of points, {len(tables.entries):,} ensembles{factors},"
    checks.integer(what, len(tables.entries) * math.prod(axes.values()), high=MAX_POINTS)
    return tables


def _changed_priors(entries: list[Entry], old: dict[str, Ensemble], new: dict[str, Ensemble]) -> list[str]:
    """The name of an entry does not tell the prior 1 from a fitted one."""
    priors = {
        entry.place: (_shared_prior(old[entry.name]), _shared_prior(new[entry.name]))
        for entry in entries
        if entry.name in old and entry.name in new
    }
    return [
        f"{place}: the prior changed from {before:.6g} to {after:.6g}"
        for place, (before, after) in priors.items()
        if not np.isclose(before, after, rtol=1e-6, atol=0, equal_nan=True)
    ]


class EnsembleJob(Job[CardType]):
    """Its card has a `seed`, and gives its `tables`."""

    @classmethod
    def entries_of(cls, card: Any, tables: Tables) -> list[Entry]:
        """One for each ensemble."""
        return tables.entries

    @classmethod
    def read_inputs(cls, card: Any, sources: Sources) -> xr.Dataset:
        seed = checks.integer("seed", card.seed, low=0)
        return read_samples(cls.entries_of(card, card.tables()), seed, sources)

    def inputs_after(self, earlier: Self) -> xr.Dataset:
        stated = [entry for entry in self.entries if entry.section.prior is not None]
        if changes := _changed_priors(stated, earlier.ensembles, self.ensembles):
            raise InputError(f"{changes[0]}; give --overwrite to start again")
        return inputs_of(self.entries, self.ensembles | earlier.ensembles)

    def differences(self, other: Self) -> list[str]:
        return super().differences(other) or _changed_priors(self.entries, self.ensembles, other.ensembles)

    def prepare(self) -> None:
        card: Any = self.card
        self.tables = [card.tables()]
        self.entries = self.entries_of(card, self.tables[0])
        self.ensembles = ensembles_of(self.entries, self.inputs)
        self.plan()

    @abstractmethod
    def plan(self) -> None:
        """List the tasks for the `ensembles`."""
