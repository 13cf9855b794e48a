"""Tables, JSON and progress on the terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import click
import msgspec
import xarray as xr
from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)
from rich.table import Table

from mcrel.reports import Report

_UNLIMITED_WIDTH = 10_000
_LONGEST_SILENCE = 600.0


def print_report(report: Report) -> None:
    # A table is never squeezed to fit: that would cut digits off its numbers.
    console = Console(markup=False, emoji=False, highlight=False, width=_UNLIMITED_WIDTH)
    for frame in report.tables:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for position, name in enumerate(frame.columns):
            table.add_column(str(name), justify="right" if position and name else "left")
        for row in frame.astype(str).itertuples(index=False):
            table.add_row(*row)
        console.print(table)
        console.print()
    for finding in report.findings:
        click.echo(finding)


def plain(dataset: xr.Dataset) -> dict[str, Any]:
    """Every variable and coordinate as nested lists."""
    return {str(name): variable.values.tolist() for name, variable in dataset.variables.items()}


def print_json(content: dict[str, Any]) -> None:
    """NaN and infinities become null."""
    click.echo(msgspec.json.encode(content, enc_hook=lambda value: value.tolist()))


@contextmanager
def progress_display() -> Iterator[Callable[[float], None]]:
    """A function to call with the fraction done: a bar on a terminal, and ever rarer lines elsewhere."""
    if not sys.stderr.isatty():
        yield _ProgressLines()
        return
    columns = (
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        "spent,",
        TimeRemainingColumn(),
        "left",
    )
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, speed_estimate_period=600) as bar:
        console.show_cursor()  # a signal may end the process before it could be shown again
        tasks: list[TaskID] = []

        def show(fraction: float) -> None:
            if not tasks:
                tasks.append(bar.add_task("", total=1, completed=fraction))  # type: ignore[arg-type]
            bar.update(tasks[0], completed=fraction)

        yield show


class _ProgressLines:
    def __init__(self) -> None:
        self._began = self._due = time.monotonic()
        self._first: float | None = None
        self._advancing_from = self._began

    def __call__(self, fraction: float) -> None:
        now = time.monotonic()
        self._first = fraction if self._first is None else self._first
        if fraction == self._first:
            self._advancing_from = now  # compiling says nothing about the pace
        if now < self._due and fraction < 1:
            return
        line = f"{fraction:4.0%} done, {timedelta(seconds=round(now - self._began))} spent"
        if self._first < fraction < 1:
            left = (now - self._advancing_from) * (1 - fraction) / (fraction - self._first)
            line += f", about {timedelta(seconds=round(min(left, 1e12)))} left"
        click.echo(line, err=True)
        self._due = now + min(_LONGEST_SILENCE, 2 + (now - self._began) / 4)
