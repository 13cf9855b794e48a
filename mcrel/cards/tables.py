"""The named tables of a card, such as [ensembles.NAME]. Each has an entry for every combination of its axes."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import xarray as xr

from mcrel.cards.axes import Axis, Range, WholeAxis, axis_values, size_values
from mcrel.cards.sections import Section
from mcrel.core import checks
from mcrel.core.errors import InputError, naming
from mcrel.core.quantities import description
from mcrel.core.sweep import Point, entry_name, sweep

MAX_ENTRIES = 20_000


def with_axes(section: type[Section], **swept: type) -> Any:
    """A section in which these optional numbers, of these types, may be axes."""
    fields: list[Any] = [
        (key, (WholeAxis if kind is int else Axis) | None, None) for key, kind in swept.items()
    ]
    return msgspec.defstruct(
        section.__name__, fields, bases=(section,), namespace={"SWEPT": swept}, kw_only=True
    )


class Entry(NamedTuple):
    table: str
    name: str  # in the keys of tasks
    label: str  # in results: the name of the table, with the values that it sweeps
    place: str  # in messages
    section: Any  # with one value for each number
    numbers: Point  # those values, and the defaults


class Tables:
    def __init__(
        self, key: str, dimension: str, sections: Mapping[str, Section], most: int = MAX_ENTRIES
    ) -> None:
        """`key` is what the card calls the tables, and `dimension` what a result calls their entries."""
        if not sections:
            raise InputError(f"the card has no [{key}.NAME] section")
        self.key, self.dimension, self.sections = key, dimension, sections
        self.axes = {table: self._axes_of(table) for table in sections}
        count = sum(math.prod(map(len, axes.values())) for axes in self.axes.values())
        checks.integer(f"the number of {key}, with all their sweeps,", count, high=most)
        self._swept = {
            table: [key for key, (_, value) in section.numbers().items() if isinstance(value, list | Range)]
            for table, section in sections.items()
        }
        self.entries = [self._entry(table, at) for table, axes in self.axes.items() for at in sweep(**axes)]
        [(label, times)] = Counter(entry.label for entry in self.entries).most_common(1)
        if times > 1:
            raise InputError(f"{times} {key} would be called {label!r}; rename a table")

    @property
    def about(self) -> dict[str, Any]:
        """What `with_swept_keys` needs."""
        keys = dict.fromkeys(key for swept in self._swept.values() for key in swept)
        columns = {
            self.dimension: [entry.label for entry in self.entries],
            "table": [entry.table for entry in self.entries],
            **{key: [entry.numbers.get(key, math.nan) for entry in self.entries] for key in keys},
        }
        return {"swept": {"dimension": self.dimension, "columns": columns}} if keys else {}

    def _axes_of(self, table: str) -> dict[str, list[Any]]:
        with naming(f"{self.key}.{table}"):
            return {
                key: [value]
                if not isinstance(value, list | Range)
                else size_values(key, value, low=0)
                if kind is int
                else axis_values(key, value).tolist()
                for key, (kind, value) in self.sections[table].numbers().items()
            }

    def _entry(self, table: str, numbers: Point) -> Entry:
        section = self.sections[table].at(numbers)
        defaults = section.defaults()
        name = entry_name(table, {key: value for key, value in numbers.items() if value != defaults.get(key)})
        swept = ", ".join(f"{key}={str(numbers[key]).removesuffix('.0')}" for key in self._swept[table])
        label = f"{table} ({swept})" if swept else table
        return Entry(table, name, label, f"{self.key}.{label}", section, defaults | numbers)


def with_swept_keys(groups: Mapping[str, xr.Dataset], about: Mapping[str, Any]) -> dict[str, xr.Dataset]:
    """Make the name of each entry's table, and each key that its card sweeps, a coordinate of every group.

    `about` is that of the job. A group that has a variable of such a name keeps its own.
    """
    if "swept" not in about:
        return dict(groups)
    dimension, columns = about["swept"]["dimension"], about["swept"]["columns"]
    table = xr.Dataset({name: (dimension, values, _described_key(name)) for name, values in columns.items()})

    def with_keys(group: xr.Dataset) -> xr.Dataset:
        rows = table.sel({dimension: group[dimension].values})
        return group.assign_coords(
            {name: rows[name].variable for name in rows if name not in group.variables}
        )

    return {name: with_keys(group) if dimension in group.coords else group for name, group in groups.items()}


def _described_key(name: str) -> dict[str, str]:
    return description(name) or {"long_name": f"the card's key {name}"}
