"""Flags and counts cannot be NaN in a file. In tables and JSON they are left empty where they are not known."""

from collections.abc import Callable

import xarray as xr

Rule = tuple[Callable[[xr.DataTree], xr.DataArray], tuple[str, ...]]
"""Where a group's flags and counts are known, and which of them if not all."""

_OF_EXACT_GROUPS: dict[str, Rule] = {
    "transition": (lambda tree: tree["transition"].solved, ("first_order",)),
    "exact": (lambda tree: tree["transition"].solved & tree["exact"].tilt.notnull(), ()),
}
_KNOWN: dict[tuple[str, str], Rule] = {  # by kind and group
    **{(kind, group): rule for kind in ("tilted", "tail") for group, rule in _OF_EXACT_GROUPS.items()},
    ("tilted", "line"): (lambda tree: tree["line"].solved, ("first_order",)),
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
