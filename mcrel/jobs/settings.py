"""The values of a card, and whether a changed card may carry on its run."""

import hashlib
import json
from typing import Any

import msgspec

_LONGEST_QUOTE = 60


class Settings(msgspec.Struct, frozen=True):
    """A card's values by dotted name, and the digests of its files."""

    fixed: dict[str, Any]
    growing: dict[str, Any]  # numbers that may rise and lists that may gain values

    @property
    def identity(self) -> str:
        return hashlib.sha256(json.dumps(self.fixed, sort_keys=True).encode()).hexdigest()

    def conflicts(self, newer: "Settings") -> list[str]:
        """The reasons why `newer` cannot carry on a run made with these settings."""
        found = [
            _change(name, self.fixed.get(name), newer.fixed.get(name))
            for name in self.fixed | newer.fixed
            if self.fixed.get(name) != newer.fixed.get(name)
        ]
        for name in self.growing.keys() & newer.growing.keys():
            old, new = self.growing[name], newer.growing[name]
            if isinstance(old, list) and (lost := [value for value in old if value not in new]):
                found.append(f"{name} lost {_brief(lost)}")
            elif not isinstance(old, list) and new < old:
                found.append(f"{name} fell from {old} to {new}")
        return found


def _change(name: str, old: Any, new: Any) -> str:
    if name.startswith("file "):
        return f"the {name} changed"
    return f"{name} changed from {_brief(old)} to {_brief(new)}"


def _brief(value: Any) -> str:
    text = "nothing" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + "..."
