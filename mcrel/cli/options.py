"""Arguments and options that several commands take."""

from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from mcrel.cli.outputs import Outputs
from mcrel.core.errors import InputError, recorded_warnings
from mcrel.readers.options import OPPOSABLE, TableOptions

Command = Callable[..., None]
PATH = click.Path(path_type=Path)

file = click.argument("file", type=PATH)
overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
workers = click.option("--workers", type=int, metavar="N", help="Threads to use.  [default: all CPUs]")
seed = click.option("--seed", type=int, default=0, show_default=True, help="Seed of the random numbers.")

_READING = {one.name: one for one in fields(TableOptions)}
_WRITING = {
    "as_json": as_json,
    "output": click.option(
        "-o", "--output", type=PATH, help="Save the result as HDF5, with a figure beside it."
    ),
    "figure": click.option("--figure", type=PATH, help="Save the figure as .png, .pdf or .svg."),
    "overwrite": overwrite,
}


def analysis(command: Command) -> Command:
    """Gives a command `file`, and `reading` and `outputs` in place of the options that all analyses share."""

    @wraps(command)
    def gathered(**given: Any) -> None:
        reading = _take_reading(given, "")
        with recorded_warnings() as warnings:
            outputs = Outputs(
                given["file"], **{name: given.pop(name) for name in _WRITING}, warnings=warnings
            )
            command(reading=reading, outputs=outputs, **given)

    return with_options(gathered, [file, *_WRITING.values(), *_reading_flags("")])


def side_file(name: str, about: str) -> Callable[[Command], Command]:
    """Gives a command the path --NAME, and `NAME_reading` from flags such as --NAME-columns."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**given: Any) -> None:
            if not given[name] and any(given[f"{name}_{field}"] is not None for field in _READING):
                raise InputError(f"the options --{name}-... say how to read --{name}, which was not given")
            given[f"{name}_reading"] = _take_reading(given, f"{name}_")
            command(**given)

        hint = f"Its options are those of FILE, as in --{name}-columns."
        path = click.option(f"--{name}", type=PATH, help=f"{about} {hint}")
        return with_options(gathered, [path, *_reading_flags(f"{name}-")])

    return decorate


def _reading_flags(prefix: str) -> Iterator[Callable[[Command], Command]]:
    for name, field in _READING.items():
        flag = f"--{prefix}{name.replace('_', '-')}" + f"/--{prefix}no-{name}" * (name in OPPOSABLE)
        kind: dict[str, Any] = (
            {"is_flag": True}
            if field.type == bool | None
            else {"type": int if field.type == int | None else str}
        )
        yield click.option(flag, default=None, hidden=bool(prefix), **kind, **field.metadata)


def _take_reading(given: dict[str, Any], prefix: str) -> TableOptions:
    values = {name: given.pop(prefix + name) for name in _READING}
    return TableOptions(**values | {"columns": values["columns"] and values["columns"].split(",")})


def with_options(command: Command, options: list[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command
