"""Figures of users' data (Figs. 2, 4, 8 and 9)."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import softmax

from mcrel.partitions.curves import count_groups
from mcrel.plots import style
from mcrel.plots.plane import draw_backdrop
from mcrel.profile import MAX_GENERATED_SIZE


def measure(tree: xr.DataTree) -> Figure:
    found = tree["summary"].to_dataset()
    result, (plane, law) = style.panels(2, width=5)
    entries = (
        draw_backdrop(plane, int(found.n), float(found.nats_per_unit))
        if found.n <= MAX_GENERATED_SIZE
        else []
    )
    entries.append(
        (plane.plot(found.resolution, found.relevance, **style.points(0, markersize=9))[0], "the sample")
    )
    mu, k_min = (found.get(f"tail_{name}", found[name]) for name in ("mu", "k_min"))
    k, at_least = found.k.values, np.cumsum(found.m.values[::-1])[::-1]
    law.plot(k, at_least, **style.points(0))
    if mu.notnull():
        edges, middles = count_groups(int(k_min), int(found.n))
        shares = np.cumsum(softmax(np.log(np.diff(edges)) - (1 + float(mu)) * np.log(middles))[::-1])[::-1]
        is_shown, verdict = edges[:-1] <= k[-1], f": {found.verdict.item()}" if "verdict" in found else ""
        (line,) = law.plot(
            edges[:-1][is_shown], at_least[k >= int(k_min)][0] * shares[is_shown], **style.line(1)
        )
        entries.append((line, f"fit from k = {int(k_min)}, μ = {float(mu):.2f}{verdict}"))
    plane.set(xlabel=f"resolution H[s] ({found.unit.item()})", ylabel=f"relevance H[k] ({found.unit.item()})")
    law.set(xlabel="count k", ylabel="states seen at least k times", xscale="log", yscale="log")
    law.set_ylim(0.5, 2 * float(at_least[0]))
    style.legend_below(result, entries)
    return result


def rarefaction(tree: xr.DataTree) -> Figure:
    found = tree["summary"].to_dataset()
    result, (curves, plane) = style.panels(2, width=5.2)
    size, names = int(found.n.max()), found.get("file", found["sample"]).values
    entries: list[tuple[Any, str]] = []
    for index, name in enumerate(names):
        sample, look = found.isel(sample=index), index if len(names) <= len(style.COLOURS) else 0
        curves.plot(sample.curve_size, sample.curve_relevance, **style.line(look, linewidth=1, alpha=0.7))
        errors = sample.relevance_error, sample.resolution_error
        dots = plane.errorbar(
            sample.resolution, sample.relevance, *errors, **style.points(look, elinewidth=0.5)
        )
        if look == index:
            entries.append(
                (dots, style.literal(name) if len(names) <= len(style.COLOURS) else f"{len(names)} samples")
            )
    entries.append((curves.axvline(size, color=style.GREY, linewidth=0.8), f"the common size, {size:,}"))
    curves.set(xlabel="points drawn without replacement", ylabel=style.RELEVANCE, xscale="log")
    plane.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    style.legend_below(result, entries + draw_backdrop(plane, size))
    return result


def msr(tree: xr.DataTree) -> Figure:
    units = tree["summary"].to_dataset().dropna("unit", subset=["msr"])
    result, axes = style.panels(2 + ("spatial_information" in units))
    entries: list[tuple[Any, str]] = []
    axes[0].plot(
        units.resolution.T, units.relevance.T, color=style.GREY, alpha=0.2, linewidth=0.6, rasterized=True
    )
    for index, at in enumerate(dict.fromkeys([0, units.sizes["unit"] - 1][: units.sizes["unit"]])):
        unit = units.isel(unit=at)
        (line,) = axes[0].plot(unit.resolution, unit.relevance, **style.line(index + 1))
        entries.append((line, f"{style.literal(unit.unit.item())}, MSR {float(unit.msr):.4f}"))
    entries.append((axes[1].plot(units.n_spikes, units.msr, **style.points(0))[0], "units"))
    null = axes[1].errorbar(
        units.n_spikes, units.null_msr, units.null_sd, **style.points(2, color=style.GREY)
    )
    axes[0].set(xlabel="resolution H[s] (base N)", ylabel="relevance H[k] (base N)")
    axes[1].set(
        xlabel="number of spikes N",
        ylabel="multiscale relevance",
        xscale="log" if units.unit.size > 1 else "linear",
    )
    if "spatial_information" in units:
        axes[2].plot(
            units.msr, units.get("corrected_information", units.spatial_information), **style.points(0)
        )
        label = "corrected " * ("corrected_information" in units) + "spatial information (bits a spike)"
        axes[2].set(xlabel="multiscale relevance", ylabel=label)
        axes[2].locator_params("x", nbins=5)
    style.legend_below(result, [*entries, (null, "count-matched null ± sd")])
    return result


def select(tree: xr.DataTree) -> Figure:
    best, compared = tree["summary"].to_dataset(), "comparison" in tree.children
    result, axes = style.panels(1 + 2 * compared)
    axes[0].bar(
        best.column,
        best.chosen,
        color=np.where(best.column.isin(best["columns"]), style.colour(0), style.GREY),
    )
    axes[0].set(xlabel="column, counted from 0", ylabel=f"share of the {int(best.candidates)} best subsets")
    entries = []
    for index, name in enumerate(tree["comparison"].choice.values if compared else []):
        rows, look = tree["comparison"].to_dataset().isel(choice=index), style.points(index, linestyle="-")
        drawn = axes[1].errorbar(rows["size"], rows.noise, rows.noise_error, **look)
        axes[2].errorbar(rows.resolution, rows.relevance, rows.relevance_error, rows.resolution_error, **look)
        axes[1].set(xlabel="number of columns", ylabel="noise H[s] - H[k] (nats)")
        axes[2].set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
        entries.append((drawn, name))
    for panel in axes[:2]:
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    style.legend_below(result, entries)
    return result


def cluster(tree: xr.DataTree) -> Figure:
    summary = tree["summary"].to_dataset()
    result, (plane, sums) = style.panels(2, width=5.2)
    entries = []
    for index, name in enumerate(summary.method.values):
        curve = summary.isel(method=index)
        plane.plot(curve.resolution, curve.relevance, **style.line(index, linewidth=1))
        (line,) = sums.plot(
            curve.n_clusters, curve.resolution + curve.relevance, **style.line(index, linewidth=1)
        )
        sums.plot(curve.best_n_clusters, curve.peak, **style.points(index, markersize=6))
        entries.append((line, name))
        if "null_peak" in curve:
            null = curve.null_resolution + curve.null_relevance
            (faint,) = sums.plot(
                curve.n_clusters, null, **style.line(index, linewidth=3, alpha=0.25, linestyle="-")
            )
    if "null_peak" in summary:
        entries.append((faint, "pale: points without structure"))
    plane.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    sums.set(xlabel="number of clusters K", ylabel="H[s] + H[k] (nats); marks are the peaks")
    style.legend_below(result, entries + draw_backdrop(plane, summary.sizes["n_clusters"]))
    return result
