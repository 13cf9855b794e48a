"""Tables and JSON on the terminal."""

from typing import Any

import click
import msgspec
import pandas as pd
import xarray as xr
from rich.cells import cell_len

from mcrel.studies.reporting import Report

_GAP = "   "


def print_report(report: Report) -> None:
    for frame in report.tables:
        click.echo("\n".join([*_lines_of(frame), ""]))
    for finding in report.findings:
        click.echo(finding)


def _lines_of(frame: pd.DataFrame) -> list[str]:
    """A table is never squeezed to fit: that would cut digits off its numbers."""
    columns = []
    for position, (name, values) in enumerate(frame.items()):
        cells = [str(name), *map(str, values)]
        widths = list(map(cell_len, cells))
        widest = max(widths)
        blanks = [" " * (widest - width) for width in widths]
        columns.append(map(str.__add__, *((blanks, cells) if position and name else (cells, blanks))))
    head, *rows = map(_GAP.join, zip(*columns, strict=True))
    return [head.rstrip(), "─" * cell_len(head), *map(str.rstrip, rows)]


def plain(dataset: xr.Dataset) -> dict[str, Any]:
    """Every variable and coordinate as nested lists."""
    return {str(name): variable.values.tolist() for name, variable in dataset.variables.items()}


def print_json(content: dict[str, Any]) -> None:
    """NaN and infinities become null."""
    click.echo(msgspec.json.encode(content, enc_hook=lambda value: value.tolist()))
