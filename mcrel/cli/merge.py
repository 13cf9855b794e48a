"""`mcrel merge`"""

from pathlib import Path

import click

from mcrel.base.errors import InputError
from mcrel.cli import options


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", type=options.PATH, help="The merged file.  [default: the one FILE itself]")
@options.overwrite
def merge(files: tuple[Path, ...], output: Path | None, overwrite: bool) -> None:
    """Join shards, or a stopped run and its parts, into one file."""
    from mcrel import kinds, reports, results
    from mcrel.base import progress
    from mcrel.jobs import merging

    if output is None and len(files) > 1:
        raise InputError("name the merged file with -o")
    output = output or files[0]
    with progress.display("merging", also_in_logs=True):
        merging.merge(files, output, kinds.job_of, overwrite=overwrite)
    click.echo(f"Result: {output}, {reports.status_of(results.load(output, draws=False).attrs)}")
