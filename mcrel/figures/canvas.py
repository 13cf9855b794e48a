"""The panels that results are drawn on: all of them or a few, in a new figure or on the user's own axes.

A result asks for its panels by name and draws them all. Those that are not wanted are thrown away, and a later result
that asks for the same names is overlaid.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from string import ascii_lowercase
from typing import Any, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoLocator

from mcrel.core.errors import InputError
from mcrel.core.status import REASONS
from mcrel.figures import style

_CM_AN_INCH = 2.54
_NARROWEST_PANEL_CM, _MOST_COLUMNS = 5.5, 3
_ASPECT, _TALLEST_PANEL_CM = 0.88, 6.6
# Of the legend, in inches: a row, a marker with its gaps, and a character.
_ROW, _HANDLE, _CHARACTER = 0.15, 0.42, 0.055
_MARKUP_SHARE = 0.6  # of the characters of a formula, which take no room
_PLOTTED_SHARE = 0.75  # of the width of a panel, beside the labels of its y axis
_SHORT_TICK = 4  # characters, for which Matplotlib leaves room by itself
_MOST_TICK_STEPS = 9  # as in Matplotlib
_SCREEN_DPI = 150


class PrintedFigure(Figure):
    """It is saved with the settings that it was drawn with, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(style.SETTINGS):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png", dpi=_SCREEN_DPI)
        return image.getvalue()


