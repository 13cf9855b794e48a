"""Figures of users' data (Figs. 2, 4, 8 and 9)."""

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator
from scipy.special import softmax

from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.plane import draw_backdrop
from mcrel.partitions.curves import count_groups
from mcrel.profile import MAX_GENERATED_SIZE
from mcrel.studies.analysis.report import with_chosen_tail

_UNCHOSEN = "#CCCCCC"


def measure(tree: xr.DataTree, canvas: Canvas) -> None:
    found = with_chosen_tail(tree["summary"].to_dataset())
    plane, tail = canvas.panels("plane", "tail")
    if found.n <= MAX_GENERATED_SIZE:
        draw_backdrop(canvas, plane, [int(found.n)], float(found.nats_per_unit))
    canvas.series(
        plane.plot(found.resolution, found.relevance, **canvas.points(0, markersize=6))[0], "the sample"
    )
    canvas.mark(plane, found.resolution, found.relevance, found.status)
    mu, k_min = found.mu, found.k_min
    k, at_least = found.k.values, np.cumsum(found.m.values[::-1])[::-1]
    tail.plot(k, at_least, **canvas.points(0))
    if mu.notnull():
        edges, middles = count_groups(int(k_min), int(found.n))
        shares = np.cumsum(softmax(np.log(np.diff(edges)) - (1 + float(mu)) * np.log(middles))[::-1])[::-1]
        is_shown, verdict = edges[:-1] <= k[-1], f": {found.verdict.item()}" if "verdict" in found else ""
        (line,) = tail.plot(
            edges[:-1][is_shown], at_least[k >= int(k_min)][0] * shares[is_shown], **canvas.line(1)
        )
        canvas.series(line, rf"fit from $k$ = {int(k_min)}, $\mu$ = {float(mu):.2f}{verdict}", tail)
    plane.set(
        xlabel=f"resolution $H[s]$ ({found.unit.item()})", ylabel=f"relevance $H[k]$ ({found.unit.item()})"
    )
    tail.set(xlabel=style.COUNT, ylabel="states seen at least $k$ times", xscale="log", yscale="log")
    tail.set_ylim(0.5, 2 * float(at_least[0]))


def measure_table(tree: xr.DataTree, canvas: Canvas) -> None:
    found = tree["summary"].to_dataset()
    curves, plane = canvas.panels("rarefaction", "plane")
    size, names = int(found.n.max()), found.get("file", found["sample"]).values
    for index, name in enumerate(names):
        sample, series = found.isel(sample=index), index if len(names) <= len(style.COLOURS) else 0
        curves.plot(sample.curve_size, sample.curve_relevance, **canvas.line(series, linewidth=1, alpha=0.7))
        errors = sample.relevance_error, sample.resolution_error
        dots = plane.errorbar(
            sample.resolution, sample.relevance, *errors, **canvas.points(series, elinewidth=0.5)
        )
        if series == index:
            canvas.series(
                dots, style.literal(name) if len(names) <= len(style.COLOURS) else f"{len(names)} samples"
            )
    canvas.mark(plane, found.resolution, found.relevance, found.status)
    canvas.key(curves.axvline(size, color=style.GREY, linewidth=0.8), f"the common size, {size:,}", curves)
    curves.set(xlabel="points drawn without replacement", ylabel=style.RELEVANCE, xscale="log")
    plane.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    draw_backdrop(canvas, plane, [size])


compare = measure_table


