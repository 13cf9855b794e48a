"""Resolution and relevance against β (Fig. 6)."""

from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcrel.plots import style
from mcrel.plots.plane import draw_backdrop

_TRANSITION: dict[str, Any] = {"linestyle": "--", "linewidth": 0.8}


def figure(tree: xr.DataTree) -> Figure:
    summary = tree["summary"].to_dataset().sortby("beta")
    exact, transitions = tree["exact"].to_dataset(), tree["transition"].to_dataset()
    result, axes = style.panels(3)
    entries: list[tuple[Any, str]] = []
    keys: dict[str, Any] = {}
    for index, name in enumerate(summary.ensemble.values):
        series = summary.isel(ensemble=index)
        failed = series.isel(beta=(~series.converged & (series.draws > 0)).values)
        curve = exact.isel(ensemble=index).dropna("node", subset=["resolution"])
        if curve.sizes["node"]:
            axes[0].plot(curve.tilt, curve.resolution, color=style.colour(index), linewidth=1)
            keys["exact"] = Line2D([], [], color=style.GREY, linewidth=1)
        if transitions.first_order[index] and series.beta[0] <= transitions.beta_c[index] <= series.beta[-1]:
            axes[1].axvline(float(transitions.beta_c[index]), color=style.colour(index), **_TRANSITION)
            keys["first-order transition"] = Line2D([], [], color=style.GREY, **_TRANSITION)
        look = style.points(index)
        for panel, quantity in zip(axes, ("resolution", "relevance"), strict=False):
            drawn = panel.errorbar(series.beta, series[quantity], series[f"{quantity}_error"], **look)
            if failed.sizes["beta"]:
                keys["not converged"] = panel.plot(failed.beta, failed[quantity], **style.FAILED)[0]
        _on_plane(axes[2], series, look)
        axes[2].plot(failed.resolution, failed.relevance, **style.FAILED)
        entries.append((drawn, style.literal(name)))
    if "spins" in tree.children:
        spins = tree["spins"].to_dataset()
        for index, name in enumerate(spins.spin_sample.values):
            look = style.points(index, marker="*", markersize=11, markeredgecolor="black", zorder=3)
            entries.append((_on_plane(axes[2], spins.isel(spin_sample=[index]), look), style.literal(name)))
    axes[0].set(xlabel="tilt β", ylabel=style.RESOLUTION)
    axes[1].set(xlabel="tilt β", ylabel=style.RELEVANCE)
    entries += draw_backdrop(axes[2], int(tree["inputs"].n.max()))
    axes[2].set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    style.legend_below(result, entries + [(handle, label) for label, handle in keys.items()])
    return result


def finite_size(tree: xr.DataTree) -> Figure:
    summary = tree["summary"].to_dataset().sortby("n")
    result, axes = style.panels(2)
    entries = []
    for index, name in enumerate(summary.ensemble.values):
        series = summary.isel(ensemble=index)
        for panel, values in zip(axes, (series.beta_c, series.n * series.resolution_var), strict=True):
            (line,) = panel.plot(
                series.n, values, **style.points(index, linestyle="-", markersize=6, fillstyle="none")
            )
            panel.plot(series.n, values.where(series.first_order), **style.points(index, markersize=6))
        entries.append((line, style.literal(name)))
    axes[0].set(xlabel="sample size n", ylabel="β of the largest variance", xscale="log")
    axes[1].set(xlabel="sample size n", ylabel="n Var H[s] there (nats²)", xscale="log", yscale="log")
    filled = Line2D([], [], color=style.GREY, marker="o", linestyle="")
    style.legend_below(result, [*entries, (filled, "filled: first order")])
    return result


def _on_plane(panel: Axes, series: xr.Dataset, look: dict[str, Any]) -> Any:
    return panel.errorbar(
        series.resolution, series.relevance, series.relevance_error, series.resolution_error, **look
    )
