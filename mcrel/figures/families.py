"""The looks of curves that may come from sweeps. Those of one sweep are told apart by their colours."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize, to_rgb
from matplotlib.lines import Line2D

from mcrel.figures import style
from mcrel.figures.canvas import Canvas

MOST_CURVES = 48
_SCALES = ("viridis", "plasma", "cividis")
_DARK_PART = np.linspace(0, 0.88, 256)  # the rest of a scale is too pale for thin lines
_LOGARITHMIC_RATIO = 20
_MOST_LISTED = 7  # values of a key that the legend names one by one
_NUMBERED = re.compile(r"([a-z0-9_]+)_(\d+)")  # as in zipf_1338
_PALEST, _DARKEST = 0.45, -0.35  # shares of white, and of black, in the colours of a numbered family


def swept_keys(dataset: xr.Dataset, dimension: str) -> pd.DataFrame:
    """A row for each entry, with its `table` and the keys that the card sweeps."""
    along = {str(name): key.values for name, key in dataset.coords.items() if key.dims == (dimension,)}
    labels = along.pop(dimension)
    return pd.DataFrame({"table": labels} | along, labels)


def varying(rows: pd.DataFrame) -> list[str]:
    """The keys in which the rows of one table differ, that with the most values first."""
    counts = rows.drop(columns="table").nunique()
    return list(counts[counts > 1].sort_values(ascending=False, kind="stable").index)


def is_logarithmic(values: Any) -> bool:
    return bool(np.min(values) > 0 and np.max(values) >= _LOGARITHMIC_RATIO * np.min(values))


class Families:
    """`rows` is as `swept_keys` gives it, with a row for each curve.

    A table's curves are coloured by its key with the most values, on a scale that all tables with that key share. Their
    markers and dashes show its other keys. Tables whose names differ only in a last number share one hue, and the
    largest is the darkest. If `sizes` shows that number to be a curve's n, the legend says so.
    """

    def __init__(self, canvas: Canvas, rows: pd.DataFrame, sizes: Sequence[int] = ()) -> None:
        self._canvas = canvas
        rows = rows.reset_index(drop=True)
        self.shown = sorted({*np.linspace(0, len(rows) - 1, MOST_CURVES).round().astype(int).tolist()})
        self._rows, self._colour_keys, self._labels = rows, {}, {}
        self._family_and_number: dict[int, tuple[str, int]] = {}
        for table, members in rows.groupby("table", sort=False):
            key, *others = varying(members) or [""]
            for index, member in zip(members.index, members.to_dict("records"), strict=True):
                suffix = "".join(f", {style.symbol_of(other)} = {member[other]:g}" for other in others)
                name, parts = style.name_of(table), _NUMBERED.fullmatch(str(table))
                if parts and len(sizes) and int(parts[2]) == sizes[index]:
                    name = f"{style.name_of(parts[1])}, " * (parts[1] != "n") + f"$n$ = {sizes[index]:,}"
                self._colour_keys[index], self._labels[index] = key, name + suffix
                self._family_and_number[index] = (parts[1], int(parts[2])) if parts else (name + suffix, 0)
        self._kinds = list(dict.fromkeys(self._labels[index] for index in self.shown))
        self._scales, self._listed = {}, {}
        for position, key in enumerate(dict.fromkeys(filter(None, self._colour_keys.values()))):
            values = np.unique(rows[key][[index for index, own in self._colour_keys.items() if own == key]])
            norm = (LogNorm if is_logarithmic(values) else Normalize)(values.min(), values.max())
            if len(values) <= _MOST_LISTED:
                self._listed[key] = values.tolist()
                norm = Normalize(0, len(values) - 1)
            self._scales[key] = ScalarMappable(
                norm, ListedColormap(colormaps[_SCALES[position % len(_SCALES)]](_DARK_PART))
            )

    def colour(self, index: int) -> Any:
        if key := self._colour_keys[index]:
            return self._colour_of(key, self._rows[key][index])
        members = list(dict.fromkeys(self._family_and_number[at] for at in self.shown))
        family, number = self._family_and_number[index]
        hue = to_rgb(self._canvas.colour(list(dict(members)).index(family)))
        if len(numbers := sorted(other for name, other in members if name == family)) == 1:
            return hue
        white = np.linspace(_PALEST, _DARKEST, len(numbers))[numbers.index(number)]
        return tuple((1 - abs(white)) * np.array(hue) + max(white, 0))

    def points(self, index: int, **changes: Any) -> dict[str, Any]:
        return self._canvas.points(
            self._kinds.index(self._labels[index]), color=self.colour(index), **changes
        )

    def line(self, index: int, **changes: Any) -> dict[str, Any]:
        return self._canvas.line(self._kinds.index(self._labels[index]), color=self.colour(index), **changes)

    def explain(self, beside: Sequence[Axes], looks: dict[int, dict[str, Any]]) -> None:
        """Add the colour scales, and the entries of the legend. `looks` has that of each curve drawn."""
        for index, look in looks.items():
            if self._colour_keys[index] not in self._listed or len(self._kinds) > 1:
                grey: dict[str, Any] = {"color": style.GREY} if self._colour_keys[index] else {}
                self._canvas.series(Line2D([], [], **look | grey), self._labels[index])
        for key, scale in self._scales.items():
            if key not in self._listed:
                self._canvas.colour_bar(beside, scale, style.label_of(key))
            for value in self._listed.get(key, ()):
                handle = Line2D([], [], color=self._colour_of(key, value), linewidth=3)
                self._canvas.series(handle, f"{style.symbol_of(key)} = {value:,g}")
        if len(self.shown) < len(self._rows):
            note = f"{len(self.shown)} of {len(self._rows):,} curves are drawn"
            self._canvas.series(Line2D([], [], linestyle=""), note)

    def _colour_of(self, key: str, value: Any) -> Any:
        return self._scales[key].to_rgba(self._listed[key].index(value) if key in self._listed else value)
