"""Drawing results, for `mcrel plot` and for Python."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mcrel import results, studies
from mcrel.core import checks
from mcrel.core.errors import InputError, printable
from mcrel.core.status import as_summary
from mcrel.figures import datasets, style
from mcrel.figures.canvas import Canvas
from mcrel.profile import Profile
from mcrel.spectrum import Spectrum
from mcrel.store.hdf5 import as_tree

Result = str | PathLike[str] | xr.DataTree | xr.Dataset | Profile | Spectrum
if TYPE_CHECKING:
    from mcrel.spins import Fit, JointSpectrum

_WIDTHS_CM = (4, 100)
_BIN_WIDTH_OF_FIT = 0.1
# The kinds whose summary is enough for the figure of their study.
_DRAWN_ALONE = ("measure", "measure_table", "compare", "msr", "select", "cluster", "partitions")


def plot(
    *results: "Result | Fit | JointSpectrum",
    panel: str | Sequence[str] | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    width: str | float | None = None,
    labels: Sequence[str] | None = None,
    point: Mapping[str, Any] | None = None,
) -> Figure:
    """Draw one result, or several on top of each other, at a size fit for print.

    Parameters
    ----------
    *results
        Paths of result files, trees from `load`, the Datasets that functions return, Profiles, Spectra, a
        `JointSpectrum` or a fitted spin model. Panels of the same name are overlaid.
    panel
        The name of one panel, such as "resolution", "relevance", "plane" or "rate", or a list of names. By default the
        result's usual panels are drawn. A wrong name is answered with the list of the right ones.
    ax
        Your own Matplotlib axes, one for each panel. Without `panel`, they get the first panels.
    width
        "column" (8.6 cm), "page" (17.8 cm), or a width in cm. By default one panel fills a column, and more a page.
    labels
        A name in the legend for each result. By default, overlaid files are called by their names.
    point
        Show the chains of one point of a tilted run, such as ``{"ensemble": "words", "beta": -0.3}``. The figure has
        their traces and histograms, the mean m_k, and the distribution of the largest count. Draws at a single point
        are shown in this way unasked.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with its `savefig`. It is not known to pyplot, unless `ax` is.

    Notes
    -----
    At most 48 curves of one result are drawn, and the legend says so.

    Examples
    --------
    >>> import mcrel
    >>> curves = [mcrel.spins.ferromagnet(n).curve([0, 0.01, 0.02, 0.04]) for n in (50, 100)]
    >>> figure = mcrel.plot(*curves, panel="relevance", labels=["50 spins", "100 spins"])
    >>> figure.savefig("relevance.pdf")
    >>> round(float(figure.get_figwidth()) * 2.54, 1)
    8.6
    """
    if not results:
        raise InputError("give at least one result to plot")
    wanted = [panel] if isinstance(panel, str) else list(dict.fromkeys(panel or ()))
    axes = [] if ax is None else list(np.ravel(np.array(ax, object)))
    if not all(isinstance(one, Axes) for one in axes) or (axes and wanted and len(axes) != len(wanted)):
        raise InputError("ax must be Matplotlib axes, one for each panel")
    if axes and width is not None:
        raise InputError("give either ax or width: your own axes have their size already")
    canvas, titles = Canvas(wanted, axes, _centimetres(width)), []
    for result, label in zip(results, _labels_of(results, labels), strict=True):
        with canvas.result(label):
            if title := _draw(result, canvas, point):
                titles.append(f"{style.literal(label)}: {title}" if label else title)
    return canvas.finish("; ".join(titles))


def _draw(result: Any, canvas: Canvas, point: Mapping[str, Any] | None) -> str:
    """Gives what the figure's title must say, if anything."""
    path = Path(result) if isinstance(result, str | PathLike) else None
    result = results.load(path, draws=False) if path else result
    if point is not None and isinstance(result, xr.DataTree | xr.Dataset):
        from mcrel.studies.tilted import point_figure
        from mcrel.studies.tilted.point import chosen, title_of

        point_figure.figure(found := chosen(result, point, path), canvas)
        return title_of(found)
    result = _of_spins(result)
    if isinstance(result, xr.DataTree) and result.children and "kind" in result.attrs:
        studies.draw(result, canvas)
        return "" if result.attrs.get("complete", 1) else studies.progress_in_words(result.attrs)
    found = _as_dataset(result)
    if {"chain", "draw"} <= set(found.dims):
        from mcrel import tilted

        if found.resolution.size == found.sizes["chain"] * found.sizes["draw"]:
            return _draw(found, canvas, {})
        found = tilted.summarize(found)
    if (kind := found.attrs.get("kind")) == "spectrum":
        studies.draw(as_tree({"kind": kind}, {"summary": as_summary(found, kind)}), canvas)
    elif kind in _DRAWN_ALONE and "status" in found:
        studies.draw(as_tree({"kind": kind}, {"summary": found}), canvas)
    else:
        datasets.figure(found, canvas)
    return ""


def _of_spins(result: Any) -> Any:
    """A fitted model is drawn as `mcrel fit` draws it, and a table g(E, M) by its curve without a field."""
    if not type(result).__module__.startswith("mcrel.spins"):  # importing that would load Numba
        return result
    from mcrel.spins import fitting, joint

    if isinstance(result, fitting.Fit):
        return as_tree({"kind": "fit"}, fitting.groups_of(result, _BIN_WIDTH_OF_FIT))
    return result.curve(result.at_field(0).beta_grid()) if isinstance(result, joint.JointSpectrum) else result


def _as_dataset(result: Any) -> xr.Dataset:
    if isinstance(result, Profile):
        entropies = {"resolution": result.resolution, "relevance": result.relevance}
        return xr.Dataset(
            {"m_k": ("k", result.m), "m_k_error": ("k", 0 * result.m), **entropies}, {"k": result.k}
        )
    if isinstance(result, Spectrum):
        return result.curve(result.beta_grid())
    if isinstance(result, xr.DataTree | xr.DataArray):
        return result.to_dataset()
    if not isinstance(result, xr.Dataset):
        raise InputError(
            f"a {type(result).__name__} has no figure; give paths, trees, Datasets, samples or models, one by one"
        )
    return result


def _labels_of(results: Sequence[Any], labels: Sequence[str] | None) -> Sequence[str]:
    if labels is not None:
        labels = [labels] if isinstance(labels, str) else labels
        if len(labels) != len(results):
            raise InputError(f"there are {len(results)} results but {len(labels)} labels")
        return labels
    if len(results) == 1:
        return [""]
    paths = {at: Path(one) for at, one in enumerate(results) if isinstance(one, str | PathLike)}
    are_distinct = len({path.stem for path in paths.values()}) == len(paths)
    names = {at: printable(path.stem if are_distinct else path) for at, path in paths.items()}
    return [names.get(at, f"result {at + 1}") for at in range(len(results))]


def _centimetres(width: str | float | None) -> float | None:
    if isinstance(width, str):
        return style.WIDTHS[checks.choice("width, if it is no number of cm,", width, style.WIDTHS)]
    return (
        width if width is None else checks.real("width in cm", width, low=_WIDTHS_CM[0], high=_WIDTHS_CM[1])
    )
