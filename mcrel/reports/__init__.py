"""A result as tables and sentences. Each kind of result has a module here, with a `report` and its `FIGURE`.

Both take the stored tree without its largest group, and nothing else. The report can be asked to be brief.
"""

from collections.abc import Mapping
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
import xarray as xr

from mcrel.assembly import CARD_KINDS
from mcrel.base import checks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mcrel.plots.canvas import Canvas

# Beside the kinds of card, those that a command or a function writes.
OTHER_KINDS = ("spectrum", "measure", "measure_table", "compare", "msr", "select", "cluster", "fit")
_MARKS = ("NOT CONVERGED", "OFF EXACT", "SHORT OF TARGET", "TOO COARSE")


class Report(NamedTuple):
    """Tables of text, and the sentences that follow them."""

    tables: list[pd.DataFrame]
    findings: list[str]

    @property
    def doubts(self) -> list[str]:
        """The findings that warn. Each of them names its mark in capitals, as in NOT CONVERGED."""
        return [finding for finding in self.findings if any(mark in finding for mark in _MARKS)]


def report_of(tree: xr.DataTree, *, brief: bool) -> Report:
    return _module_of(tree).report(tree, brief)


def figure_of(tree: xr.DataTree) -> "Figure":
    from mcrel.plots.canvas import Canvas

    with (canvas := Canvas()).result():
        draw(tree, canvas)
    return canvas.finish()


def draw(tree: xr.DataTree, canvas: "Canvas") -> None:
    _module_of(tree).FIGURE(tree, canvas)


def status_of(attributes: Mapping[Any, Any]) -> str:
    if attributes["complete"]:
        return "complete"
    whole = f"shard {attributes['shard']}" if "shard" in attributes else "unfinished"
    return f"{whole}, {attributes['fraction_done']:.1%} done"


def _module_of(tree: xr.DataTree) -> ModuleType:
    return import_module(f"{__name__}.{checks.choice('kind', tree.attrs['kind'], CARD_KINDS + OTHER_KINDS)}")
