"""The [models] of a spins card."""

from typing import Any

import msgspec
import numpy as np
import xarray as xr
from scipy import sparse

from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.base.recipe import Recipe
from mcrel.cards.files import FILE_KEYS, FileSection
from mcrel.cards.sections import check_keys
from mcrel.cards.sources import Sources
from mcrel.readers import read_array
from mcrel.spectrum import Spectrum
from mcrel.spins.catalogue import MODELS
from mcrel.spins.couplings import read_couplings
from mcrel.spins.exact import exact_recipe
from mcrel.spins.flat_histogram import DEFAULT_REPLICAS, estimate_recipe

_FROM_FILE = "matrix"
_MATRIX_KEYS = {"fields": float | list[float], "method": str, "energy_bin": float, "replicas": int}
_MODEL_KEYS = {key: kind for model in MODELS.values() for key, kind in (model.needs | model.takes).items()}

ModelSection: Any = msgspec.defstruct(
    "ModelSection",
    [("model", str), *((key, kind | None, None) for key, kind in (_MODEL_KEYS | _MATRIX_KEYS).items())],
    bases=(FileSection,),
    kw_only=True,
)


def read_matrices(sections: dict[str, ModelSection], sources: Sources) -> xr.Dataset:
    """The entries of the matrices that are not zero, one model after another."""
    if not sections:
        raise InputError("the card has no [models.NAME] section")
    matrices = []
    for name, section in sections.items():
        with naming(f"models.{name}"):
            matrices.append(sparse.coo_array(_matrix(section, sources)))
    return xr.Dataset(
        {
            "n_spins": (
                "model",
                [matrix.shape[0] or s.n for s, matrix in zip(sections.values(), matrices, strict=True)],
            ),
            "owner": ("entry", np.repeat(np.arange(len(matrices)), [matrix.nnz for matrix in matrices])),
            **{
                name: ("entry", np.concatenate([getattr(matrix, part) for matrix in matrices]))
                for name, part in (("row", "row"), ("column", "col"), ("coupling", "data"))
            },
        },
        {"model": list(sections)},
    )


def recipe_of(
    name: str, section: ModelSection, inputs: xr.Dataset, sweeps: int | None, seed: int
) -> Recipe[Spectrum]:
    if section.model != _FROM_FILE and MODELS[section.model].largest_n:
        return MODELS[section.model].make(name=name, **_own_keys(section))
    n = int(inputs.n_spins.sel(model=name))
    own = inputs.isel(entry=(inputs.owner == inputs.model.values.tolist().index(name)).values)
    matrix = sparse.coo_array((own.coupling.values, (own.row.values, own.column.values)), (n, n))
    couplings = read_couplings(matrix, section.fields)
    method = checks.choice("method", section.method or "exact", ("exact", "estimate"))
    if getattr(section, unused := "replicas" if method == "exact" else "energy_bin") is not None:
        raise InputError(f'method "{method}" does not take the key {unused}')
    if method == "exact":
        return exact_recipe(couplings, section.energy_bin, name)
    return estimate_recipe(
        couplings, sweeps, DEFAULT_REPLICAS if section.replicas is None else section.replicas, seed, name
    )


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
