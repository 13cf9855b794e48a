"""The density of partitions (Fig. 3)."""

import numpy as np
import xarray as xr

from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.plane import draw_backdrop

_MAPS = {"n_partitions": r"$\log_{10}$ (partitions)", "w_m": r"$\log_{10} \Sigma\,W_m$"}


def partitions(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, listed = tree["summary"].to_dataset(), "listing" in tree.children
    maps = _MAPS if "w_m" in summary or "log_w_m" in summary else {}
    names = [*maps, *["listing"] * (listed or not maps)]
    axes = dict(zip(names, canvas.panels(*names), strict=True))
    for name, title in maps.items():
        panel = axes[name]
        is_exact = name in summary
        logs = (
            np.ma.log10(summary[name].values.T) if is_exact else summary[f"log_{name}"].values.T / np.log(10)
        )
        mesh = panel.pcolormesh(summary.resolution, summary.relevance, logs, rasterized=True)
        canvas.colour_bar([panel], mesh, title)
        draw_backdrop(canvas, panel, [summary.attrs["n"]])
        is_reached = np.isfinite(np.ma.filled(logs, np.nan)).any(axis=1)
        panel.set_ylim(0, 0.1 + 1.1 * summary.relevance.values[is_reached].max(initial=0))
        if not is_exact:
            rows, columns = np.nonzero(np.isfinite(logs) & ~summary[f"log_{name}_trusted"].values.T)
            if len(rows):
                [marks] = panel.plot(
                    summary.resolution[columns],
                    summary.relevance[rows],
                    ".",
                    color=style.COLOURS[1],
                    markersize=1,
                )
                canvas.key(marks, "uncertain error", panel)
    if listed:
        each = tree["listing"]
        dots = axes["listing"].scatter(
            each.resolution, each.relevance, c=np.log10(each.w_m), edgecolors="black", s=14, linewidths=0.4
        )
        canvas.colour_bar([axes["listing"]], dots, r"$\log_{10} W_m$")
        axes["listing"].set_title(f"partitions of {each.parts.values[0]}")
    elif not maps:
        axes["listing"].set_title("no map: the card has table_n only")
    for panel in axes.values():
        panel.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
