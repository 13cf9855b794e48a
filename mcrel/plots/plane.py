"""The backdrop of a resolution-relevance plot."""

from typing import Any

from matplotlib.axes import Axes

from mcrel import partitions
from mcrel.plots import style


def draw_backdrop(panel: Axes, n: int, nats_per_unit: float = 1.0) -> list[tuple[Any, str]]:
    """The frontier, what sampling can reach, and structureless samples. Gives their legend entries."""
    frontier = partitions.frontier(n, vertices=None if n <= 300 else 64)
    name = "frontier" if frontier.method == "exact" else "frontier (relaxed upper bound)"
    curves = (
        (frontier, f"{name}, n = {n:,}", "black", "-"),
        (partitions.poisson_estimate(n), "reach of sampling (Poisson)", "black", "--"),
        (partitions.structureless(n, rng=0), "no structure", style.GREY, ":"),
    )
    entries = []
    for curve, label, colour, dashes in curves:
        x, y = curve.resolution / nats_per_unit, curve.relevance.clip(0) / nats_per_unit
        entries.append((panel.plot(x, y, color=colour, linestyle=dashes, linewidth=1.1)[0], label))
    return entries
