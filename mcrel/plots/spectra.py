"""Curves of spectra (Figs. 1 and 10)."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcrel.plots import style
from mcrel.plots.families import Families, swept_keys

_RELEVANCE = "relevance H[E] (nats)"
_HEAT = "specific heat β² Var E"
_COARSE: dict[str, Any] = {"color": style.GREY, "marker": "x", "markersize": 4, "linestyle": ""}


def curves(tree: xr.DataTree) -> Figure:
    summary = tree["summary"].to_dataset()
    result, axes = style.panels(3)
    families, looks, hottest, coldest, doubts = Families(swept_keys(summary, "model")), {}, [], [], {}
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
            if curve.method == "estimated" or curve.get("realisations", 0) > 1:
                panel.errorbar(
                    x, y, curve[f"{quantity}_error"] / scale, **families.points(index, markersize=2)
                )
        if curve.method == "estimated" and not (curve.trusted and curve.get("reached_target", True)):
            doubt = "SHORT OF TARGET" if curve.trusted else "NOT CONVERGED"
            doubts[f"{style.literal(curve.model.item())} ({doubt})"] = Line2D([], [], **looks[index])
        if curve.sizes["node"]:
            lively = curve.tilt[curve.specific_heat >= 0.05 * curve.specific_heat.max()]
            hottest.append(float(curve.tilt[0]))
            coldest.append(float(lively[-1]))
    axes[0].set(xlabel="resolution H[s] / n (nats a spin)", ylabel=_RELEVANCE)
    for panel, label in zip(axes[1:], (_RELEVANCE, f"{_HEAT} / n"), strict=True):
        panel.set(xlabel="inverse temperature β", ylabel=label)
        if coldest and max(coldest) > min(hottest):
            panel.set_xlim(min(hottest), max(coldest))
    entries = families.explain(result, axes[-1:], looks)
    style.legend_below(result, entries + [(handle, label) for label, handle in doubts.items()])
    return result


def scaling(tree: xr.DataTree) -> Figure:
    summary = tree["summary"].to_dataset()
    result, axes = style.panels(2)
    families, looks, doubts = Families(swept_keys(summary, "series")), {}, []
    for index in families.shown:
        series, looks[index] = summary.isel(series=index), families.points(index, linestyle="-")
        for panel, name in zip(axes, ("relevance", "h_e"), strict=True):
            panel.errorbar(series.n, series[name], series.get(f"{name}_error"), **looks[index])
            if "doubted" in series and (series.doubted > 0).any():
                marks = panel.plot(series.n, series[name].where(series.doubted > 0), **style.FAILED)
                doubts = [(marks[0], "NOT CONVERGED, or unresolved")]
    axes[0].set(xlabel="number of spins n", ylabel=_RELEVANCE, xscale="log")
    axes[1].set(xlabel="number of spins n", ylabel="h_E = d H[E] / d ln n (nats)", xscale="log")
    style.legend_below(result, families.explain(result, axes[-1:], looks) + doubts)
    return result


def optimal_machine(tree: xr.DataTree) -> Figure:
    summary, by_beta = (tree[name].to_dataset().sortby("mu") for name in ("summary", "curves"))
    result, axes = style.panels(3)
    entries = []
    for panel, quantity in zip(axes, ("noise", "relevance"), strict=False):
        panel.plot(summary.resolution, summary[quantity], color=style.GREY, marker=".")
    for index, position in enumerate(
        np.unique(np.abs(np.subtract.outer([0.5, 1, 2], summary.mu.values)).argmin(axis=1))
    ):
        machine, curve = summary.isel(mu=position), by_beta.isel(mu=position).sortby("beta")
        for panel, quantity in zip(axes, ("noise", "relevance"), strict=False):
            (dot,) = panel.plot(machine.resolution, machine[quantity], **style.points(index, markersize=8))
        axes[2].plot(curve.beta, curve.specific_heat, **style.line(index))
        entries.append((dot, f"μ = {float(machine.mu):g}"))
    axes[0].set(xlabel=style.RESOLUTION, ylabel="noise H[s|E] (nats)")
    axes[1].set(xlabel=style.RESOLUTION, ylabel=_RELEVANCE)
    axes[2].set(xlabel="inverse temperature β", ylabel=_HEAT)
    style.legend_below(result, entries)
    return result


def machine_samples(tree: xr.DataTree) -> Figure:
    summary, profiles = (tree[name].to_dataset().sortby("n") for name in ("summary", "profiles"))
    result, (counts, proxies) = style.panels(2, width=5.4)
    entries, largest = [], profiles.m_k.isel(n=-1)
    for index, mu in enumerate(summary.mu.values):
        machine, m_k = summary.isel(mu=index), largest.isel(mu=index)
        if (seen := m_k[m_k > 0]).size:
            (dots,) = counts.plot(seen.k, seen, **style.points(index))
            anchor = seen[2 * len(seen) // 3]
            counts.plot(
                seen.k,
                anchor * (seen.k / anchor.k) ** (-1 - mu),
                **style.line(index, linestyle="--", linewidth=1),
            )
            entries.append((dots, f"μ = {mu:g}"))
        proxies.errorbar(machine.n, machine.proxy, machine.proxy_error, **style.points(index, linestyle="-"))
        proxies.axhline(float(machine.level_entropy), **style.line(index, linestyle="--", linewidth=1))
    counts.set(
        xlabel=f"count k, at n = {int(largest.n):,}",
        ylabel="states seen k times, m_k",
        xscale="log",
        yscale="log",
    )
    proxies.set(xlabel="size of the sample n", ylabel="H[k] + H[s] - ln n (nats)", xscale="log")
    claims = (
        Line2D([], [], color=style.GREY, linestyle="--"),
        "the claims: slope -1 - μ, and the machine's h[E]",
    )
    style.legend_below(result, [*entries, claims])
    return result


def fitted(tree: xr.DataTree) -> Figure:
    curve, bin_width = tree["curve"].to_dataset(), float(tree["summary"].bin_width)
    result, axes = style.panels(3)
    relevance, beta = f"{_RELEVANCE}, to {bin_width:g} nats", "inverse temperature β"
    views = (
        ("resolution", "relevance", style.RESOLUTION, relevance),
        ("beta", "relevance", beta, relevance),
        ("beta", "specific_heat", beta, _HEAT),
    )
    for panel, (x, y, xlabel, ylabel) in zip(axes, views, strict=True):
        (line,) = panel.plot(curve[x], curve[y], **style.line(0))
        (dot,) = panel.plot(curve[x].sel(beta=1), curve[y].sel(beta=1), **style.points(1, markersize=7))
        panel.set(xlabel=xlabel, ylabel=ylabel)
    style.legend_below(result, [(line, "the fitted model, heated and cooled"), (dot, "the data's own β = 1")])
    return result


def levels(tree: xr.DataTree) -> Figure:
    result, (panel,) = style.panels(1, width=6)
    panel.plot(tree["summary"].energy, tree["summary"].log_degeneracy, **style.points(0, rasterized=True))
    panel.set(xlabel="energy E", ylabel="ln W(E) (nats)")
    return result
