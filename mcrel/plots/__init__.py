"""Datasets to figures. Matplotlib is imported only when one is drawn."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

import xarray as xr

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def drawn_by(module: str, function: str = "figure") -> Callable[[xr.DataTree], "Figure"]:
    """A function of one of the modules here, to be imported when it is called."""
    return lambda tree: getattr(import_module(f"{__name__}.{module}"), function)(tree)
