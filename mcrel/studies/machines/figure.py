"""Boltzmann machines (Fig. 11; Figs. 1 to 4 of Xie and Marsili)."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D

from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.plane import draw_backdrop

_MOST_GAMMAS = 3
_CONTROL: dict[str, Any] = {"linewidth": 2, "alpha": 0.3}
_ROOM_FOR_LEGEND = 0.3  # above the curves, as a share of their range
_PALEST = 0.65  # share of white in the colour of a network's first stage


class _TrainedNetwork(NamedTuple):
    look: dict[str, Any]  # a network has one hue, which darkens as it trains
    label: str
    place: dict[str, Any]
    summary: xr.Dataset
    is_last: bool  # of its network's stages

    def looking(self, **changes: Any) -> dict[str, Any]:
        return self.look | changes


def machines(tree: xr.DataTree, canvas: Canvas) -> None:
    """Against β if the card asks for it; otherwise by layer, or by machine if each has one layer."""
    summary = tree["summary"].to_dataset()
    series = list(_series(canvas, summary))
    draw = _heat if "curves" in tree.children else _deep if summary.sizes["layer"] > 1 else _shallow
    if draw is _deep:  # its panels by epoch show the earlier stages
        series = [one for one in series if one.is_last]
    for one in series:
        canvas.series(Line2D([], [], **one.look), one.label)
    draw(canvas, tree, series)


def _series(canvas: Canvas, summary: xr.Dataset) -> Iterator[_TrainedNetwork]:
    for index, name in enumerate(summary.network.values):
        stages = summary.epochs.values[summary.repeats.sel(network=name) > 0]
        for epochs, white in zip(stages, np.linspace(0, _PALEST, len(stages))[::-1], strict=True):
            place = {"network": name, "epochs": epochs}
            label = style.name_of(name)
            if summary.sizes["epochs"] > 1 and epochs:
                label += f", {epochs} epoch{'s' * int(epochs != 1)}"
            layers = summary.sel(place).dropna("layer", subset=["units"])
            look = canvas.points(
                index, color=tuple((1 - white) * np.array(to_rgb(canvas.colour(index))) + white)
            )
            yield _TrainedNetwork(look, label, place, layers, epochs == stages[-1])


def _deep(canvas: Canvas, tree: xr.DataTree, series: list[_TrainedNetwork]) -> None:
    summary = tree["summary"].to_dataset()
    gammas = summary.gamma.values[:_MOST_GAMMAS]
    numbers = range(1, len(gammas) + 1)
    axes = canvas.panels(
        "resolution", *(f"fit_{i}" for i in numbers), "plane", *(f"training_{i}" for i in numbers)
    )
    by_layer, by_epoch = axes[: len(gammas) + 1], axes[len(gammas) + 1 :]
    for one in series:
        layers, look = one.summary, one.looking(linestyle="-", linewidth=0.6, markersize=3)
        by_layer[0].errorbar(layers.units, layers.resolution, layers.resolution_error, **look)
        for panel, gamma in zip(by_layer[1:], gammas, strict=True):
            _draw_fits(panel, layers.units, layers.sel(gamma=gamma), look)
            if "shuffled_resolution" in layers:
                control = layers.shuffled_delta_over_critical.sel(gamma=gamma).where(layers.zero == 0)
                panel.plot(layers.units, control, color=look["color"], **_CONTROL)
    ceiling = np.log(float(summary.n_images))
    by_layer[0].axhline(ceiling, color=style.GREY, linewidth=0.8, linestyle="-.")
    by_layer[0].annotate(
        r"$\ln n$",
        (1, ceiling),
        (0, -2),
        by_layer[0].get_yaxis_transform(),
        "offset points",
        ha="right",
        va="top",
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
        look = canvas.points(
            rank, color="black", linestyle=canvas.line(rank)["linestyle"], linewidth=0.8, markersize=3.4
        )
        for panel, gamma in zip(by_epoch[1:], gammas, strict=True):
            label = f"{int(network.units.sel(layer=layer))} units"
            _draw_fits(panel, network.epochs, network.sel(layer=layer, gamma=gamma), look | {"label": label})
    for top, bottom, gamma in zip(by_layer[1:], by_epoch[1:], gammas, strict=True):
        for panel in (top, bottom):
            panel.axhline(1, color=style.GREY, linewidth=0.8)
            panel.set(ylabel=rf"fitted $\Delta/\Delta^*$, $\gamma$ = {gamma:g}", yscale="log")
            style.plain_ticks(panel.yaxis)
        bottom.set_xscale("symlog", linthresh=1, linscale=0.4)
        bottom.set_xticks(network.epochs.values, list(map(str, network.epochs.values)))
        bottom.minorticks_off()
        bottom.set_xlim(
            0.8 * min(network.epochs.values, default=0) - 0.1, 1.2 * max([1, *network.epochs.values])
        )
        bottom.set(xlabel=f"epochs of training ({style.name_of(network.network.item())})")
        low, high = bottom.get_ylim()
        bottom.set_ylim(top=high * (high / low) ** _ROOM_FOR_LEGEND)
        bottom.legend(frameon=False, loc="upper right")
    hollow = Line2D([], [], **canvas.points(0, color="black", markerfacecolor="white", markersize=3.4))
    canvas.key(hollow, "saturated", *by_layer[1:], *by_epoch[1:])
    if "shuffled_resolution" in summary:
        canvas.key(Line2D([], [], color="black", **_CONTROL), "each unit shuffled on its own", *by_layer[1:])
    _draw_plane(canvas, by_epoch[0], summary, series)


def _draw_fits(panel: Axes, x: xr.DataArray, fits: xr.Dataset, look: dict[str, Any]) -> None:
    """An entropy of zero has no finite fit, and no point."""
    y, doubtful = fits.delta_over_critical.where(fits.zero == 0), fits.status == "saturated"
    # The axis is logarithmic, so the error is drawn as one of ln Δ.
    factor = np.exp(fits.delta_over_critical_error / y)
    panel.errorbar(x, y, [y - y / factor, y * factor - y], **look)
    hollow: dict[str, Any] = look | {"linestyle": "", "markerfacecolor": "white", "label": None}
    panel.plot(x[doubtful], y[doubtful], **hollow, zorder=3)


def _draw_plane(canvas: Canvas, panel: Axes, summary: xr.Dataset, series: list[_TrainedNetwork]) -> None:
    for one in (one for one in series if one.is_last):
        layers, look = one.summary, one.looking(markersize=3.5)
        panel.errorbar(
            layers.resolution, layers.relevance, layers.relevance_error, layers.resolution_error, **look
        )
    panel.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    if summary.n_images > 1:
        draw_backdrop(canvas, panel, [int(summary.n_images)])


def _shallow(canvas: Canvas, tree: xr.DataTree, series: list[_TrainedNetwork]) -> None:
    summary = tree["summary"].to_dataset()
    counts, plane = canvas.panels("m_k", "plane")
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
        counts.errorbar(middles[seen], density.mean(axis=0)[seen], error[seen], **one.look)
        lowest = min(lowest, density.mean(axis=0)[seen].min())
    counts.set(xlabel=style.COUNT, ylabel=style.OCCUPANCY, xscale="log", yscale="log")
    counts.set_ylim(lowest / 5, 2 * float(summary.n_images))  # an error bar may reach down to 0
    zipf = counts.axline((1, 1e3), (10, 10), color=style.GREY, linestyle="-.", linewidth=0.8)
    canvas.key(zipf, r"Zipf's law, $m_k \sim k^{-2}$", counts)
    _draw_plane(canvas, plane, summary, series)
    for one in (one for one in series if one.is_last):
        canvas.mark(
            plane,
            one.summary.resolution,
            one.summary.relevance,
            one.summary.status.isel(gamma=0, missing_dims="ignore"),
        )


def _heat(canvas: Canvas, tree: xr.DataTree, series: list[_TrainedNetwork]) -> None:
    heat, relevance, costs = canvas.panels("specific_heat", "relevance", "costs")
    for one in series:
        curves, distributions = (tree[name].to_dataset().sel(one.place) for name in ("curves", "costs"))
        for panel, name in ((heat, "specific_heat"), (relevance, "relevance")):
            marker = "o" if curves.beta.size == 1 else ""
            panel.plot(curves.beta, curves[name].T, color=one.look["color"], linewidth=0.6, marker=marker)
        if one is series[0]:
            for index, p in enumerate(distributions.probability.isel(repeat=0)):
                look = canvas.line(index, color=one.look["color"], label=rf"$\beta$ = {float(p.beta):g}")
                costs.plot(p.cost[p > 1e-4], 2 * p[p > 1e-4], **look)
            costs.legend(frameon=False, title="first repeat")
    for panel, label in ((heat, style.HEAT), (relevance, style.RELEVANCE_OF_ENERGY)):
        panel.axvline(1, color=style.GREY, linewidth=0.6)
        panel.set(xlabel=style.TEMPERATURE, ylabel=label)
    canvas.key(Line2D([], [], color="black", linewidth=0.6), "one curve for each repeat", heat, relevance)
    costs.set(xlabel=r"coding cost $E = -\ln p(h)$ (nats)", ylabel="density $p(E)$ (per nat)")
