"""The optimal machine (Fig. 10), and its samples."""

import numpy as np
import xarray as xr
from matplotlib.lines import Line2D

from mcrel.figures import style
from mcrel.figures.canvas import Canvas


def optimal_machine(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, by_beta = (tree[name].to_dataset().sortby("mu") for name in ("summary", "curves"))
    axes = canvas.panels("noise", "plane", "specific_heat")
    for panel, quantity in zip(axes, ("noise", "relevance"), strict=False):
        panel.plot(summary.resolution, summary[quantity], color=style.GREY, marker=".", markersize=3)
    for index, position in enumerate(
        np.unique(np.abs(np.subtract.outer([0.5, 1, 2], summary.mu.values)).argmin(axis=1))
    ):
        machine, curve = summary.isel(mu=position), by_beta.isel(mu=position).sortby("beta")
        for panel, quantity in zip(axes, ("noise", "relevance"), strict=False):
            (dot,) = panel.plot(machine.resolution, machine[quantity], **canvas.points(index, markersize=5.4))
        axes[2].plot(curve.beta, curve.specific_heat, **canvas.line(index))
        canvas.series(dot, rf"$\mu$ = {float(machine.mu):g}")
    axes[0].set(xlabel=style.RESOLUTION, ylabel="noise $H[s|E]$ (nats)")
    axes[1].set(xlabel=style.RESOLUTION, ylabel=style.RELEVANCE_OF_ENERGY)
    axes[2].set(xlabel=style.TEMPERATURE, ylabel=style.HEAT)


def machine_samples(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, profiles = (tree[name].to_dataset().sortby("n") for name in ("summary", "profiles"))
    counts, proxies = canvas.panels("m_k", "proxy")
    largest = profiles.m_k.isel(n=-1)
    for index, mu in enumerate(summary.mu.values):
        machine, m_k = summary.isel(mu=index), largest.isel(mu=index)
        if (seen := m_k[m_k > 0]).size:
            (dots,) = counts.plot(seen.k, seen, **canvas.points(index))
            anchor = seen[2 * len(seen) // 3]
            counts.plot(
                seen.k,
                anchor * (seen.k / anchor.k) ** (-1 - mu),
                **canvas.line(index, linestyle="--", linewidth=1),
            )
            canvas.series(dots, rf"$\mu$ = {mu:g}")
        proxies.errorbar(machine.n, machine.proxy, machine.proxy_error, **canvas.points(index, linestyle="-"))
        proxies.axhline(float(machine.level_entropy), **canvas.line(index, linestyle="--", linewidth=1))
    counts.set(
        xlabel=f"count $k$, at $n$ = {int(largest.n):,}",
        ylabel=style.OCCUPANCY,
        xscale="log",
        yscale="log",
    )
    proxies.set(xlabel="size of the sample $n$", ylabel=r"$H[k] + H[s] - \ln n$ (nats)", xscale="log")
    canvas.key(Line2D([], [], color=style.GREY, linestyle="--"), r"claimed: slope $-1-\mu$, and $h[E]$")
