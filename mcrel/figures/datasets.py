"""What functions return: a panel for each quantity against the Dataset's own axis, and their plane."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.lines import Line2D

from mcrel.core.errors import InputError
from mcrel.core.status import OK
from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.families import MOST_CURVES, is_logarithmic

# By preference, the axes to draw against.
_ABSCISSAS = (
    *("beta", "relevance_tilt", "delta", "threshold", "largest", "energy", "n_clusters", "n_bins"),
    *("n_states", "size", "layer", "mu", "nu", "gamma", "k", "state"),
)
_USUAL = (
    *("resolution", "relevance", "specific_heat", "level_entropy", "probability", "log_probability"),
    *("delta_over_critical", "entropy_fraction", "ratio", "m_k", "exponent", "class_of"),
)
_OPTIONAL = (
    *("noise", "log_z", "resolution_var", "mean_energy", "energy_var"),
    *("magnetisation", "abs_magnetisation", "susceptibility", "binder"),
)
_MOST_NAMED = 12
_CONTROL: dict[str, Any] = {"marker": "o", "markerfacecolor": "none", "linestyle": ":", "linewidth": 0.8}


def figure(found: xr.Dataset, canvas: Canvas) -> None:
    lengths = {name: found.sizes[name] for name in _ABSCISSAS if name in found.dims}
    along = next((name for name, length in lengths.items() if length > 1), next(iter(lengths), ""))
    titles = {name: style.label_of(name) for name in (*_USUAL, *_OPTIONAL, "rate")} | {
        "plane": style.RELEVANCE
    }
    across = style.label_of(along)
    if found.attrs.get("kind") == "curve":
        titles["relevance"] = titles["plane"] = style.RELEVANCE_OF_ENERGY
        across = style.TEMPERATURE
    if found.attrs.get("kind") in ("multiscale", "msr"):  # a spike train's entropies are in base N
        titles = {name: title.replace("nats", "base $N$") for name, title in titles.items()}
    # Each panel's abscissa and ordinate.
    views = {
        name: (along, name) for name in (*_USUAL, *_OPTIONAL) if name in found and along in found[name].dims
    }
    for name, quantity in (("plane", "relevance"), ("rate", "rate")):
        if "resolution" in found and quantity in found:
            views[name] = "resolution", quantity
    if not (
        usual := sorted(
            views.keys() - set(_OPTIONAL), key=lambda name: (name != "rate", list(views).index(name))
        )
    ):
        raise InputError(
            f"there is no figure for a Dataset of {', '.join(map(str, found.data_vars)) or 'nothing'}"
        )
    optional = [name for name in views if name in _OPTIONAL]
    for name, panel in zip([*usual, *optional], canvas.panels(*usual, optional=optional), strict=True):
        x, y = views[name]
        apart = [str(key) for key in found[y].dims if key != along] if along in found[y].dims else []
        places = list(np.ndindex(*(found.sizes[key] for key in apart)))
        for index, place in enumerate(places[:MOST_CURVES]):
            one = found.isel(dict(zip(apart, place, strict=True)))
            one = one.sortby(along) if along in one.dims else one
            is_named = len(places) <= _MOST_NAMED
            is_curve = f"{y}_error" not in one and one[y].size > 1 and (along or "vertex" in one.dims)
            appearance = canvas.line(index * is_named) if is_curve else canvas.points(index * is_named)
            y_error, x_error = (
                np.ravel(one[f"{key}_error"]) if f"{key}_error" in one else None for key in (y, x)
            )
            handle = panel.errorbar(np.ravel(one[x]), np.ravel(one[y]), y_error, x_error, **appearance)
            label = ", ".join(
                _named(key, one[key].item()) for key in apart if is_named and found.sizes[key] > 1
            )
            canvas.series(handle, label, panel)
            canvas.mark(panel, one[x], one[y], one.get("status", OK))
            if f"shuffled_{y}" in one:
                places_of_control = one.get(f"shuffled_{x}", one[x]), one[f"shuffled_{y}"]
                panel.plot(*places_of_control, **appearance | _CONTROL)
                canvas.key(
                    Line2D([], [], color=style.GREY, **_CONTROL), "each unit shuffled on its own", panel
                )
        panel.set(xlabel=titles["resolution"] if x == "resolution" else across, ylabel=titles[name])
        if x == "layer":
            panel.set_xticks(found.layer)
        if x in ("k", "n_bins", "n_states") and is_logarithmic(found[x]):
            panel.set(xscale="log", yscale="log" if y == "m_k" else "linear")
    canvas.name_doubts(np.unique(found.get("status", OK)))


def _named(key: str, value: object) -> str:
    return style.name_of(value) if isinstance(value, str) else f"{style.symbol_of(key)} = {value:g}"
