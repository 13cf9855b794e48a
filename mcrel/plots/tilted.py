"""Resolution and relevance against β (Fig. 6), or against λ or a swept key, at a few values of β."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcrel.plots import style
from mcrel.plots.families import Families, is_logarithmic, swept_keys, title_of, varying
from mcrel.plots.plane import draw_backdrop
from mcrel.plots.transitions import draw_sweep, first_order_entry, sweeps_of

_TRANSITION: dict[str, Any] = {"linestyle": "--", "linewidth": 0.8}
_SHORT: dict[str, Any] = {
    "marker": "s",
    "color": "black",
    "markersize": 8,
    "linestyle": "",
    "fillstyle": "none",
}
_FEW_TILTS = 3


def figure(tree: xr.DataTree) -> Figure:
    summary, transitions = tree["summary"].to_dataset(), tree["transition"].to_dataset()
    keys = swept_keys(summary, "ensemble")
    swept, along = sweeps_of(transitions, keys), _abscissa(keys, summary)
    if along == "relevance_tilt":  # the transitions are those of λ = 0, and say nothing of these curves
        swept = []
    result, axes = style.grid(3 + len(swept))
    points = summary.reset_coords(drop=True).to_dataframe().reset_index().join(keys, on="ensemble")
    apart = [key for key in (*keys, *summary.resolution.dims[1:]) if key != along]
    curves = [curve.sort_values(along) for _, curve in points.groupby(apart, sort=False, dropna=False)]
    families, looks = Families(points[apart].drop_duplicates()), {}
    marks: dict[str, Any] = {}
    for index in families.shown:
        curve, looks[index] = curves[index], families.points(index)
        marks |= _draw_means(axes, curve, along, looks[index])
        if along == "beta" and not np.any(curve.get("relevance_tilt", 0)):
            marks |= _draw_exact(axes, tree, curve, families.colour(index))
        elif curve.resolution_exact.count() > 1:
            axes[0].plot(curve[along], curve.resolution_exact, color=families.colour(index), linewidth=1)
            marks["exact"] = Line2D([], [], color=style.GREY, linewidth=1)
    entries = families.explain(result, axes[1:2], looks)
    if "spins" in tree.children:
        spins = tree["spins"].to_dataset()
        for index, name in enumerate(spins.spin_sample.values):
            look = style.points(index, marker="*", markersize=11, markeredgecolor="black", zorder=3)
            entries.append((_on_plane(axes[2], spins.isel(spin_sample=[index]), look), style.literal(name)))
    scale = "log" if along != "beta" and is_logarithmic(points[along]) else "linear"
    axes[0].set(xlabel=title_of(along), ylabel=style.RESOLUTION, xscale=scale)
    axes[1].set(xlabel=title_of(along), ylabel=style.RELEVANCE, xscale=scale)
    entries += draw_backdrop(axes[2], int(tree["inputs"].n.max()))
    axes[2].set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    for panel, rows in zip(axes[3:], swept, strict=True):
        draw_sweep(panel, rows)
    entries += [(handle, label) for label, handle in marks.items()]
    style.legend_below(result, entries + [first_order_entry()] * bool(swept))
    return result


def _abscissa(keys: pd.DataFrame, summary: xr.Dataset) -> str:
    """λ takes the place of β if it has more values. So does a key that every table sweeps, if β has few."""
    tilts = summary.sizes["beta"]
    if summary.sizes.get("relevance_tilt", 0) > tilts:
        return "relevance_tilt"
    shared = [key for key in varying(keys) if keys[key].notna().all()]
    return shared[0] if shared and tilts <= min(_FEW_TILTS, keys[shared[0]].nunique() - 1) else "beta"


def _draw_means(axes: list[Axes], curve: pd.DataFrame, along: str, look: dict[str, Any]) -> dict[str, Any]:
    """Gives the legend's entries for the marks that it needed."""
    for panel, quantity in zip(axes, ("resolution", "relevance"), strict=False):
        panel.errorbar(curve[along], curve[quantity], curve[f"{quantity}_error"], **look)
    _on_plane(axes[2], curve, look)
    marks = {}
    for label, marked, mark in (
        ("not converged", curve[~curve.converged & (curve.draws > 0)], style.FAILED),
        (
            "short of the target error",
            curve[curve.converged & ~curve.get("reached_target", curve.converged)],
            _SHORT,
        ),
    ):
        if len(marked):
            axes[0].plot(marked[along], marked.resolution, **mark)
            axes[1].plot(marked[along], marked.relevance, **mark)
            [marks[label]] = axes[2].plot(marked.resolution, marked.relevance, **mark)
    return marks


def _draw_exact(axes: list[Axes], tree: xr.DataTree, curve: pd.DataFrame, colour: Any) -> dict[str, Any]:
    exact, transition = (
        tree[name].to_dataset().sel(ensemble=curve.ensemble.iloc[0]) for name in ("exact", "transition")
    )
    marks = {}
    if exact.resolution.notnull().any():
        axes[0].plot(exact.tilt, exact.resolution, color=colour, linewidth=1)
        marks["exact"] = Line2D([], [], color=style.GREY, linewidth=1)
    if transition.first_order and curve.beta.min() <= transition.beta_c <= curve.beta.max():
        axes[1].axvline(float(transition.beta_c), color=colour, **_TRANSITION)
        marks["first-order transition"] = Line2D([], [], color=style.GREY, **_TRANSITION)
    return marks


def _on_plane(panel: Axes, series: xr.Dataset | pd.DataFrame, look: dict[str, Any]) -> Any:
    return panel.errorbar(
        series.resolution, series.relevance, series.relevance_error, series.resolution_error, **look
    )
