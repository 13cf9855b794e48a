"""One point of a tilted ensemble, to judge its chains."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcrel.core.errors import InputError
from mcrel.figures import style
from mcrel.figures.canvas import Canvas

_MOST_TRACED, _MOST_CHAINS, _MOST_BINS = 2000, 8, 50
_EXACT: dict[str, Any] = {"color": "black", "linewidth": 0.9}


def figure(point: xr.Dataset, canvas: Canvas) -> None:
    """`point` has draws over (chain, draw), and may have `m_k`, `resolution_exact` and the exact `law_of_largest`."""
    names = (
        "resolution_trace",
        "relevance_trace",
        "m_k",
        "resolution_histogram",
        "relevance_histogram",
        "largest",
    )
    *traces, occupancy, first, second, largest = canvas.panels(*names)
    drawn = point[["resolution", "relevance", "largest"]].where(point.resolution.notnull())
    if not drawn.resolution.count():
        raise InputError("this point has no draws yet")
    spacing = -(-drawn.sizes["draw"] // _MOST_TRACED)
    for name, title, trace, histogram in zip(
        ("resolution", "relevance"), (style.RESOLUTION, style.RELEVANCE), traces, (first, second), strict=True
    ):
        edges = np.histogram_bin_edges(_finite(drawn[name]), _MOST_BINS)
        for index in range(min(drawn.sizes["chain"], _MOST_CHAINS)):
            chain, colour = drawn[name].isel(chain=index), canvas.colour(index)
            trace.plot(
                chain.draw[::spacing],
                chain[::spacing],
                color=colour,
                linewidth=0.3,
                alpha=0.7,
                rasterized=True,
            )
            _draw_shares(histogram, _finite(chain), edges, color=colour)
            canvas.series(Line2D([], [], color=colour), f"chain {int(chain.chain)}", trace, histogram)
        trace.set(xlabel="draw", ylabel=title)
        histogram.set(xlabel=title, ylabel="share of the draws")
    if np.isfinite(exact := float(point.get("resolution_exact", np.nan))):
        traces[0].axhline(exact, **_EXACT)
        canvas.key(first.axvline(exact, **_EXACT), "exact", first, traces[0])
    if "m_k" in point:
        seen = point[["m_k", "m_k_error"]].isel(k=point.m_k > 0)
        occupancy.errorbar(
            seen.k, seen.m_k, seen.m_k_error, elinewidth=0.4, **canvas.points(0, color=style.GREY)
        )
        occupancy.set(xscale="log", yscale="log", ylim=(float(seen.m_k.min()) / 3, 3 * float(seen.m_k.max())))
    occupancy.set(xlabel=style.COUNT, ylabel="mean $m_k$")
    _draw_largest(canvas, largest, _finite(drawn.largest), point.get("law_of_largest"))


def _draw_largest(canvas: Canvas, panel: Axes, drawn: np.ndarray, distribution: xr.DataArray | None) -> None:
    """The exact distribution shows a phase that no chain has found."""
    width = -(-(np.ptp(drawn) + 1) // _MOST_BINS)
    edges = np.arange(drawn.min(), drawn.max() + width + 1, width)
    if distribution is not None:
        starts = distribution.first_count.values
        edges = np.append(
            starts, 2 * starts[-1] - starts[-2] if len(starts) > 1 else max(drawn.max(), starts[0]) + 1
        )
        canvas.key(panel.stairs(distribution, edges - 0.5, zorder=3, **_EXACT), "exact", panel)
        edges = np.union1d(edges, [min(drawn.min(), edges[0]), max(drawn.max() + 1, edges[-1])])
    bars = _draw_shares(panel, drawn, edges - 0.5, color=style.GREY, fill=True, alpha=0.5)
    canvas.series(bars, "all chains", panel)
    panel.set(xlabel="largest count", ylabel="probability", yscale="log", ylim=(0.1 / len(drawn), 1.5))


def _finite(values: xr.DataArray) -> np.ndarray:
    return values.values[np.isfinite(values.values)]


def _draw_shares(panel: Axes, values: np.ndarray, edges: np.ndarray, **look: Any) -> Any:
    return panel.stairs(np.histogram(values, edges)[0] / max(len(values), 1), edges, **look)
