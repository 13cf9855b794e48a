"""The values of a card, and whether a changed card may carry on its run."""

import hashlib
import json
from typing import Any, NamedTuple

_LONGEST_QUOTE = 60
# These say how long to go on. Less of them drops nothing, as each task keeps what it has.
_EFFORTS = ("draws", "sweeps")
TARGET = "target_error"


class TableSettings(NamedTuple):
    fixed: dict[str, Any]
    axes: dict[str, list[Any]]
    entries: list[str]  # their names


class Settings(NamedTuple):
    """A card's values by dotted name."""

    fixed: dict[str, Any]
    growing: dict[str, Any]  # numbers that may rise, lists that may gain values, and a target that may fall
    tables: dict[str, TableSettings]  # more may be added, and each may gain entries
    files: dict[str, str]  # their digests

    @property
    def identity(self) -> str:
        return hashlib.sha256(json.dumps(self, sort_keys=True).encode()).hexdigest()

    def conflicts(self, newer: "Settings", *, is_finished: bool) -> list[str]:
        """The reasons why `newer` cannot carry on a run made with these settings."""
        found = _changes("", self.fixed, newer.fixed)
        found += [
            f"the file {name} changed"
            for name, digest in self.files.items()
            if newer.files.get(name, digest) != digest
        ]
        for name, table in self.tables.items():
            found += (
                _table_conflicts(name, table, newer.tables[name])
                if name in newer.tables
                else [f"{name} is gone"]
            )
        for name, old in self.growing.items():
            if (new := newer.growing.get(name)) is None or (name in (*_EFFORTS, TARGET) and not is_finished):
                continue
            if isinstance(old, list):
                found += _losses(name, old, new)
            elif new > old if name == TARGET else new < old:
                found.append(f"{name} {'rose' if new > old else 'fell'} from {old} to {new}")
        return found

    def differences(self, other: "Settings") -> list[str]:
        """Apart from the order of lists and tables."""
        ours, theirs = (
            {name: side.growing.get(name) for name in (*_EFFORTS, TARGET)} for side in (self, other)
        )
        return (
            self.conflicts(other, is_finished=True)
            or other.conflicts(self, is_finished=True)
            or _changes("", ours, theirs)
        )


def _table_conflicts(name: str, old: TableSettings, new: TableSettings) -> list[str]:
    found = _changes(f"{name}.", old.fixed, new.fixed)
    if set(old.entries) <= set(new.entries):
        return found
    for key in old.axes | new.axes:
        before, after = old.axes.get(key, []), new.axes.get(key, [])
        if len(before) > 1 and after:
            found += _losses(f"{name}.{key}", before, after)
        elif not before or before[0] not in after:
            found += _changes(f"{name}.", {key: _as_written(before)}, {key: _as_written(after)})
    return found


def _changes(prefix: str, old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{prefix}{name} changed from {_brief(old.get(name))} to {_brief(new.get(name))}"
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _losses(name: str, old: list[Any], new: list[Any]) -> list[str]:
    kept = set(new)
    lost = [value for value in old if value not in kept]
    return [f"{name} lost {_brief(lost)}"] if lost else []


def _as_written(axis: list[Any]) -> Any:
    return axis[0] if len(axis) == 1 else axis or None


def _brief(value: Any) -> str:
    text = "nothing" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
