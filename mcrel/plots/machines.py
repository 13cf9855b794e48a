"""Boltzmann machines (Fig. 11; Figs. 1 to 4 of Xie and Marsili)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcrel.plots import style
from mcrel.plots.plane import draw_backdrop

Entries = list[tuple[Any, str]]
_MOST_GAMMAS = 3
_CONTROL: dict[str, Any] = {"linewidth": 3, "alpha": 0.3}


class _Series(NamedTuple):
    position: int
    label: str
    place: dict[str, Any]
    summary: xr.Dataset
    is_last: bool  # of its network's stages


def figure(tree: xr.DataTree) -> Figure:
    """Against β if the card asks for it; otherwise by layer, or by machine if each has one layer."""
    summary = tree["summary"].to_dataset()
    series = list(_series(summary))
    draw = _heat if "curves" in tree.children else _deep if summary.sizes["layer"] > 1 else _shallow
    result, extra = draw(tree, series)
    style.legend_below(
        result, [(Line2D([], [], **style.points(s.position)), s.label) for s in series] + extra
    )
    return result


def _series(summary: xr.Dataset) -> Iterator[_Series]:
    position = 0
    for name in summary.network.values:
        stages = summary.epochs.values[summary.repeats.sel(network=name) > 0]
        for epochs in stages:
            place = {"network": name, "epochs": epochs}
            label = f"{style.literal(name)}, {epochs} epoch{'s' * int(epochs != 1)}"
            layers = summary.sel(place).dropna("layer", subset=["units"])
            yield _Series(position, label, place, layers, epochs == stages[-1])
            position += 1


def _deep(tree: xr.DataTree, series: list[_Series]) -> tuple[Figure, Entries]:
    summary = tree["summary"].to_dataset()
    gammas = summary.gamma.values[:_MOST_GAMMAS]
    result, axes = style.panels(len(gammas) + 1, 2)
    by_layer, by_epoch = axes[: len(gammas) + 1], axes[len(gammas) + 1 :]
    for one in series:
        layers, look = one.summary, style.points(one.position, linestyle="-", linewidth=0.8, markersize=5)
        by_layer[0].errorbar(layers.units, layers.resolution, layers.resolution_error, **look)
        for panel, gamma in zip(by_layer[1:], gammas, strict=True):
            _draw_fits(panel, layers.units, layers.sel(gamma=gamma), look)
            if one.is_last and "shuffled_resolution" in layers:
                control = layers.shuffled_delta_over_critical.sel(gamma=gamma).where(layers.zero == 0)
                panel.plot(layers.units, control, color=look["color"], **_CONTROL)
    ceiling = by_layer[0].axhline(
        np.log(float(summary.n_images)), color=style.GREY, linewidth=0.8, linestyle="-."
    )
    by_layer[0].set(ylabel=style.RESOLUTION)
    for panel in by_layer:
        panel.set(xlabel="units in the layer", xscale="log")
        style.plain_ticks(panel.xaxis)
        panel.invert_xaxis()

    # The network with most stages, and up to three of its layers that are narrow enough to say something.
    network = summary.isel(network=int((summary.repeats > 0).sum("epochs").argmax("network")))
    network = network.sel(epochs=network.repeats > 0)
    nearest = np.abs(np.log(network.units.dropna("layer") / 20))
    for rank, layer in enumerate(np.sort(nearest.sortby(nearest).layer.values[:3])):
        look = style.points(
            rank, color="black", linestyle=style.line(rank)["linestyle"], linewidth=0.8, markersize=5
        )
        for panel, gamma in zip(by_epoch[1:], gammas, strict=True):
            label = f"{int(network.units.sel(layer=layer))} units"
            _draw_fits(panel, network.epochs, network.sel(layer=layer, gamma=gamma), look | {"label": label})
    for top, bottom, gamma in zip(by_layer[1:], by_epoch[1:], gammas, strict=True):
        for panel in (top, bottom):
            panel.axhline(1, color=style.GREY, linewidth=0.8)
            panel.set(ylabel=f"fitted Δ/Δ*, γ = {gamma:g}", yscale="log")
            style.plain_ticks(panel.yaxis)
        bottom.set_xscale("symlog", linthresh=1, linscale=0.4)
        bottom.set_xticks(network.epochs.values, list(map(str, network.epochs.values)))
        bottom.minorticks_off()
        bottom.set_xlim(
            0.8 * min(network.epochs.values, default=0) - 0.1, 1.2 * max([1, *network.epochs.values])
        )
        bottom.set(xlabel=f"epochs of training ({style.literal(network.network.item())})")
        bottom.legend(frameon=False)
    hollow = Line2D([], [], **style.points(0, color="black", markerfacecolor="white", markersize=5))
    keys = [(hollow, "saturated: the fit means little"), (ceiling, "ln(number of images)")]
    if "shuffled_resolution" in summary:
        keys.append((Line2D([], [], color="black", **_CONTROL), "pale: each unit shuffled on its own"))
    return result, keys + _draw_plane(by_epoch[0], summary, series)


def _draw_fits(panel: Axes, x: xr.DataArray, fits: xr.Dataset, look: dict[str, Any]) -> None:
    """An entropy of zero has no finite fit, and no point."""
    y, doubtful = fits.delta_over_critical.where(fits.zero == 0), fits.saturated > 0
    panel.errorbar(x, y, fits.delta_over_critical_error.where(fits.zero == 0), **look)
    hollow: dict[str, Any] = look | {"linestyle": "", "markerfacecolor": "white", "label": None}
    panel.plot(x[doubtful], y[doubtful], **hollow, zorder=3)


def _draw_plane(panel: Axes, summary: xr.Dataset, series: list[_Series]) -> Entries:
    for one in (one for one in series if one.is_last):
        layers, look = one.summary, style.points(one.position, markersize=5)
        panel.errorbar(
            layers.resolution, layers.relevance, layers.relevance_error, layers.resolution_error, **look
        )
    panel.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    return draw_backdrop(panel, int(summary.n_images)) if summary.n_images > 1 else []


def _shallow(tree: xr.DataTree, series: list[_Series]) -> tuple[Figure, Entries]:
    summary = tree["summary"].to_dataset()
    result, (counts, plane) = style.panels(2, width=5.2)
    edges = np.unique(np.round(1.6 ** np.arange(np.log(float(summary.n_images)) / np.log(1.6) + 2)))
    lowest = 1.0
    for one in series:
        profiles = (
            tree["profiles"].to_dataset().sel(one.place).isel(layer=0).dropna("repeat", how="all").fillna(0)
        )
        binned = np.array(
            [np.histogram(k, edges, weights=m)[0] for k, m in zip(profiles.k, profiles.m, strict=True)]
        )
        density, seen = binned / np.diff(edges), binned.any(axis=0)
        error = density.std(axis=0) / np.sqrt(max(len(density) - 1, 1))
        middles = np.sqrt(edges[:-1] * (edges[1:] - 1))
        counts.errorbar(middles[seen], density.mean(axis=0)[seen], error[seen], **style.points(one.position))
        lowest = min(lowest, density.mean(axis=0)[seen].min())
    counts.set(xlabel="count k", ylabel="states seen k times, m_k", xscale="log", yscale="log")
    counts.set_ylim(lowest / 5, 2 * float(summary.n_images))  # an error bar may reach down to 0
    zipf = counts.axline((1, 1e3), (10, 10), color=style.GREY, linestyle="-.", linewidth=0.8)
    return result, [(zipf, "Zipf's law: m_k ~ 1/k²"), *_draw_plane(plane, summary, series)]


def _heat(tree: xr.DataTree, series: list[_Series]) -> tuple[Figure, Entries]:
    result, (heat, relevance, costs) = style.panels(3)
    for one in series:
        curves, laws = (tree[name].to_dataset().sel(one.place) for name in ("curves", "costs"))
        for panel, name in ((heat, "specific_heat"), (relevance, "relevance")):
            marker = "o" if curves.beta.size == 1 else ""
            panel.plot(
                curves.beta, curves[name].T, color=style.colour(one.position), linewidth=1, marker=marker
            )
        if one is series[0]:
            for index, law in enumerate(laws.probability.isel(repeat=0)):
                look = style.line(index, color=style.colour(one.position), label=f"β = {float(law.beta):g}")
                costs.plot(law.cost[law > 1e-4], 2 * law[law > 1e-4], **look)
            costs.legend(frameon=False, title="first repeat")
    for panel, label in ((heat, "specific heat β² Var E"), (relevance, "relevance H[E] (nats)")):
        panel.axvline(1, color=style.GREY, linewidth=0.8)
        panel.set(xlabel="inverse temperature β (one curve a repeat)", ylabel=label)
    costs.set(xlabel="coding cost E = -ln p(h) (nats)", ylabel="density p(E) (per nat)")
    return result, []
