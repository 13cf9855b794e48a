"""Resolution and relevance against β (Fig. 6), or against λ or a swept key, at a few values of β."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcrel.core.errors import InputError
from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.families import Families, is_logarithmic, swept_keys, varying
from mcrel.figures.plane import draw_backdrop
from mcrel.studies.tilted.transitions import draw_line, draw_sweeps, explain_order, names_of, sweeps_of

_TRANSITION: dict[str, Any] = {"linestyle": "--", "linewidth": 0.6}
_EXACT: dict[str, Any] = {"linewidth": 0.8}
_FEW_TILTS = 3


def tilted(tree: xr.DataTree, canvas: Canvas) -> None:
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
        # Without an exact curve to follow, the eye needs the points joined.
        joined = {"linestyle": ":", "linewidth": 0.6} if curve.resolution_exact.isna().all() else {}
        _draw_means(canvas, axes, curve, along, looks[index] | joined)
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
    axes[0].set(xlabel=style.label_of(along), ylabel=style.RESOLUTION, xscale=scale)
    axes[1].set(xlabel=style.label_of(along), ylabel=style.RELEVANCE, xscale=scale)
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


def collapse(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, curve = tree["summary"].to_dataset(), tree["curve"].to_dataset()
    axes = canvas.panels("resolution", "relevance", "plane")
    views = ("beta", "resolution"), ("beta", "relevance"), ("resolution", "relevance")
    look = canvas.points(0, linestyle="-", linewidth=0.8)
    own = canvas.points(1, marker="*", markersize=8, zorder=3)
    for panel, (x, y) in zip(axes, views, strict=True):
        canvas.series(
            panel.errorbar(curve[x], curve[y], curve.get(f"{y}_error"), **look), "tilted second samples"
        )
        canvas.mark(panel, curve[x], curve[y], curve.status)
        # Against itself, a sample is untilted.
        canvas.series(
            panel.errorbar(summary.get(x, 0), summary[y], None, summary.get(f"{x}_error"), **own),
            "the sample",
        )
        if x == "beta" and summary.beta_c.notnull():
            name = "first-order transition" if summary.first_order else "steepest collapse"
            canvas.key(panel.axvline(float(summary.beta_c), color=style.GREY, **_TRANSITION), name, panel)
        panel.set(xlabel=style.label_of(x), ylabel=style.label_of(y))


def finite_size(tree: xr.DataTree, canvas: Canvas) -> None:
    summary = tree["summary"].to_dataset().sortby("n")
    keys = swept_keys(summary, "ensemble")
    swept = sweeps_of(summary, keys)
    axes = canvas.panels("beta_c", "variance", *names_of(swept))
    families, looks = Families(canvas, keys), {}
    for index in families.shown:
        series = summary.isel(ensemble=index)
        looks[index] = families.points(index, linestyle="-", markersize=4.1, fillstyle="none")
        for panel, values in zip(axes, (series.beta_c, series.n * series.resolution_var), strict=False):
            panel.plot(series.n, values, **looks[index])
            panel.plot(series.n, values.where(series.first_order), **families.points(index, markersize=4.1))
    axes[0].set(xlabel="sample size $n$", ylabel=style.label_of("beta_c"), xscale="log")
    axes[1].set(
        xlabel="sample size $n$",
        ylabel=r"$n\,\mathrm{Var}\,H[s]$ at $\beta_c$ (nats$^2$)",
        xscale="log",
        yscale="log",
    )
    families.explain(axes[1::-1], looks)
    draw_sweeps(canvas, axes[2:], swept)
    explain_order(canvas, *axes)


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
        canvas.mark(panel, curve[along], curve[quantity], curve.status)
    _on_plane(axes[2], curve, look)
    canvas.mark(axes[2], curve.resolution, curve.relevance, curve.status)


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
