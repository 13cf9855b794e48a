"""The random energy model (Figs. 13 and 14; Fig. 2 of Xie and Marsili)."""

import math
from itertools import product
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mcrel.figures import style
from mcrel.figures.canvas import Canvas

_FORMS: dict[str, tuple[Any, str]] = {
    "gumbel": ("-", "Gumbel form, as in the paper"),
    "argmax": ("--", "argmax problem"),
}


def rem(tree: xr.DataTree, canvas: Canvas) -> None:
    groups = {name: node.to_dataset() for name, node in tree.children.items() if name != "inputs"}
    groups = {name: group.sortby("delta_over_critical") for name, group in groups.items()}
    exact, x = groups["summary"], groups["summary"].delta_over_critical
    labels = {
        "resolution": r"resolution $H[s]\,/\,(n \ln 2)$",
        "specific_heat": r"specific heat $C\,/\,(n \ln 2)$",
        "level_entropy": "relevance $H[u]$ (nats)",
    }
    if exact.level_entropy.isnull().all():
        del labels["level_entropy"]
    looks: dict[str, tuple[dict[str, Any], str]] = {"summary": ({"linewidth": 1.2}, "exact average")}
    if "realisations" in groups:
        looks["realisations"] = {"linewidth": 0.3, "alpha": 0.35}, "single realisations"
    if "annealed" in groups:
        looks["annealed"] = {"linewidth": 0.8, "linestyle": "--"}, "annealed approximation"
    axes = canvas.panels(*labels)
    for index, (n, gamma) in enumerate(product(exact.n.values, exact.gamma.values)):
        for (name, (look, _)), (panel, quantity) in product(looks.items(), zip(axes, labels, strict=True)):
            if quantity in groups[name]:
                scale = 1 if quantity == "level_entropy" else n * math.log(2)
                y = groups[name][quantity].sel(n=n, gamma=gamma).T / scale
                panel.plot(x, y, color=canvas.colour(index), **look)
        canvas.series(Line2D([], [], color=canvas.colour(index)), rf"$n$ = {n}, $\gamma$ = {gamma:g}")
    for panel, label in zip(axes, labels.values(), strict=True):
        panel.set(xlabel=r"$\Delta/\Delta^*$", ylabel=label)
    if exact.n.max() > 4 * exact.n.min():
        axes[1].set_yscale("log", nonpositive="mask")
    for look, name in looks.values():
        canvas.key(Line2D([], [], color="black", **look), name)


def phase_diagram(tree: xr.DataTree, canvas: Canvas) -> None:
    boundary, cuts = tree["summary"].to_dataset().sortby("gamma"), tree["cuts"].to_dataset().sortby("nu")
    diagram, across = canvas.panels("diagram", "cuts")

    def draw(panel: Axes, values: xr.DataArray, index: int, label: str) -> None:
        for form, (dashes, _) in _FORMS.items():
            curve = values.sel(form=form)
            panel.plot(curve[curve.dims[0]], curve, **canvas.line(index, linestyle=dashes))
        canvas.series(Line2D([], [], color=canvas.colour(index)), label, panel)

    for index, nu in enumerate(boundary.nu.values):
        draw(diagram, boundary.ratio.sel(nu=nu), index, rf"$\nu$ = {nu:g}")
    for index in range(cuts.sizes["cut"]):
        cut = cuts.isel(cut=index)
        label = rf"$\gamma$ = {float(cut.gamma):g}, $\Delta_s/\Delta_t$ = {float(cut.ratio):g}"
        draw(across, cut.entropy_fraction, boundary.sizes["nu"] + index, label)
    canvas.key(diagram.plot(1, 1, "o", color="black", markersize=4)[0], "Zipf's law", diagram)
    diagram.axvline(1, color=style.GREY, linewidth=0.7)
    diagram.text(0.97, 0.97, "localised", transform=diagram.transAxes, ha="right", va="top")
    diagram.text(0.97, 0.03, "disordered", transform=diagram.transAxes, ha="right")
    diagram.set(
        xlabel=r"$\gamma$ (a jump below 1, continuous above)", ylabel=r"$\Delta_s/\Delta_t$", ylim=(0, 4)
    )
    across.set(xlabel=r"$\nu = n_t/n_s$", ylabel=r"clamped entropy $H[s^*]\,/\,(n_s \ln 2)$")
    for dashes, name in _FORMS.values():
        canvas.key(Line2D([], [], color="black", linestyle=dashes), name)
