"""The [models] of a spins card."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
import xarray as xr
from scipy import sparse

from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.base.recipe import Recipe
from mcrel.cards.axes import Range
from mcrel.cards.files import FILE_KEYS, FileSection
from mcrel.cards.sections import check_keys
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Entry, with_axes
from mcrel.readers import read_array
from mcrel.spectrum import Spectrum
from mcrel.spins.catalogue import MODELS
from mcrel.spins.couplings import read_couplings
from mcrel.spins.exact import exact_recipe
from mcrel.spins.flat_histogram import DEFAULT_REPLICAS, estimate_recipe

_FROM_FILE = "matrix"
_MATRIX_KEYS = ("fields", "method", "energy_bin", "replicas")
_MODEL_KEYS = {key: kind for model in MODELS.values() for key, kind in (model.needs | model.takes).items()}
_NUMBERS = {key: kind for key, kind in _MODEL_KEYS.items() if kind in (int, float)}


class _Model(FileSection, kw_only=True):
    model: str
    method: str | None = None
    replicas: int | None = None

    def numbers(self) -> dict[str, tuple[type, Any]]:
        """A plain list of `fields` has one for each spin. With a range in it, it is an axis of uniform fields."""
        numbers = super().numbers()
        _, fields = numbers.get("fields", (float, None))
        if isinstance(fields, list) and not any(isinstance(part, Range) for part in fields):
            del numbers["fields"]
        return numbers

    def defaults(self) -> dict[str, Any]:
        return {"fields": 0.0}


_OTHER_KEYS: list[Any] = [
    (key, kind | None, None) for key, kind in _MODEL_KEYS.items() if key not in _NUMBERS
]
_Unswept: Any = msgspec.defstruct("ModelSection", _OTHER_KEYS, bases=(_Model,), kw_only=True)
ModelSection: Any = with_axes(_Unswept, **_NUMBERS, fields=float, energy_bin=float)


class Effort(NamedTuple):
    """What a card says for all of its estimates."""

    sweeps: int | None
    target_error: float | None
    seed: int


def read_matrices(entries: list[Entry], sources: Sources) -> xr.Dataset:
    matrices, made = {}, {}
    for entry in entries:
        which = entry.table, *_own_keys(entry.section).values()
        if which not in made:
            with naming(entry.place):
                made[which] = sparse.coo_array(_matrix(entry.section, sources))
        matrices[entry.name] = made[which]
    return inputs_of(entries, matrices)


def inputs_of(entries: list[Entry], by_name: Mapping[str, Any]) -> xr.Dataset:
    """The elements of the matrices that are not zero, one model after another."""
    matrices = [by_name[entry.name] for entry in entries]
    sizes = [matrix.shape[0] or entry.section.n for entry, matrix in zip(entries, matrices, strict=True)]
    return xr.Dataset(
        {
            "n_spins": ("model", sizes),
            "owner": ("entry", np.repeat(np.arange(len(matrices)), [matrix.nnz for matrix in matrices])),
            **{
                name: ("entry", np.concatenate([getattr(matrix, part) for matrix in matrices]))
                for name, part in (("row", "row"), ("column", "col"), ("coupling", "data"))
            },
        },
        {"model": [entry.label for entry in entries]},
    )


def matrices_of(entries: list[Entry], inputs: xr.Dataset) -> dict[str, Any]:
    """By the name of the entry."""
    ends = np.searchsorted(inputs.owner.values, np.arange(1, inputs.sizes["model"]))
    parts = (np.split(inputs[name].values, ends) for name in ("coupling", "row", "column"))
    stored = dict(
        zip(inputs.model.values.tolist(), zip(inputs.n_spins.values, *parts, strict=True), strict=True)
    )
    matrices = {}
    for entry in entries:
        n, couplings, *places = stored[entry.label]
        shape = (0, 0) if _has_own_method(entry.section) else (n, n)
        matrices[entry.name] = sparse.coo_array((couplings, tuple(places)), shape)
    return matrices


def recipe_of(entry: Entry, matrix: Any, effort: Effort) -> Recipe[Spectrum]:
    section = entry.section
    if _has_own_method(section):
        return MODELS[section.model].make(name=entry.name, **_own_keys(section))
    couplings = read_couplings(matrix, section.fields)
    method = checks.choice("method", section.method or "exact", ("exact", "estimate"))
    if getattr(section, unused := "replicas" if method == "exact" else "energy_bin") is not None:
        raise InputError(f'method "{method}" does not take the key {unused}')
    if method == "exact":
        return exact_recipe(couplings, section.energy_bin, entry.name)
    replicas = DEFAULT_REPLICAS if section.replicas is None else section.replicas
    return estimate_recipe(couplings, effort.sweeps, replicas, effort.seed, entry.name, effort.target_error)


def _has_own_method(section: ModelSection) -> bool:
    return section.model != _FROM_FILE and bool(MODELS[section.model].largest_n)


def _matrix(section: ModelSection, sources: Sources) -> Any:
    """After checking the section's keys. It is empty for a model that has a method of its own."""
    what = f'model "{checks.choice("model", section.model, (*MODELS, _FROM_FILE))}"'
    if section.model == _FROM_FILE:
        check_keys(section, what, ["path"], ("model", *FILE_KEYS, *_MATRIX_KEYS))
        given, description = read_array(sources.find(section.path), section.table_options())
        sources.note(f"{section.path}: {description}")
        couplings = read_couplings(given, None)
        return couplings.matrix * (couplings.unit or 1)
    model = MODELS[section.model]
    check_keys(
        section, what, model.needs, ("model", *model.takes, *(() if model.largest_n else _MATRIX_KEYS))
    )
    return (0, 0) if model.largest_n else model.make(**_own_keys(section))


def _own_keys(section: ModelSection) -> dict[str, Any]:
    return {key: value for key in _MODEL_KEYS if (value := getattr(section, key)) is not None}
