"""Resolution and relevance against β (Fig. 6), or against λ or a swept key, at a few values of β."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcrel.base.errors import InputError
from mcrel.base.findings import LARGEST_DEVIATION
from mcrel.plots import style
from mcrel.plots.canvas import Canvas
from mcrel.plots.families import Families, is_logarithmic, swept_keys, varying
from mcrel.plots.plane import draw_backdrop
from mcrel.plots.transitions import draw_line, draw_sweeps, names_of, sweeps_of

_TRANSITION: dict[str, Any] = {"linestyle": "--", "linewidth": 0.6}
_SHORT: dict[str, Any] = {
    "marker": "s",
    "color": "black",
    "markersize": 5.5,
    "linestyle": "",
    "fillstyle": "none",
}
_EXACT: dict[str, Any] = {"linewidth": 0.8}
_FEW_TILTS = 3


def figure(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, transitions = tree["summary"].to_dataset(), tree["transition"].to_dataset()
    keys = swept_keys(summary, "ensemble")
    swept, along = sweeps_of(transitions, keys), _abscissa(keys, summary)
    if along == "relevance_tilt":  # the transitions are those of λ = 0, and say nothing of these curves
        swept = []
    more = [*names_of(swept), *["line"] * ("line" in tree.children)]
    *axes, rates = canvas.panels("resolution", "relevance", "plane", *more, optional=["rate"])
    points = summary.reset_coords(drop=True).to_dataframe().reset_index().join(keys, on="ensemble")
    apart = [key for key in (*keys, *summary.resolution.dims[1:]) if key != along]
    curves = [curve.sort_values(along) for _, curve in points.groupby(apart, sort=False, dropna=False)]
    rows = points.drop_duplicates(apart)
    sizes = tree["inputs"].n.sel(ensemble=rows.ensemble.tolist()).values.tolist()
    families, looks = Families(canvas, rows[apart], sizes), {}
    for index in families.shown:
        curve, looks[index] = curves[index], families.points(index)
        _draw_means(canvas, axes, curve, along, looks[index])
        if along == "beta" and not np.any(curve.get("relevance_tilt", 0)):
            _draw_exact(canvas, [*axes[:2], rates], tree, curve, families.colour(index))
            curve = curve.drop(columns="resolution_exact")
        _draw_exact_means(canvas, axes, curve, along, families.colour(index))
    families.explain([axes[1], axes[0], axes[2], rates], looks)
    if "spins" in tree.children:
        spins = tree["spins"].to_dataset()
        for index, name in enumerate(spins.spin_sample.values):
            look = canvas.points(index, marker="*", markersize=8, markeredgecolor="black", zorder=3)
            canvas.series(
                _on_plane(axes[2], spins.isel(spin_sample=[index]), look), style.name_of(name), axes[2]
            )
    scale = "log" if along != "beta" and is_logarithmic(points[along]) else "linear"
    axes[0].set(xlabel=style.title_of(along), ylabel=style.RESOLUTION, xscale=scale)
    axes[1].set(xlabel=style.title_of(along), ylabel=style.RELEVANCE, xscale=scale)
    axes[2].set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    rates.set(xlabel=style.RESOLUTION, ylabel=style.RATE)
    if canvas.shows(rates) and not rates.lines:
        raise InputError(
            "the rate function needs the exact solution along an axis of β, which this result lacks"
        )
    draw_backdrop(canvas, axes[2], sizes)
    draw_sweeps(canvas, axes[3 : 3 + len(swept)], swept)
    if "line" in tree.children:
        draw_line(canvas, axes[-1], tree["line"].to_dataset(), summary)


def _abscissa(keys: pd.DataFrame, summary: xr.Dataset) -> str:
    """λ takes the place of β if it has more values. So does a key that every table sweeps, if β has few."""
    tilts = summary.sizes["beta"]
    if summary.sizes.get("relevance_tilt", 0) > tilts:
        return "relevance_tilt"
    shared = [key for key in varying(keys) if keys[key].notna().all()]
    return shared[0] if shared and tilts <= min(_FEW_TILTS, keys[shared[0]].nunique() - 1) else "beta"


def _draw_means(
    canvas: Canvas, axes: list[Axes], curve: pd.DataFrame, along: str, look: dict[str, Any]
) -> None:
    for panel, quantity in zip(axes, ("resolution", "relevance"), strict=False):
        panel.errorbar(curve[along], curve[quantity], curve[f"{quantity}_error"], **look)
    _on_plane(axes[2], curve, look)
    deviations = curve.filter(["deviation", "relevance_deviation"]).abs().max(axis=1)
    for label, marked, mark in (
        ("off the exact mean", curve[deviations > LARGEST_DEVIATION], _SHORT | {"marker": "D"}),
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
            canvas.key(axes[2].plot(marked.resolution, marked.relevance, **mark)[0], label, *axes[:3])


def _draw_exact_means(canvas: Canvas, axes: list[Axes], curve: pd.DataFrame, along: str, colour: Any) -> None:
    for panel, name in zip(axes, ("resolution_exact", "relevance_exact"), strict=False):
        if name in curve and curve[name].count() > 1:
            panel.plot(curve[along], curve[name], color=colour, **_EXACT)
            canvas.key(Line2D([], [], color=style.GREY, **_EXACT), "exact", panel)


def _draw_exact(
    canvas: Canvas, axes: list[Axes], tree: xr.DataTree, curve: pd.DataFrame, colour: Any
) -> None:
    resolutions, relevances, rates = axes
    exact, transition = (
        tree[name].to_dataset().sel(ensemble=curve.ensemble.iloc[0]) for name in ("exact", "transition")
    )
    if exact.resolution.notnull().any():
        resolutions.plot(exact.tilt, exact.resolution, color=colour, **_EXACT)
        canvas.key(Line2D([], [], color=style.GREY, **_EXACT), "exact", resolutions)
    if exact.resolution.notnull().any() and canvas.shows(rates):
        rates.plot(exact.resolution, exact.rate.where(~exact.envelope), color=colour)
        if exact.envelope.any():
            touches = (
                exact.envelope
                | exact.envelope.shift(node=1, fill_value=False)
                | exact.envelope.shift(node=-1, fill_value=False)
            )
            rates.plot(exact.resolution, exact.rate.where(touches), color=colour, linestyle=":")
            canvas.key(Line2D([], [], color=style.GREY, linestyle=":"), "convex envelope only")
    if transition.first_order and curve.beta.min() <= transition.beta_c <= curve.beta.max():
        relevances.axvline(float(transition.beta_c), color=colour, **_TRANSITION)
        canvas.key(Line2D([], [], color=style.GREY, **_TRANSITION), "first-order transition", relevances)


def _on_plane(panel: Axes, series: xr.Dataset | pd.DataFrame, look: dict[str, Any]) -> Any:
    return panel.errorbar(
        series.resolution, series.relevance, series.relevance_error, series.resolution_error, **look
    )
