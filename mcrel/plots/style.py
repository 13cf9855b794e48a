"""What all figures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

# Okabe and Ito's colours and one of Tol's, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
MARKERS = ("o", "s", "^", "D", "v", "P", "<", ">")
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
GREY = "#777777"
FAILED: dict[str, Any] = {"marker": "x", "color": "black", "markersize": 9, "linestyle": ""}
RESOLUTION = "resolution H[s] (nats)"
RELEVANCE = "relevance H[k] (nats)"


def panels(
    columns: int, rows: int = 1, *, width: float = 4.6, height: float = 3.9
) -> tuple[Figure, list[Axes]]:
    figure = Figure(
        figsize=(width * columns, height * rows + 0.5), layout=ConstrainedLayoutEngine(wspace=0.05)
    )
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
    return figure, axes


def grid(count: int) -> tuple[Figure, list[Axes]]:
    """So many panels, in rows of at most three."""
    columns = 2 if count == 4 else min(count, 3)
    figure, axes = panels(columns, -(-count // columns), width=5.4 if count == 4 else 4.6)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def points(index: int, **changes: Any) -> dict[str, Any]:
    """The style of one series of unconnected points."""
    return {
        "color": colour(index),
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 3.5,
        "linestyle": "",
    } | changes


def line(index: int, **changes: Any) -> dict[str, Any]:
    """The style of one curve. Dashes tell curves apart without their colours."""
    return {"color": colour(index), "linestyle": _DASHES[index % len(_DASHES)], "linewidth": 1.5} | changes


def plain_ticks(axis: Axis) -> None:
    """Ordinary numbers on a logarithmic axis that spans few decades."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 5 * low else AutoLocator())
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def literal(text: object) -> str:
    """A user's label, safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def legend_below(figure: Figure, entries: Sequence[tuple[Artist | Any, str]]) -> None:
    """One legend for all panels, where it cannot cover any data."""
    if entries:
        handles, labels = zip(*entries, strict=True)
        fitting = int(figure.get_figwidth() / (0.7 + 0.075 * max(map(len, labels))))
        figure.legend(
            handles,
            labels,
            loc="outside lower center",
            ncols=max(1, min(fitting, len(labels))),
            frameon=False,
        )
        figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // max(fitting, 1)))
