"""The random energy model (Figs. 13 and 14; Fig. 2 of Xie and Marsili)."""

import math
from itertools import product
from typing import Any

import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from mcrel.plots import style

_FORMS: dict[str, tuple[Any, str]] = {
    "gumbel": ("-", "Gumbel form, as in the paper"),
    "argmax": ("--", "argmax problem"),
}


def curves(tree: xr.DataTree) -> Figure:
    groups = {name: node.to_dataset() for name, node in tree.children.items() if name != "inputs"}
    groups = {name: group.sortby("delta_over_critical") for name, group in groups.items()}
    exact, x = groups["summary"], groups["summary"].delta_over_critical
    labels = {"resolution": "resolution H[s] / (n ln 2)", "specific_heat": "specific heat C / (n ln 2)"}
    looks: dict[str, tuple[dict[str, Any], str]] = {"summary": ({"linewidth": 1.8}, "exact average")}
    if "realisations" in groups:
        looks["realisations"] = {"linewidth": 0.5, "alpha": 0.35}, "single realisations"
    if "annealed" in groups:
        labels["level_entropy"] = "differential entropy of z (nats)"
        looks["annealed"] = {"linewidth": 1.2, "linestyle": "--"}, "annealed approximation"
    result, axes = style.panels(len(labels))
    entries = []
    for index, (n, gamma) in enumerate(product(exact.n.values, exact.gamma.values)):
        for (name, (look, _)), (panel, quantity) in product(looks.items(), zip(axes, labels, strict=True)):
            if quantity in groups[name]:
                scale = 1 if quantity == "level_entropy" else n * math.log(2)
                y = groups[name][quantity].sel(n=n, gamma=gamma).T / scale
                panel.plot(x, y, color=style.colour(index), **look)
        entries.append((Line2D([], [], color=style.colour(index)), f"n = {n}, γ = {gamma:g}"))
    for panel, label in zip(axes, labels.values(), strict=True):
        panel.set(xlabel="Δ/Δ*", ylabel=label)
    if exact.n.max() > 4 * exact.n.min():
        axes[1].set_yscale("log", nonpositive="mask")
    style.legend_below(
        result, entries + [(Line2D([], [], color="black", **look), name) for look, name in looks.values()]
    )
    return result


def phase_diagram(tree: xr.DataTree) -> Figure:
    boundary, cuts = tree["summary"].to_dataset().sortby("gamma"), tree["cuts"].to_dataset().sortby("nu")
    result, (diagram, across) = style.panels(2, width=5.2)
    entries = []

    def draw(panel: Axes, values: xr.DataArray, index: int, label: str) -> None:
        for form, (dashes, _) in _FORMS.items():
            curve = values.sel(form=form)
            panel.plot(curve[curve.dims[0]], curve, **style.line(index, linestyle=dashes))
        entries.append((Line2D([], [], color=style.colour(index)), label))

    for index, nu in enumerate(boundary.nu.values):
        draw(diagram, boundary.ratio.sel(nu=nu), index, f"ν = {nu:g}")
    for index in range(cuts.sizes["cut"]):
        cut = cuts.isel(cut=index)
        label = f"γ = {float(cut.gamma):g}, Δ_s/Δ_t = {float(cut.ratio):g}"
        draw(across, cut.entropy_fraction, boundary.sizes["nu"] + index, label)
    entries.append((diagram.plot(1, 1, "o", color="black")[0], "Zipf's law"))
    diagram.axvline(1, color=style.GREY, linewidth=0.7)
    diagram.text(0.97, 0.97, "localised", transform=diagram.transAxes, ha="right", va="top")
    diagram.text(0.97, 0.03, "disordered", transform=diagram.transAxes, ha="right")
    diagram.set(xlabel="γ (a jump below 1, continuous above)", ylabel="Δ_s/Δ_t", ylim=(0, 4))
    across.set(xlabel="ν = n_t/n_s", ylabel="entropy of clamped states H[s*] / (n_s ln 2)")
    entries += [(Line2D([], [], color="black", linestyle=dashes), name) for dashes, name in _FORMS.values()]
    style.legend_below(result, entries)
    return result
