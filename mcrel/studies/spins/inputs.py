"""The couplings of a spins card: read from its files or made, and stored with the result.

Those of a model with a method of its own are not stored. Those of a large lattice are made anew, and those of a random
family from the seed.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from mcrel import readers
from mcrel.cards.sources import Sources
from mcrel.cards.tables import Entry
from mcrel.core import checks
from mcrel.core.errors import InputError, naming, warn
from mcrel.readers.spin_files import OTHER_MODELS, read_matrix
from mcrel.spins.conventions import ENERGIES, in_physics
from mcrel.spins.couplings import read_couplings
from mcrel.spins.terms import Listing, checked_variables, listed_terms, members_of
from mcrel.studies.spins.models import (
    FROM_FILES,
    ModelSection,
    check_model,
    couplings_of,
    has_own_method,
    is_random,
    own_keys,
)

_LARGEST_STORED_LATTICE = 10**4  # spins


def read_inputs(entries: list[Entry], sources: Sources) -> xr.Dataset:
    couplings, made = {}, {}
    for entry in entries:
        section = entry.section
        with naming(entry.place):
            check_model(section)
            keys = {} if section.model in FROM_FILES else own_keys(section)
            which = entry.table, *map(str, keys.values())
            if which not in made:
                made[which] = _read(section, sources) if section.model in FROM_FILES else _made(section)
        couplings[entry.name] = made[which]
    return inputs_of(entries, couplings)


def _made(section: ModelSection) -> Any:
    if has_own_method(section):
        return sparse.coo_array((0, 0))
    couplings = couplings_of(section, 0)
    n = (couplings.members if isinstance(couplings, Listing) else couplings).shape[1]
    return sparse.coo_array((n, n)) if is_random(section) or n > _LARGEST_STORED_LATTICE else couplings


def _read(section: ModelSection, sources: Sources) -> Any:
    path, options = sources.find(section.path), section.table_options()
    if section.q is not None and section.convention == "qubo":
        raise InputError('the variables of the convention "qubo" have two values, so it takes no q')
    if section.model in ("terms", "edges"):
        read = readers.read_terms if section.model == "terms" else readers.read_edges
        terms, description = read(path, options, convention=section.convention)
        sources.note(f"{section.path}: {description}")
        with naming(section.path):
            return _listing_of(terms, section.first_index)
    if section.model == "matrix":
        matrix, description = read_matrix(path, options)
    else:
        matrix, description = readers.read_triangle(path, options, diagonal=section.diagonal and True)
    convention = checks.choice("convention", section.convention or "physics", ENERGIES)
    sources.note(f'{section.path}: {description}; {ENERGIES[convention]} (convention "{convention}")')
    with naming(section.path):
        return _from_matrix(matrix, section, convention)


def _from_matrix(matrix: Any, section: ModelSection, convention: str) -> Any:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the couplings must be a square matrix, got shape {matrix.shape}; {OTHER_MODELS}")
    if convention == "qubo" and section.model == "matrix":
        raise InputError(
            'a full matrix of a QUBO may count each pair once or twice; give one half as model = "triangle"'
        )
    try:
        couplings = read_couplings(matrix, None)
    except InputError as error:
        raise InputError(f"{error}; {OTHER_MODELS}") from None
    pairs, diagonal = couplings.matrix * (couplings.unit or 1), matrix.diagonal()
    if section.diagonal == "fields" or convention == "qubo":
        upper = sparse.triu(pairs, 1, "coo")
        terms = [([i, j], J) for i, j, J in zip(*upper.coords, upper.data, strict=True)]
        terms += [([i], float(field)) for i, field in enumerate(diagonal)]
        return listed_terms(in_physics(dict(enumerate(terms, 1)), convention).values())
    if diagonal.any() and section.diagonal != "ignore":
        warn(f'{section.path}: the diagonal is not 0, and is left out; set diagonal = "fields" or "ignore"')
    return -pairs if convention == "ising" else pairs


def _listing_of(by_line: Mapping[int, Any], first_index: int | None) -> Listing:
    """Listing each edge both ways would double it."""
    lowest = int(min(min(variables) for variables, _ in by_line.values() if variables))
    first = max(checks.integer("first_index", first_index or 0, low=0, high=1), min(lowest, 1))
    lines: dict[frozenset[int], int] = {}
    terms = []
    for line, (variables, strength) in by_line.items():
        with naming(f"line {line}"):
            group = checked_variables(variables, first)
            if (earlier := lines.setdefault(frozenset(group), line)) != line:
                raise InputError(f"line {earlier} has the same variables; list each term once")
        terms.append((group, strength))
    return listed_terms(terms)


def inputs_of(entries: list[Entry], by_name: Mapping[str, Any]) -> xr.Dataset:
    """The elements of the matrices that are not zero, one model after another, and likewise the terms of listings."""
    given = [by_name[entry.name] for entry in entries]
    listings = {owner: one for owner, one in enumerate(given) if isinstance(one, Listing)}
    matrices = [
        sparse.coo_array((one.members.shape[1],) * 2 if isinstance(one, Listing) else one) for one in given
    ]
    sizes = [matrix.shape[0] or entry.section.n for entry, matrix in zip(entries, matrices, strict=True)]
    inputs = xr.Dataset(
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
    if not listings:
        return inputs
    members, strengths = zip(*listings.values(), strict=True)
    return inputs.assign(
        term_owner=("term", np.repeat(list(listings), list(map(len, strengths)))),
        term_order=("term", np.concatenate([np.diff(one.indptr) for one in members])),
        term_coupling=("term", np.concatenate(strengths)),
        term_variable=("member", np.concatenate([one.indices for one in members])),
    )


def couplings_in(entries: list[Entry], inputs: xr.Dataset) -> dict[str, Any]:
    """By the name of the entry."""
    later_models = np.arange(1, inputs.sizes["model"])

    def by_model(owners: Any, *names: str) -> list[Any]:
        ends = np.searchsorted(owners, later_models)
        return list(zip(*(np.split(inputs[name].values, ends) for name in names), strict=True))

    sizes = inputs.n_spins.values.tolist()
    elements = by_model(inputs.owner.values, "coupling", "row", "column")
    stored: list[Any] = [
        sparse.coo_array((values, (rows, columns)), (n, n))
        for n, (values, rows, columns) in zip(sizes, elements, strict=True)
    ]
    if "term_owner" in inputs:
        owners = inputs.term_owner.values
        terms = by_model(owners, "term_order", "term_coupling")
        variables = by_model(np.repeat(owners, inputs.term_order.values), "term_variable")
        for owner in np.unique(owners):
            orders, strengths = terms[owner]
            stored[owner] = Listing(members_of(orders, variables[owner][0], sizes[owner]), strengths)
    by_label = dict(zip(inputs.model.values.tolist(), stored, strict=True))
    return {entry.name: by_label[entry.label] for entry in entries}
