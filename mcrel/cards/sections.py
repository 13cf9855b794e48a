"""The keys that all run cards share, and how a table of TOML becomes a typed card."""

import re
from collections.abc import Collection
from typing import Any, ClassVar, Self

import msgspec

from mcrel.core.errors import InputError


class Section(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    SWEPT: ClassVar[dict[str, type]] = {}
    """In a table such as [ensembles.NAME], the keys whose number may be an axis, and the type of that number."""

    GROWS: ClassVar[tuple[str, ...]] = ()
    """The keys that may grow in a finished run: counts may rise, axes and lists may gain values, a target may fall."""

    def numbers(self) -> dict[str, tuple[type, Any]]:
        """Those that are set, each with its type and its value or axis."""
        return {
            key: (kind, value)
            for key, kind in self.SWEPT.items()
            if (value := getattr(self, key)) is not None
        }

    def others(self) -> dict[str, Any]:
        """The keys that are not among the `numbers`, and do not grow."""
        numbers = [*self.numbers(), *self.GROWS]
        return {key: value for key, value in msgspec.to_builtins(self).items() if key not in numbers}

    def at(self, numbers: dict[str, Any]) -> Self:
        """With one value for each of the `numbers`."""
        return msgspec.structs.replace(self, **numbers)

    def defaults(self) -> dict[str, Any]:
        """Of the numbers that may be left out, and that are swept or may grow."""
        return {}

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


def check_keys(section: Section, what: str, needed: Collection[str], allowed: Collection[str]) -> None:
    """For sections whose keys depend on a choice made in them."""
    for key in needed:
        if getattr(section, key) is None:
            raise InputError(f"{what} needs the key {key}")
    for key in section.__struct_fields__:
        if key not in (*needed, *allowed) and getattr(section, key) is not None:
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