def msr(tree: xr.DataTree, canvas: Canvas) -> None:
    units = tree["summary"].to_dataset().dropna("unit", subset=["msr"])
    axes = canvas.panels("plane", "msr", *["spatial_information"] * ("spatial_information" in units))
    axes[0].plot(
        units.resolution.T, units.relevance.T, color=style.GREY, alpha=0.2, linewidth=0.6, rasterized=True
    )
    for index, at in enumerate(dict.fromkeys([0, units.sizes["unit"] - 1][: units.sizes["unit"]])):
        unit = units.isel(unit=at)
        (line,) = axes[0].plot(unit.resolution, unit.relevance, **canvas.line(index + 1))
        canvas.series(line, f"{style.literal(unit.unit.item())}, MSR {float(unit.msr):.4f}", axes[0])
    canvas.series(axes[1].plot(units.n_spikes, units.msr, **canvas.points(0))[0], "units", *axes[1:])
    canvas.mark(axes[1], units.n_spikes, units.msr, units.status)
    null = axes[1].errorbar(
        units.n_spikes, units.null_msr, units.null_sd, **canvas.points(2, color=style.GREY)
    )
    axes[0].set(xlabel="resolution $H[s]$ (base $N$)", ylabel="relevance $H[k]$ (base $N$)")
    axes[1].set(
        xlabel="number of spikes $N$",
        ylabel="multiscale relevance",
        xscale="log" if units.unit.size > 1 else "linear",
    )
    if "spatial_information" in units:
        axes[2].plot(
            units.msr, units.get("corrected_information", units.spatial_information), **canvas.points(0)
        )
        label = "corrected " * ("corrected_information" in units) + "information\n(bits per spike)"
        axes[2].set(xlabel="multiscale relevance", ylabel=label)
        axes[2].locator_params("x", nbins=4)
    canvas.key(null, "count-matched null ± sd", axes[1])


def select(tree: xr.DataTree, canvas: Canvas) -> None:
    best, compared = tree["summary"].to_dataset(), "comparison" in tree.children
    axes = canvas.panels("chosen", *["noise", "plane"] * compared)
    shown = "column_entropy" if "column_entropy" in best else "chosen"  # files of format 2 have only that
    heights, is_best = best[shown], best.column.isin(best["columns"])
    for name, members, colour in (
        ("best subset", is_best, canvas.colour(0)),
        ("in another good subset", ~is_best & (best.chosen > 0), style.COLOURS[-2]),
        ("", best.chosen == 0, _UNCHOSEN),
    ):
        bars = axes[0].bar(best.column[members], heights[members], color=colour)
        if name and members.any():
            canvas.key(bars, name, axes[0])
    canvas.mark(axes[0], best["columns"], heights[best["columns"]], best.status)
    axes[0].set(xlabel="column, counted from 0", ylabel=style.label_of(shown))
    for index, name in enumerate(tree["comparison"].choice.values if compared else []):
        rows = tree["comparison"].to_dataset().isel(choice=index)
        appearance = canvas.points(index, linestyle="-")
        drawn = axes[1].errorbar(rows["size"], rows.noise, rows.noise_error, **appearance)
        axes[2].errorbar(
            rows.resolution, rows.relevance, rows.relevance_error, rows.resolution_error, **appearance
        )
        axes[1].set(xlabel="number of columns", ylabel="noise $H[s] - H[k]$ (nats)")
        axes[2].set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
        canvas.series(drawn, name, *axes[1:])
    for panel in axes[:2]:
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True))


def cluster(tree: xr.DataTree, canvas: Canvas) -> None:
    summary = tree["summary"].to_dataset()
    plane, sums = canvas.panels("plane", "sum")
    for index, name in enumerate(summary.method.values):
        curve = summary.isel(method=index)
        plane.plot(curve.resolution, curve.relevance, **canvas.line(index, linewidth=1))
        (line,) = sums.plot(
            curve.n_clusters, curve.resolution + curve.relevance, **canvas.line(index, linewidth=1)
        )
        sums.plot(curve.best_n_clusters, curve.peak, **canvas.points(index, markersize=4.1))
        canvas.series(line, style.literal(name))
        if "null_peak" in curve:
            null = curve.null_resolution + curve.null_relevance
            (faint,) = sums.plot(
                curve.n_clusters, null, **canvas.line(index, linewidth=3, alpha=0.25, linestyle="-")
            )
            canvas.key(faint, "points without structure", sums)
    plane.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    sums.set(xlabel="number of clusters $K$", ylabel="$H[s] + H[k]$ (nats), and its peak")
    draw_backdrop(canvas, plane, [summary.sizes["n_clusters"]])
