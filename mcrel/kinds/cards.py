"""The keys that all run cards share, and how a table of TOML becomes a typed card."""

import re
from typing import Any, Self

import msgspec
import numpy as np

from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.errors import InputError
from mcrel.readers import TableOptions

MAX_AXIS_LENGTH = 100_000


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    @classmethod
    def from_table(cls, table: dict[str, Any]) -> Self:
        """msgspec says where a value is wrong. This adds the value, and the names that it leaves out."""
        table = _whole_floats_as_integers(table)
        _check_storable(table)
        try:
            return msgspec.convert(table, cls)
        except msgspec.ValidationError as error:
            raise InputError(_explain(cls, table, str(error))) from None


class Card(Section, kw_only=True):
    kind: str
    checkpoint_seconds: float = 60.0


class FileSection(Section, kw_only=True):
    """A section that may name a table of the user's, with the overrides of `TableOptions`."""

    path: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    columns: list[str | int] | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    decimal: str | None = None
    quotes: bool | None = None

    def table_options(self) -> TableOptions:
        return TableOptions(**{key: getattr(self, key) for key in FILE_KEYS if key != "path"})


FILE_KEYS = FileSection.__struct_fields__


class Range(Section):
    start: float
    stop: float
    num: int
    log: bool = False


Axis = Range | list[float] | float


def axis_values(name: str, axis: Axis) -> Floats:
    """Values of a range are rounded to 12 digits, so that a finer range holds those of a coarser one."""
    if isinstance(axis, Range):
        count = checks.integer(f"{name}.num", axis.num, high=MAX_AXIS_LENGTH)
        start = checks.real(f"{name}.start", axis.start, positive=axis.log)
        stop = checks.real(f"{name}.stop", axis.stop, positive=axis.log)
        spaced = np.geomspace(start, stop, count) if axis.log else np.linspace(start, stop, count).round(14)
        axis = [float(f"{value:.12g}") for value in spaced]
    values = checks.axis(name, axis)
    distinct, times = np.unique(values, return_counts=True)
    if times.max() > 1:
        raise InputError(f"{name} holds {distinct[times.argmax()]} more than once")
    return values


def size_values(name: str, sizes: list[int], *, low: int = 1, high: int) -> list[int]:
    return [checks.integer(name, size, low=low, high=high) for size in axis_values(name, [*sizes])]


def check_keys(section: Section, what: str, required: tuple[str, ...], unused: tuple[str, ...]) -> None:
    """For sections whose keys depend on a choice made in them."""
    for key in required:
        if getattr(section, key) is None:
            raise InputError(f"{what} needs the key {key}")
    for key in unused:
        if key not in required and getattr(section, key) is not None:
            raise InputError(f"{what} does not take the key {key}")


def flatten(table: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Dotted keys. What is not set is left out, so that a later release can add keys."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):
            flat |= flatten(value, f"{prefix}{key}.")
        elif value is not None:
            flat[f"{prefix}{key}"] = value
    return flat


def _whole_floats_as_integers(value: Any) -> Any:
    """TOML reads 1e4 as a float."""
    if isinstance(value, dict):
        return {key: _whole_floats_as_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_floats_as_integers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


def _check_storable(value: Any, key: str = "") -> None:
    """Python reads integers past TOML's 64 bits, and HDF5 text cannot hold the character 0."""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InputError(f"{key} = {value} is past the limit of a card's integers, 2^63 - 1")
    if isinstance(value, str) and "\0" in value:
        raise InputError(f"{value!r} holds a null character")
    if isinstance(value, dict):
        for name, item in value.items():
            _check_storable([name, item], f"{key}.{name}".removeprefix("."))
    elif isinstance(value, list):
        for item in value:
            _check_storable(item, key)


def _explain(card_type: type[Section], table: dict[str, Any], message: str) -> str:
    problem, _, place = message.partition(" - at `$")
    problem = problem.replace("Object contains unknown field", "unknown key")
    problem = problem.replace("Object missing required field", "missing key").replace(" | null", "")
    value: Any = table
    path: list[str] = []
    for key, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", place):
        if index == "...":
            key = next(name for name in value if not _converts(card_type, table, path[0], name))
        path.append(key or index)
        value = value[key or int(index)]
    shown = "" if isinstance(value, dict) else f" = {value!r}"
    return f"{'.'.join(path)}{shown}: {problem}" if path else problem


def _converts(card_type: type[Section], table: dict[str, Any], key: str, name: str) -> bool:
    try:
        msgspec.convert(table | {key: {name: table[key][name]}}, card_type)
    except msgspec.ValidationError as error:
        return f"$.{key}[" not in str(error)
    return True
