"""The looks of curves that may come from sweeps. Those of one sweep are told apart by a colour scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcrel.plots import style

MOST_CURVES = 48
_SCALES = ("viridis", "plasma", "cividis")
_DARK_PART = np.linspace(0, 0.88, 256)  # the rest of a scale is too pale for thin lines
_LOGARITHMIC_RATIO = 20
_SYMBOLS = {
    "mu": "exponent μ",
    "beta": "tilt β",
    "relevance_tilt": "tilt of the relevance λ",
    "n": "size n",
    "n_beta": "n β",
}


def swept_keys(dataset: xr.Dataset, dimension: str) -> pd.DataFrame:
    """A row for each entry, with its `table` and the keys that the card sweeps."""
    along = {str(name): key.values for name, key in dataset.coords.items() if key.dims == (dimension,)}
    labels = along.pop(dimension)
    return pd.DataFrame({"table": labels} | along, labels)


def varying(rows: pd.DataFrame) -> list[str]:
    """The keys in which the rows of one table differ, that with the most values first."""
    counts = rows.drop(columns="table").nunique()
    return list(counts[counts > 1].sort_values(ascending=False, kind="stable").index)


def title_of(key: str) -> str:
    return _SYMBOLS.get(key, key)


def is_logarithmic(values: Any) -> bool:
    return bool(np.min(values) > 0 and np.max(values) >= _LOGARITHMIC_RATIO * np.min(values))


class Families:
    """`rows` is as `swept_keys` gives it, with a row for each curve.

    A table's curves are coloured by its key with the most values, on a scale that all tables with that key share. Their
    markers and dashes show its other keys.
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        rows = rows.reset_index(drop=True)
        self.shown = sorted({*np.linspace(0, len(rows) - 1, MOST_CURVES).round().astype(int).tolist()})
        self._rows, self._colour_keys, self._labels = rows, {}, {}
        for table, members in rows.groupby("table", sort=False):
            key, *others = varying(members) or [""]
            for index, member in zip(members.index, members.to_dict("records"), strict=True):
                values = "".join(f", {other} = {member[other]:g}" for other in others)
                self._colour_keys[index], self._labels[index] = key, style.literal(table) + values
        self._kinds = list(dict.fromkeys(self._labels[index] for index in self.shown))
        self._scales = {}
        for position, key in enumerate(dict.fromkeys(filter(None, self._colour_keys.values()))):
            values = rows[key][[index for index, own in self._colour_keys.items() if own == key]]
            norm = (LogNorm if is_logarithmic(values) else Normalize)(values.min(), values.max())
            self._scales[key] = ScalarMappable(
                norm, ListedColormap(colormaps[_SCALES[position % len(_SCALES)]](_DARK_PART))
            )

    def colour(self, index: int) -> Any:
        if key := self._colour_keys[index]:
            return self._scales[key].to_rgba(self._rows[key][index])
        return style.colour(self._kinds.index(self._labels[index]))

    def points(self, index: int, **changes: Any) -> dict[str, Any]:
        return style.points(self._kinds.index(self._labels[index]), color=self.colour(index), **changes)

    def line(self, index: int, **changes: Any) -> dict[str, Any]:
        return style.line(self._kinds.index(self._labels[index]), color=self.colour(index), **changes)

    def explain(
        self, figure: Figure, beside: Sequence[Axes], looks: dict[int, dict[str, Any]]
    ) -> list[tuple[Any, str]]:
        """Draw the colour scales, and give the entries of the legend. `looks` has that of each curve drawn."""
        for key, scale in self._scales.items():
            figure.colorbar(scale, ax=list(beside), label=title_of(key), pad=0.02, aspect=30)
        handles = {}
        for index, look in looks.items():
            handles[self._labels[index]] = handle = Line2D([], [], **look)
            if self._colour_keys[index]:
                handle.set_color(style.GREY)
        if len(self.shown) < len(self._rows):
            handles[f"{len(self.shown)} of {len(self._rows):,} curves are drawn"] = Line2D(
                [], [], linestyle=""
            )
        return [(handle, label) for label, handle in handles.items()]
