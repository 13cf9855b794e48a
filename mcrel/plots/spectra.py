"""Curves of spectra (Figs. 1 and 10)."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.lines import Line2D

from mcrel.plots import style
from mcrel.plots.canvas import Canvas
from mcrel.plots.families import Families, swept_keys

_RELEVANCE = style.RELEVANCE_OF_ENERGY
_COARSE: dict[str, Any] = {"color": style.GREY, "marker": "x", "markersize": 2.5, "linestyle": ""}


def curves(tree: xr.DataTree, canvas: Canvas) -> None:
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
                doubts["energy_bin too coarse for bin_width"] = panel.plot(x, y.where(coarse), **_COARSE)[0]
            if f"{quantity}_error" in curve and curve[f"{quantity}_error"].notnull().any():
                panel.errorbar(
                    x, y, curve[f"{quantity}_error"] / scale, **families.points(index, markersize=1.4)
                )
        if curve.method == "estimated" and not (curve.trusted and curve.get("reached_target", True)):
            doubt = "SHORT OF TARGET" if curve.trusted else "NOT CONVERGED"
            doubts[f"{style.name_of(curve.model.item())} ({doubt})"] = Line2D([], [], **looks[index])
        if curve.sizes["node"]:
            lively = curve.tilt[curve.specific_heat >= 0.05 * curve.specific_heat.max()]
            hottest.append(float(curve.tilt[0]))
            coldest.append(float(lively[-1]))
    axes[0].set(xlabel=r"resolution $H[s]\,/\,n$ (nats a spin)", ylabel=_RELEVANCE)
    for panel, label in zip(axes[1:], (_RELEVANCE, rf"{style.HEAT}$\,/\,n$"), strict=True):
        panel.set(xlabel=style.TEMPERATURE, ylabel=label)
        if coldest and max(coldest) > min(hottest):
            panel.set_xlim(min(hottest), max(coldest))
    families.explain(axes[::-1], looks)
    for label, handle in doubts.items():
        canvas.series(handle, label)


def scaling(tree: xr.DataTree, canvas: Canvas) -> None:
    summary = tree["summary"].to_dataset()
    axes = canvas.panels("relevance", "h_e")
    families, looks = Families(canvas, swept_keys(summary, "series")), {}
    for index in families.shown:
        series, looks[index] = summary.isel(series=index), families.points(index, linestyle="-")
        for panel, name in zip(axes, ("relevance", "h_e"), strict=True):
            panel.errorbar(series.n, series[name], series.get(f"{name}_error"), **looks[index])
            if "doubted" in series and (series.doubted > 0).any():
                marks = panel.plot(series.n, series[name].where(series.doubted > 0), **style.FAILED)
                canvas.key(marks[0], "NOT CONVERGED, or unresolved")
    axes[0].set(xlabel="number of spins $n$", ylabel=_RELEVANCE, xscale="log")
    axes[1].set(
        xlabel="number of spins $n$",
        ylabel=r"$h_E = \mathrm{d}H[E]\,/\,\mathrm{d}\ln n$ (nats)",
        xscale="log",
    )
    families.explain(axes[::-1], looks)


def optimal_machine(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, by_beta = (tree[name].to_dataset().sortby("mu") for name in ("summary", "curves"))
    axes = canvas.panels("noise", "plane", "specific_heat")
    for panel, quantity in zip(axes, ("noise", "relevance"), strict=False):
        panel.plot(summary.resolution, summary[quantity], color=style.GREY, marker=".", markersize=3)
    for index, position in enumerate(
        np.unique(np.abs(np.subtract.outer([0.5, 1, 2], summary.mu.values)).argmin(axis=1))
    ):
        machine, curve = summary.isel(mu=position), by_beta.isel(mu=position).sortby("beta")
        for panel, quantity in zip(axes, ("noise", "relevance"), strict=False):
            (dot,) = panel.plot(machine.resolution, machine[quantity], **canvas.points(index, markersize=5.4))
        axes[2].plot(curve.beta, curve.specific_heat, **canvas.line(index))
        canvas.series(dot, rf"$\mu$ = {float(machine.mu):g}")
    axes[0].set(xlabel=style.RESOLUTION, ylabel="noise $H[s|E]$ (nats)")
    axes[1].set(xlabel=style.RESOLUTION, ylabel=_RELEVANCE)
    axes[2].set(xlabel=style.TEMPERATURE, ylabel=style.HEAT)


def machine_samples(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, profiles = (tree[name].to_dataset().sortby("n") for name in ("summary", "profiles"))
    counts, proxies = canvas.panels("m_k", "proxy")
    largest = profiles.m_k.isel(n=-1)
    for index, mu in enumerate(summary.mu.values):
        machine, m_k = summary.isel(mu=index), largest.isel(mu=index)
        if (seen := m_k[m_k > 0]).size:
            (dots,) = counts.plot(seen.k, seen, **canvas.points(index))
            anchor = seen[2 * len(seen) // 3]
            counts.plot(
                seen.k,
                anchor * (seen.k / anchor.k) ** (-1 - mu),
                **canvas.line(index, linestyle="--", linewidth=1),
            )
            canvas.series(dots, rf"$\mu$ = {mu:g}")
        proxies.errorbar(machine.n, machine.proxy, machine.proxy_error, **canvas.points(index, linestyle="-"))
        proxies.axhline(float(machine.level_entropy), **canvas.line(index, linestyle="--", linewidth=1))
    counts.set(
        xlabel=f"count $k$, at $n$ = {int(largest.n):,}",
        ylabel=style.OCCUPANCY,
        xscale="log",
        yscale="log",
    )
    proxies.set(xlabel="size of the sample $n$", ylabel=r"$H[k] + H[s] - \ln n$ (nats)", xscale="log")
    canvas.key(Line2D([], [], color=style.GREY, linestyle="--"), r"claimed: slope $-1-\mu$, and $h[E]$")


def fitted(tree: xr.DataTree, canvas: Canvas) -> None:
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


def levels(tree: xr.DataTree, canvas: Canvas) -> None:
    [panel], summary = canvas.panels("levels"), tree["summary"]
    canvas.series(
        panel.plot(summary.energy, summary.log_degeneracy, **canvas.points(0, rasterized=True))[0], ""
    )
    panel.set(xlabel="energy $E$", ylabel=r"$\ln W(E)$ (nats)")
