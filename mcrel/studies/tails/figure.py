"""The true rate function of an entropy. That of the resolution is drawn over its convex envelope."""

import numpy as np
import xarray as xr
from matplotlib.lines import Line2D
from scipy.interpolate import CubicHermiteSpline

from mcrel.core.checks import Floats
from mcrel.figures import style
from mcrel.figures.canvas import Canvas
from mcrel.figures.families import Families, swept_keys

_CURVE_POINTS = 400
_DISTINCT = 1e-9  # nodes of the exact curve that are closer in the resolution count as one


def tail(tree: xr.DataTree, canvas: Canvas) -> None:
    summary, transitions = tree["summary"].to_dataset().sortby("threshold"), tree["transition"].to_dataset()
    is_of_relevance = summary.attrs.get("entropy") == "relevance"
    axes = canvas.panels("rate") if is_of_relevance else canvas.panels("rate", "excess")
    rates, excesses = axes[0], axes[-1]
    families, looks = Families(canvas, swept_keys(summary, "ensemble"), tree["inputs"].n.values.tolist()), {}
    for index in families.shown:
        tails, looks[index] = summary.isel(ensemble=index), families.points(index)
        # Of the two sides of a threshold, the rarer one gives the rate there.
        tails = tails.isel(side=tails.rate.fillna(-1).argmax("side"))
        threshold, rate = tails.threshold.values, tails.rate.values
        rates.errorbar(threshold, rate, tails.rate_error, **looks[index])
        canvas.mark(rates, threshold, rate, tails.status)
        curve = tree["exact"].to_dataset().isel(ensemble=index).dropna("node", subset=["resolution"])
        curve = curve.isel(node=np.diff(curve.resolution, prepend=-1) > _DISTINCT)
        if curve.sizes["node"] < 2:
            continue
        resolution = np.linspace(curve.resolution[0].item(), curve.resolution[-1].item(), _CURVE_POINTS)
        rates.plot(resolution, _envelope(curve, resolution), color=families.colour(index), linewidth=1)
        canvas.key(Line2D([], [], color=style.GREY, linewidth=1), r"convex envelope, from $\ln Z$", rates)
        # A tail that holds the mean is not rare, and has no rate to compare.
        is_rare = (np.interp(threshold, curve.resolution, curve.tilt) < 0) == (tails.side == "below").values
        excess = np.where(is_rare, rate - _envelope(curve, threshold), np.nan)
        excesses.errorbar(threshold, excess, tails.rate_error, **looks[index])
        if transitions.first_order[index]:
            jump = transitions.resolution_low[index].item(), transitions.resolution_high[index].item()
            band = excesses.axvspan(*jump, color=families.colour(index), alpha=0.1, linewidth=0)
            canvas.key(band, "inside a first-order jump", excesses)
    entropy = style.RELEVANCE if is_of_relevance else style.RESOLUTION
    rates.set(xlabel=entropy, ylabel=style.RATE)
    if not is_of_relevance:
        excesses.set(xlabel=rates.get_xlabel(), ylabel="rate minus its convex envelope (nats)")
        excesses.set(xlim=rates.get_xlim(), ylim=(0, None))
    families.explain(axes[::-1], looks)


def _envelope(curve: xr.Dataset, resolution: Floats) -> Floats:
    """Between the nodes of the exact curve. The slope of the rate is β."""
    return CubicHermiteSpline(curve.resolution, curve.rate, curve.tilt, extrapolate=False)(resolution)