class Canvas:
    def __init__(
        self, wanted: Sequence[str] | None = None, axes: Sequence[Axes] = (), width: float | None = None
    ) -> None:
        """`width` is in cm. The user's own `axes` keep their looks."""
        self._wanted, self._own_axes, self._width = list(wanted or ()), list(axes), width
        self._settings = {} if axes else style.SETTINGS
        self._figure, self._scratch = PrintedFigure(layout=ConstrainedLayoutEngine(wspace=0.03)), Figure()
        self._shown: dict[str, Axes] = {}
        self._series: dict[str, Any] = {}
        self._keys: dict[str, Any] = {}
        self._label, self._first_look, self._next_look = "", 0, 0

    @contextmanager
    def result(self, label: str = "") -> Iterator[None]:
        """Draw one result in the block. It gets looks of its own, and `label` before its entries in the legend."""
        self._label, self._first_look = style.literal(label), self._next_look
        before = {name: (panel.get_xlabel(), panel.get_ylabel()) for name, panel in self._shown.items()}
        with matplotlib.rc_context(self._settings):
            yield
        for name, titles in before.items():
            if titles != (now := (self._shown[name].get_xlabel(), self._shown[name].get_ylabel())):
                old, new = (f"{y} against {x}".replace("$", "").replace("\\", "") for x, y in (titles, now))
                raise InputError(
                    f"the panel {name} cannot be overlaid: one result has {old}, and another {new}"
                )

    def panels(self, *names: str, optional: Sequence[str] = ()) -> list[Axes]:
        """One for each name, and then for each `optional` one, which is shown only if it is asked for."""
        known = [*names, *optional]
        if self._own_axes and not self._wanted:
            self._wanted = list(names[: len(self._own_axes)])
        if self._wanted and not set(self._wanted) & set(known):
            raise InputError(f"there is no panel {self._wanted[0]!r}; this result has {', '.join(known)}")
        for name in known:
            if name not in self._shown and name in (self._wanted or names):
                self._shown[name] = self._new_panel(name)
        return [self._shown.get(name) or self._scratch.add_subplot() for name in known]

    def shows(self, *panels: Axes) -> bool:
        return any(panel in self._shown.values() for panel in panels)

    def colour(self, index: int) -> str:
        return style.COLOURS[self._look(index) % len(style.COLOURS)]

    def points(self, index: int, **changes: Any) -> dict[str, Any]:
        """The look of one series of unconnected points."""
        marker = style.MARKERS[self._look(index) % len(style.MARKERS)]
        return {"color": self.colour(index), "marker": marker, "markersize": 2.5, "linestyle": ""} | changes

    def line(self, index: int, **changes: Any) -> dict[str, Any]:
        """The look of one curve. Dashes tell curves apart without their colours."""
        dashes = style.DASHES[self._look(index) % len(style.DASHES)]
        return {"color": self.colour(index), "linestyle": dashes, "linewidth": 1.1} | changes

    def series(self, handle: Any, label: str, *on: Axes) -> None:
        """An entry of the legend for some of this result's data. It is left out unless one panel of `on` is shown."""
        if (text := ", ".join(filter(None, (self._label, label)))) and (not on or self.shows(*on)):
            self._series[text] = handle

    def key(self, handle: Any, label: str, *on: Axes) -> None:
        """The same for a mark whose meaning all results share."""
        if not on or self.shows(*on):
            self._keys[label] = handle

    def mark(self, panel: Axes, x: Any, y: Any, status: Any) -> None:
        """The points that are not to be trusted."""
        x, y, status = np.broadcast_arrays(x, y, status)
        for reason in filter(REASONS.__contains__, np.unique(status[np.isfinite(y)])):
            marker = style.MARKERS_OF_STATUS.get(reason, "x")
            [marks] = panel.plot(x[status == reason], y[status == reason], marker=marker, **style.DOUBTED)
            self.key(marks, reason, panel)

    def name_doubts(self, statuses: Iterable[str]) -> None:
        """The legend names each reason not to trust a point, also where no point can bear a mark."""
        for reason in statuses:
            if reason in REASONS and reason not in self._keys:
                self._keys[f"in part {reason}"] = Line2D([], [], linestyle="")

    def colour_bar(self, beside: Sequence[Axes], scale: ScalarMappable, label: str) -> None:
        """Beside the first of these panels that is shown."""
        if panel := next(filter(self.shows, beside), None):
            place = panel.inset_axes((1.03 + 0.3 * len(panel.child_axes), 0, 0.04, 1))
            panel.figure.colorbar(scale, cax=place, label=label)
            place.tick_params(labelsize=None if self._own_axes else style.SMALL_FONT_SIZE)

    def finish(self, title: str = "") -> Figure:
        if missing := [name for name in self._wanted if name not in self._shown]:
            raise InputError(f"there is no panel {missing[0]!r}")
        entries = self._series | self._keys
        if self._own_axes:
            if entries:
                self._own_axes[0].legend(entries.values(), entries, frameon=False, fontsize="small")
            return cast(Figure, self._own_axes[0].figure.figure)
        with matplotlib.rc_context(self._settings):
            self._arrange([self._shown[name] for name in self._wanted or self._shown])
            self._add_legend(entries)
            if title:
                self._figure.suptitle(title)
        return self._figure

    def _look(self, index: int) -> int:
        self._next_look = max(self._next_look, self._first_look + index + 1)
        return self._first_look + index

    def _new_panel(self, name: str) -> Axes:
        if self._own_axes:
            return self._own_axes[self._wanted.index(name)]
        panel = self._figure.add_subplot()
        panel.tick_params(labelsize=style.SMALL_FONT_SIZE, width=0.6, length=2.5, which="major")
        panel.tick_params(labelsize=style.SMALL_FONT_SIZE, width=0.4, length=1.5, which="minor")
        return panel

    def _arrange(self, panels: list[Axes]) -> None:
        width = self._width or style.WIDTHS["column" if len(panels) == 1 else "page"]
        columns = max(min(int(width / _NARROWEST_PANEL_CM), _MOST_COLUMNS, len(panels)), 1)
        columns = 2 if (len(panels), columns) == (4, 3) else columns
        rows = -(-len(panels) // columns)
        height = rows * min(_ASPECT * width / columns, max(_TALLEST_PANEL_CM, width / columns / 2))
        self._figure.set_size_inches(width / _CM_AN_INCH, height / _CM_AN_INCH)
        grid = self._figure.add_gridspec(rows, columns)
        for position, panel in enumerate(panels):
            panel.set_subplotspec(grid[position])
            _space_long_ticks(panel, _PLOTTED_SHARE * self._figure.get_figwidth() / columns)
            if len(panels) > 1:
                panel.set_title(f"({ascii_lowercase[position]})", loc="left", fontweight="bold")

    def _add_legend(self, entries: dict[str, Any]) -> None:
        """One for all panels, where it cannot cover any data."""
        if entries:
            figure, longest = self._figure, max(map(_printed_length, entries))
            columns = max(min(int(figure.get_figwidth() / (_HANDLE + _CHARACTER * longest)), len(entries)), 1)
            figure.legend(
                entries.values(),
                entries,
                loc="outside lower center",
                ncols=columns,
                frameon=False,
                columnspacing=1,
            )
            figure.set_figheight(figure.get_figheight() + _ROW * (1 - -len(entries) // columns))


def _space_long_ticks(panel: Axes, inches: float) -> None:
    """So that numbers such as 102000 do not run into each other."""
    if isinstance(locator := panel.xaxis.get_major_locator(), AutoLocator):
        longest = max(map(len, panel.xaxis.get_major_formatter().format_ticks(list(locator()))), default=0)
        if longest > _SHORT_TICK:
            steps = int(inches / (_CHARACTER * (longest + 2)))
            locator.set_params(nbins=min(max(steps, 2), _MOST_TICK_STEPS))


def _printed_length(label: str) -> float:
    return len(label) - _MARKUP_SHARE * sum(len(formula) + 2 for formula in label.split("$")[1::2])
