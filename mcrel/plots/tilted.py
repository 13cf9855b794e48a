"""Resolution and relevance against β (Fig. 6)."""

from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from mcrel.plots import style

_FAILED: dict[str, Any] = {"marker": "x", "color": "black", "markersize": 9, "linestyle": ""}


def figure(tree: xr.DataTree) -> Figure:
    summary = tree["summary"].to_dataset().sortby("beta")
    result, axes = style.panels(2, width=5.4)
    entries, failures = [], []
    for index, name in enumerate(summary.ensemble.values):
        series = summary.isel(ensemble=index)
        failed = series.isel(beta=(~series.converged & (series.draws > 0)).values)
        for panel, quantity in zip(axes, ("resolution", "relevance"), strict=True):
            look = style.points(index, linestyle=":", linewidth=0.8)
            drawn = panel.errorbar(series.beta, series[quantity], series[f"{quantity}_error"], **look)
            if failed.sizes["beta"]:
                failures = [(panel.plot(failed.beta, failed[quantity], **_FAILED)[0], "not converged")]
        entries.append((drawn, style.literal(name)))
    axes[0].set(xlabel="tilt β", ylabel=style.RESOLUTION)
    axes[1].set(xlabel="tilt β", ylabel=style.RELEVANCE)
    style.legend_below(result, entries + failures)
    return result
