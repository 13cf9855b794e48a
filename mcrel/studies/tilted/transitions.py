"""Where the collapse is, and whether it is first order, against what a card sweeps."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.families import is_logarithmic, varying

_MOST_PANELS = 3
_FOUND = ["beta_c", "first_order"]
_MARKED_WIDTH, _LARGEST_MARKER = 70, 4  # in points: of all the markers of a row, and of one


def names_of(swept: list[pd.DataFrame]) -> list[str]:
    """Of the panels for these sweeps."""
    return [f"transition_{number}" if number > 1 else "transition" for number in range(1, len(swept) + 1)]


def draw_sweeps(canvas: Canvas, panels: list[Axes], swept: list[pd.DataFrame]) -> None:
    for panel, rows in zip(panels, swept, strict=True):
        _draw_sweep(canvas, panel, rows)
        explain_order(canvas, panel)


def draw_line(canvas: Canvas, panel: Axes, line: xr.Dataset, summary: xr.Dataset) -> None:
    """The phase diagram in (β, λ). With one ensemble, its mean resolution lies behind the line."""
    line = line.sortby("relevance_tilt")
    if summary.sizes["ensemble"] == 1 and min(summary.sizes["beta"], summary.sizes["relevance_tilt"]) > 1:
        means = summary.resolution_exact.isel(ensemble=0).sortby(["beta", "relevance_tilt"])
        cells = panel.pcolormesh(means.beta, means.relevance_tilt, means.T, cmap="YlGnBu_r", alpha=0.75)
        canvas.colour_bar([panel], cells, style.RESOLUTION)
    for index, name in enumerate(line.ensemble.values):
        its, colour = line.sel(ensemble=name), canvas.colour(index) if line.sizes["ensemble"] > 1 else "black"
        look: dict[str, Any] = {"color": colour, "marker": "o", "markersize": _LARGEST_MARKER}
        panel.plot(
            its.beta_c, its.relevance_tilt, linestyle=":", linewidth=0.8, markerfacecolor="white", **look
        )
        [handle] = panel.plot(its.beta_c.where(its.first_order), its.relevance_tilt, linewidth=1.2, **look)
        if line.sizes["ensemble"] > 1:
            canvas.series(handle, rf"$\beta_c(\lambda)$ of {style.name_of(name)}", panel)
    panel.set(xlabel=style.label_of("beta"), ylabel=style.label_of("relevance_tilt"))
    explain_order(canvas, panel)


def explain_order(canvas: Canvas, *on: Axes) -> None:
    for fill, label in ((style.GREY, "first order"), ("white", "smooth")):
        mark = Line2D([], [], color=style.GREY, marker="o", markersize=4, markerfacecolor=fill, linestyle="")
        canvas.key(mark, label, *on)


def sweeps_of(transitions: xr.Dataset, keys: pd.DataFrame) -> list[pd.DataFrame]:
    """For the first few tables that sweep something and have been solved, a row for each transition."""
    found = transitions[_FOUND].reset_coords(drop=True).to_dataframe().reset_index()
    rows = found.join(keys, on="ensemble").drop(columns="ensemble")
    wanted = [table for table, members in keys.groupby("table", sort=False) if varying(members)]
    parts = (rows[rows.table == table] for table in wanted)
    return [part for part in parts if part.beta_c.notna().any()][:_MOST_PANELS]


def _draw_sweep(canvas: Canvas, panel: Axes, rows: pd.DataFrame) -> None:
    """A curve for one swept key, and a phase diagram for two. Any further keys are held at their largest value."""
    keys, title = varying(rows.drop(columns=_FOUND)), style.name_of(rows.table.iloc[0])
    for key in keys[2:]:
        rows = rows[rows[key] == rows[key].max()]
        title += f", {style.symbol_of(key)} = {rows[key].max():g}"
    x, y = rows[keys[0]], rows[keys[1]] if len(keys) > 1 else rows.beta_c
    if len(keys) > 1:
        _draw_cells(canvas, panel, rows.pivot(index=keys[1], columns=keys[0], values="beta_c"))
        panel.set(ylabel=style.label_of(keys[1]), yscale="log" if is_logarithmic(y) else "linear")
    else:
        panel.plot(x.sort_values(), y[x.sort_values().index], color=style.GREY, linewidth=1)
        panel.set(ylabel=style.label_of("beta_c"))
    size = min(_LARGEST_MARKER, _MARKED_WIDTH / x.nunique())
    for chosen, fill in ((rows.first_order, "black"), (~rows.first_order & rows.beta_c.notna(), "white")):
        panel.plot(
            x[chosen],
            y[chosen],
            "o",
            color="black",
            markerfacecolor=fill,
            markersize=size,
            markeredgewidth=size / 8,
        )
    panel.set(xlabel=style.label_of(keys[0]), xscale="log" if is_logarithmic(x) else "linear", title=title)


def _draw_cells(canvas: Canvas, panel: Axes, beta_c: pd.DataFrame) -> None:
    cells = panel.pcolormesh(
        _edges(beta_c.columns), _edges(beta_c.index), beta_c, cmap="YlGnBu_r", alpha=0.75
    )
    canvas.colour_bar([panel], cells, style.label_of("beta_c"))


def _edges(centres: Any) -> Any:
    """Halfway between the values, on the scale of their axis."""
    spaced = np.log(centres) if is_logarithmic(centres) else np.asarray(centres, float)
    padded = np.pad(spaced, 1, "reflect", reflect_type="odd")
    edges = (padded[1:] + padded[:-1]) / 2
    return np.exp(edges) if is_logarithmic(centres) else edges
