"""The backdrop of a resolution-relevance plot."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from mcrel import partitions
from mcrel.figures import style
from mcrel.figures.canvas import Canvas

_MOST_SIZES, _ALL_VERTICES_UP_TO, _VERTICES = 4, 300, 64


def draw_backdrop(canvas: Canvas, panel: Axes, sizes: Iterable[int], nats_per_unit: float = 1.0) -> None:
    """The frontier of each size, up to a few. For one size, also the Poisson estimate and structureless samples."""
    if not canvas.shows(panel):
        return
    sizes = sorted(set(map(int, sizes)))

    def draw(curve: xr.Dataset, label: str, colour: str, dashes: object) -> None:
        x, y = curve.resolution / nats_per_unit, curve.relevance.clip(0) / nats_per_unit
        canvas.key(panel.plot(x, y, color=colour, linestyle=dashes, linewidth=0.7)[0], label)

    shown = np.unique(np.take(sizes, np.linspace(0, len(sizes) - 1, _MOST_SIZES).round().astype(int)))
    for dashes, n in zip(style.DASHES, shown[::-1].tolist(), strict=False):
        frontier = partitions.frontier(n, vertices=None if n <= _ALL_VERTICES_UP_TO else _VERTICES)
        name = "frontier" if frontier.method == "exact" else "bound on the frontier"
        draw(frontier, f"{name}, $n$ = {n:,}", "black", dashes)
    if len(sizes) == 1:
        draw(partitions.poisson_estimate(sizes[0]), "Poisson estimate", "black", "--")
        draw(partitions.structureless(sizes[0], rng=0), "no structure", style.GREY, ":")
