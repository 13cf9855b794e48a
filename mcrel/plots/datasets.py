"""What functions return: a panel for each quantity against the Dataset's own axis, and their plane."""

import numpy as np
import xarray as xr

from mcrel.base.errors import InputError
from mcrel.plots import style
from mcrel.plots.canvas import Canvas
from mcrel.plots.families import MOST_CURVES, is_logarithmic

# By preference, the axes to draw against.
_ABSCISSAS = {
    "beta": style.TILT,
    "relevance_tilt": style.title_of("relevance_tilt"),
    "delta": r"scale of the energies $\Delta$",
    "threshold": "threshold (nats)",
    "largest": "largest count",
    "energy": "energy $E$",
    "n_clusters": "number of clusters $K$",
    "n_bins": "number of time bins",
    "n_states": "number of states",
    "size": "number of columns",
    "layer": "layer",
    "mu": style.title_of("mu"),
    "nu": r"$\nu = n_t/n_s$",
    "gamma": r"$\gamma$",
    "k": style.COUNT,
    "state": "state",
}
_QUANTITIES = {
    "resolution": style.RESOLUTION,
    "relevance": style.RELEVANCE,
    "specific_heat": style.HEAT,
    "level_entropy": "relevance $H[u]$ (nats)",
    "probability": "probability",
    "log_probability": r"$\ln P$",
    "delta_over_critical": r"fitted $\Delta/\Delta^*$",
    "entropy_fraction": r"$H[s^*]\,/\,(n_s \ln 2)$",
    "ratio": r"$\Delta_s/\Delta_t$",
    "m_k": style.OCCUPANCY,
    "exponent": r"fitted $\beta$",
}
_OPTIONAL = {
    "noise": "noise (nats)",
    "log_z": r"$\ln Z$",
    "resolution_var": r"$\mathrm{Var}\,H[s]$ (nats$^2$)",
    "mean_energy": r"mean energy $\langle E\rangle$",
    "energy_var": r"$\mathrm{Var}\,E$",
}
_MOST_NAMED = 12


def figure(found: xr.Dataset, canvas: Canvas) -> None:
    lengths = {name: found.sizes[name] for name in _ABSCISSAS if name in found.dims}
    along = next((name for name, length in lengths.items() if length > 1), next(iter(lengths), ""))
    titles = {"plane": style.RELEVANCE, "rate": style.RATE} | _QUANTITIES | _OPTIONAL
    across = _ABSCISSAS.get(along, "")
    if "mean_energy" in found:  # it is a spectrum's curve
        titles["relevance"] = titles["plane"] = style.RELEVANCE_OF_ENERGY
        across = style.TEMPERATURE
    if "n_bins" in found.dims:  # a spike train's entropies are in base N
        titles = {name: title.replace("nats", "base $N$") for name, title in titles.items()}
    # Each panel's abscissa and ordinate.
    views = {
        name: (along, name) for name in _QUANTITIES | _OPTIONAL if name in found and along in found[name].dims
    }
    for name, quantity in (("plane", "relevance"), ("rate", "rate")):
        if "resolution" in found and quantity in found:
            views[name] = "resolution", quantity
    if not (
        usual := sorted(
            views.keys() - _OPTIONAL.keys(), key=lambda name: (name != "rate", list(views).index(name))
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
            look = canvas.line(index * is_named) if is_curve else canvas.points(index * is_named)
            y_error, x_error = (
                np.ravel(one[f"{key}_error"]) if f"{key}_error" in one else None for key in (y, x)
            )
            handle = panel.errorbar(np.ravel(one[x]), np.ravel(one[y]), y_error, x_error, **look)
            label = ", ".join(
                _named(key, one[key].item()) for key in apart if is_named and found.sizes[key] > 1
            )
            canvas.series(handle, label, panel)
            if "converged" in one and not one.converged.all():
                [marks] = panel.plot(np.ravel(one[x]), np.ravel(one[y].where(~one.converged)), **style.FAILED)
                canvas.key(marks, "not converged", panel)
        panel.set(xlabel=titles["resolution"] if x == "resolution" else across, ylabel=titles[name])
        if x in ("k", "n_bins", "n_states") and is_logarithmic(found[x]):
            panel.set(xscale="log", yscale="log" if y == "m_k" else "linear")


def _named(key: str, value: object) -> str:
    return style.name_of(value) if isinstance(value, str) else f"{style.symbol_of(key)} = {value:g}"
