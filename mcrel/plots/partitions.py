"""The density of partitions (Fig. 3)."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from mcrel.plots import style
from mcrel.plots.plane import draw_backdrop

_MAPS = {"n_partitions": "log₁₀ of the number of partitions", "w_m": "log₁₀ Σ W_m"}


def figure(tree: xr.DataTree) -> Figure:
    summary, listed = tree["summary"].to_dataset(), "listing" in tree.children
    maps = _MAPS if "w_m" in summary or "log_w_m" in summary else {}
    result, axes = style.panels(max(len(maps) + listed, 1), width=5)
    entries, marks = [], {}
    for panel, (name, title) in zip(axes, maps.items(), strict=False):
        is_exact = name in summary
        logs = (
            np.ma.log10(summary[name].values.T) if is_exact else summary[f"log_{name}"].values.T / np.log(10)
        )
        mesh = panel.pcolormesh(summary.resolution, summary.relevance, logs, rasterized=True)
        result.colorbar(mesh, label=title)
        entries = draw_backdrop(panel, int(summary.attrs["n"]))
        panel.set_ylim(0, 0.1 + 1.05 * entries[0][0].get_ydata().max())
        if not is_exact:
            rows, columns = np.nonzero(np.isfinite(logs) & ~summary[f"log_{name}_trusted"].values.T)
            if len(rows):
                [marks["error not to be trusted"]] = panel.plot(
                    summary.resolution[columns],
                    summary.relevance[rows],
                    ".",
                    color=style.COLOURS[1],
                    markersize=2.5,
                )
    if listed:
        each = tree["listing"]
        dots = axes[-1].scatter(each.resolution, each.relevance, c=np.log10(each.w_m), edgecolors="black")
        result.colorbar(dots, label="log₁₀ W_m")
        axes[-1].set_title(f"the {each.sizes['partition']} partitions of {each.parts.values[0]}")
    elif not maps:
        axes[0].set_title("no map: the card has table_n only")
    for panel in axes:
        panel.set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE)
    style.legend_below(result, entries + [(handle, label) for label, handle in marks.items()])
    return result
