"""Curves of spectra (Fig. 1)."""

from typing import Any

import xarray as xr
from matplotlib.lines import Line2D

from mcrel.core.status import REASONS, mark_of
from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.families import Families, swept_keys

_RELEVANCE = style.RELEVANCE_OF_ENERGY
_COARSE: dict[str, Any] = {"color": style.GREY, "marker": "x", "markersize": 2.5, "linestyle": ""}


def spins(tree: xr.DataTree, canvas: Canvas) -> None:
    summary = tree["summary"].to_dataset()
    axes = canvas.panels("plane", "relevance", "specific_heat")
    families = Families(canvas, swept_keys(summary, "model"), summary.n_spins.values.tolist())
    looks, hottest, coldest, doubts = {}, [], [], {}
    for index in families.shown:
        looks[index] = families.line(index)
        curve = summary.isel(model=index).dropna("node", subset=["tilt"]).sortby("tilt")
        n = int(curve.n_spins)
        views = (
            (curve.resolution / n, "relevance", 1),
            (curve.tilt, "relevance", 1),
            (curve.tilt, "specific_heat", n),
        )
        for panel, (x, quantity, scale) in zip(axes, views, strict=True):
            y = curve[quantity] / scale
            coarse = curve.too_coarse if quantity == "relevance" and "too_coarse" in curve else y.isnull()
            panel.plot(x, y.where(~coarse), **looks[index])
            if (coarse & y.notnull()).any():
                canvas.key(panel.plot(x, y.where(coarse), **_COARSE)[0], "too coarse")
            if f"{quantity}_error" in curve and curve[f"{quantity}_error"].notnull().any():
                panel.errorbar(
                    x, y, curve[f"{quantity}_error"] / scale, **families.points(index, markersize=1.4)
                )
        if (status := curve.status.item()) in REASONS:
            doubts[f"{style.name_of(curve.model.item())} ({mark_of(status)})"] = Line2D(
                [], [], **looks[index]
            )
        if curve.sizes["node"]:
            lively = curve.tilt[curve.specific_heat >= 0.05 * curve.specific_heat.max()]
            hottest.append(float(curve.tilt[0]))
            coldest.append(float(lively[-1]))
    axes[0].set(xlabel=r"resolution $H[s]\,/\,n$ (nats per spin)", ylabel=_RELEVANCE)
    for panel, label in zip(axes[1:], (_RELEVANCE, rf"{style.HEAT}$\,/\,n$"), strict=True):
        panel.set(xlabel=style.TEMPERATURE, ylabel=label)
        if coldest and max(coldest) > min(hottest):
            panel.set_xlim(min(hottest), max(coldest))
    families.explain(axes[::-1], looks)
    for label, handle in doubts.items():
        canvas.series(handle, label)


def spin_scaling(tree: xr.DataTree, canvas: Canvas) -> None:
    summary = tree["summary"].to_dataset()
    axes = canvas.panels("relevance", "h_e")
    families, looks = Families(canvas, swept_keys(summary, "series")), {}
    for index in families.shown:
        series, looks[index] = summary.isel(series=index), families.points(index, linestyle="-")
        for panel, name in zip(axes, ("relevance", "h_e"), strict=True):
            panel.errorbar(series.n, series[name], series[f"{name}_error"], **looks[index])
            canvas.mark(panel, series.n, series[name], series.status)
    axes[0].set(xlabel="number of spins $n$", ylabel=_RELEVANCE, xscale="log")
    axes[1].set(
        xlabel="number of spins $n$",
        ylabel=r"$h_E = \mathrm{d}H[E]\,/\,\mathrm{d}\ln n$ (nats)",
        xscale="log",
    )
    families.explain(axes[::-1], looks)


def fit(tree: xr.DataTree, canvas: Canvas) -> None:
    curve, bin_width = tree["curve"].to_dataset(), float(tree["summary"].bin_width)
    axes = canvas.panels("plane", "relevance", "specific_heat")
    relevance, beta = f"relevance $H[E]$, to {bin_width:g} nats", style.TEMPERATURE
    views = (
        ("resolution", "relevance", style.RESOLUTION, relevance),
        ("beta", "relevance", beta, relevance),
        ("beta", "specific_heat", beta, style.HEAT),
    )
    for panel, (x, y, xlabel, ylabel) in zip(axes, views, strict=True):
        (line,) = panel.plot(curve[x], curve[y], **canvas.line(0))
        (dot,) = panel.plot(curve[x].sel(beta=1), curve[y].sel(beta=1), **canvas.points(1, markersize=4.8))
        panel.set(xlabel=xlabel, ylabel=ylabel)
    canvas.series(line, "the fitted model, heated and cooled")
    canvas.series(dot, r"the data's own $\beta$ = 1")


def spectrum(tree: xr.DataTree, canvas: Canvas) -> None:
    [panel], summary = canvas.panels("levels"), tree["summary"]
    canvas.series(
        panel.plot(summary.energy, summary.log_degeneracy, **canvas.points(0, rasterized=True))[0], ""
    )
    panel.set(xlabel="energy $E$", ylabel=r"$\ln W(E)$ (nats)")
