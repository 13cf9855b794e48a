"""Flags and counts cannot be NaN in a file. In tables and JSON they are left empty where they are not known."""

from collections.abc import Callable

import xarray as xr


def _drawn(tree: xr.DataTree) -> xr.DataArray:
    return tree["posterior"].resolution.notnull()


# By kind and group: the variables, and where they are known.
_KNOWN: dict[tuple[str, str], tuple[tuple[str, ...], Callable[[xr.DataTree], xr.DataArray]]] = {
    ("tilted", "transition"): (("first_order",), lambda tree: tree["transition"].solved),
    ("tilted", "exact"): (
        ("envelope",),
        lambda tree: tree["transition"].solved & tree["exact"].tilt.notnull(),
    ),
    ("tilted", "posterior"): (("largest", "n_observed"), _drawn),
    ("finite_size", "summary"): (("first_order",), lambda tree: tree["summary"].solved),
    ("partitions", "table"): (("largest", "n_observed"), lambda tree: tree["table"].resolution.notnull()),
    ("spins", "summary"): (("levels",), lambda tree: tree["summary"].method != "unfinished"),
    ("machines", "summary"): (("saturated", "zero"), lambda tree: tree["summary"].resolution.notnull()),
}


def with_unknowns(tree: xr.DataTree, group: str) -> xr.Dataset:
    """One group, with None in place of each flag or count that has not been computed."""
    dataset = tree[group].to_dataset()
    if (rule := _KNOWN.get((tree.attrs["kind"], group))) is None or (known := rule[1](tree)).all():
        return dataset
    return dataset.assign({name: dataset[name].astype(object).where(known, None) for name in rule[0]})
