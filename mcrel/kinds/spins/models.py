"""The [models] of a spins card."""

import numpy as np
import xarray as xr
from scipy import sparse

from mcrel.base import checks
from mcrel.base.errors import InputError, naming
from mcrel.kinds.cards import FILE_KEYS, FileSection, check_keys
from mcrel.kinds.study import Sources
from mcrel.readers import read_array
from mcrel.spins import models
from mcrel.spins.couplings import read_couplings, square_lattice
from mcrel.spins.exact import exact_recipe
from mcrel.spins.flat_histogram import DEFAULT_REPLICAS, estimate_recipe
from mcrel.spins.recipe import Recipe

_MATRIX_KEYS = ("fields", "method", "energy_bin", "replicas")
# By model: the keys that it needs, and the others that it takes.
_KEYS = {
    "ferromagnet": (("n",), ()),
    "star": (("n", "l"), ()),
    "nested": (("n",), ("threshold",)),
    "square_lattice": (("side",), _MATRIX_KEYS),
    "matrix": (("path",), (*FILE_KEYS, *_MATRIX_KEYS)),
}


class ModelSection(FileSection, kw_only=True):
    model: str
    n: int | None = None
    l: int | None = None
    threshold: float | None = None
    side: int | None = None
    fields: float | list[float] | None = None
    method: str | None = None
    energy_bin: float | None = None
    replicas: int | None = None


def read_matrices(sections: dict[str, ModelSection], sources: Sources) -> xr.Dataset:
    """The entries of the matrices that are not zero, one model after another."""
    if not sections:
        raise InputError("the card has no [models.NAME] section")
    matrices = []
    for name, section in sections.items():
        with naming(f"models.{name}"):
            required, optional = _KEYS[checks.choice("model", section.model, _KEYS)]
            unused = tuple(key for key in section.__struct_fields__ if key not in ("model", *optional))
            check_keys(section, f'model "{section.model}"', required, unused)
            matrix = sparse.coo_array((0, 0)) if section.side is None else square_lattice(section.side)
            if section.path:
                given, description = read_array(sources.find(section.path), section.table_options())
                sources.note(f"{section.path}: {description}")
                couplings = read_couplings(given, None)
                matrix = couplings.matrix * (couplings.unit or 1)
            matrices.append(matrix.tocoo())
    return xr.Dataset(
        {
            "n_spins": (
                "model",
                [s.n or matrix.shape[0] for s, matrix in zip(sections.values(), matrices, strict=True)],
            ),
            "owner": ("entry", np.repeat(np.arange(len(matrices)), [matrix.nnz for matrix in matrices])),
            **{
                name: ("entry", np.concatenate([getattr(matrix, part) for matrix in matrices]))
                for name, part in (("row", "row"), ("column", "col"), ("coupling", "data"))
            },
        },
        {"model": list(sections)},
    )


def recipe_of(name: str, section: ModelSection, inputs: xr.Dataset, sweeps: int | None, seed: int) -> Recipe:
    n = int(inputs.n_spins.sel(model=name))
    if section.model == "ferromagnet":
        return models.ferromagnet_recipe(n, name)
    if section.model == "star":
        return models.star_recipe(n, section.l or 0, name)
    if section.model == "nested":
        return models.nested_recipe(n, section.threshold, name)
    own = inputs.isel(entry=(inputs.owner == inputs.model.values.tolist().index(name)).values)
    matrix = sparse.coo_array((own.coupling.values, (own.row.values, own.column.values)), (n, n))
    couplings = read_couplings(matrix, section.fields)
    method = checks.choice("method", section.method or "exact", ("exact", "estimate"))
    check_keys(section, f'method "{method}"', (), ("replicas" if method == "exact" else "energy_bin",))
    if method == "exact":
        return exact_recipe(couplings, section.energy_bin, name)
    return estimate_recipe(
        couplings, sweeps, DEFAULT_REPLICAS if section.replicas is None else section.replicas, seed, name
    )
