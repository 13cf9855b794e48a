"""Results to figures. Each function draws one kind of result on a `Canvas`. Matplotlib is imported only then."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

import xarray as xr

if TYPE_CHECKING:
    from mcrel.plots.canvas import Canvas


def drawn_by(module: str, function: str = "figure") -> Callable[[xr.DataTree, "Canvas"], None]:
    """A function of one of the modules here, to be imported when it is called."""
    return lambda tree, canvas: getattr(import_module(f"{__name__}.{module}"), function)(tree, canvas)
