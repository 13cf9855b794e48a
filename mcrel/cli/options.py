"""Arguments and options that several commands take."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from mcrel.base.errors import recorded_warnings
from mcrel.cli.outputs import Outputs

PATH = click.Path(path_type=Path)

file = click.argument("file", type=PATH)
overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
workers = click.option("--workers", type=int, metavar="N", help="Threads to use.  [default: all CPUs]")
seed = click.option("--seed", type=int, default=0, show_default=True, help="Seed of the random numbers.")

_READING = {
    "header": click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    "delimiter": click.option(
        "--delimiter", metavar="CHARACTER", help="Or tab, space, none, first-space or last-space."
    ),
    "columns": click.option("--columns", metavar="A,B", help="Names, or positions that count from 0."),
    "skip_rows": click.option("--skip-rows", type=int, metavar="N", help="Lines to pass at the top."),
    "encoding": click.option("--encoding", metavar="NAME", help="Such as utf-16-le or koi8-r."),
    "decimal": click.option("--decimal", metavar="MARK", help="The decimal mark: . or ,"),
    "quotes": click.option(
        "--quotes/--no-quotes", default=None, help="Whether quotation marks enclose cells."
    ),
    "skip_footer": click.option("--skip-footer", type=int, metavar="N", help="Lines to pass at the bottom."),
    "comment": click.option("--comment", metavar="MARK", help="Pass every line that begins with this."),
    "transpose": click.option(
        "--transpose", is_flag=True, default=None, help="The file's rows are the columns."
    ),
    "format": click.option("--format", metavar="NAME", help="Such as text, excel, json, mat, fasta or a3m."),
    "sheet": click.option("--sheet", metavar="NAME", help="Of a workbook; or its position from 0."),
    "variable": click.option("--variable", metavar="NAME", help="Of a MATLAB, .npz or NWB file."),
}
_WRITING = {
    "as_json": as_json,
    "output": click.option(
        "-o", "--output", type=PATH, help="Save the result as HDF5, with a figure beside it."
    ),
    "figure": click.option("--figure", type=PATH, help="Save the figure as .png, .pdf or .svg."),
    "overwrite": overwrite,
}


def analysis(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `file`, and `reading` and `outputs` in place of the options that all analyses share."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        from mcrel.readers import TableOptions

        given["columns"] = given["columns"] and given["columns"].split(",")
        reading = TableOptions(**{name: given.pop(name) for name in _READING})
        with recorded_warnings() as warnings:
            outputs = Outputs(
                given["file"], **{name: given.pop(name) for name in _WRITING}, warnings=warnings
            )
            command(reading=reading, outputs=outputs, **given)

    decorated: Callable[..., None] = gathered
    for option in reversed([file, *_WRITING.values(), *_READING.values()]):
        decorated = option(decorated)
    return decorated
