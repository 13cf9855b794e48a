"""Arguments and options that several commands take."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

file = click.argument("file", type=PATH)
overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of tables.")
workers = click.option("--workers", type=int, metavar="N", help="Threads to use.  [default: all CPUs]")
