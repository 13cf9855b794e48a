"""Flags and counts cannot be NaN in a file. In tables and JSON they are left empty where they are not known."""

from collections.abc import Callable

import xarray as xr

# By kind and group, where its flags and counts are known, and which of them if not all.
_KNOWN: dict[tuple[str, str], tuple[Callable[[xr.DataTree], xr.DataArray], tuple[str, ...]]] = {
    ("tilted", "transition"): (lambda tree: tree["transition"].solved, ("first_order",)),
    ("tilted", "exact"): (lambda tree: tree["transition"].solved & tree["exact"].tilt.notnull(), ()),
    ("tilted", "posterior"): (lambda tree: tree["posterior"].resolution.notnull(), ()),
    ("finite_size", "summary"): (lambda tree: tree["summary"].solved, ("first_order",)),
    ("partitions", "table"): (lambda tree: tree["table"].resolution.notnull(), ()),
    ("spins", "summary"): (lambda tree: tree["summary"].method != "unfinished", ("levels",)),
    ("machines", "summary"): (lambda tree: tree["summary"].resolution.notnull(), ("saturated", "zero")),
}


def with_unknowns(tree: xr.DataTree, group: str) -> xr.Dataset:
    """One group, with None in place of each flag or count that has not been computed."""
    dataset = tree[group].to_dataset()
    if (rule := _KNOWN.get((tree.attrs["kind"], group))) is None or (known := rule[0](tree)).all():
        return dataset
    names = rule[1] or [name for name, variable in dataset.items() if variable.dtype.kind in "biu"]
    return dataset.assign({name: dataset[name].astype(object).where(known, None) for name in names})
