"""`mcrel merge`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.core.errors import InputError


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", type=options.PATH, help="The merged file.  [default: the one FILE itself]")
@options.overwrite
def merge(files: tuple[Path, ...], output: Path | None, overwrite: bool) -> None:
    """Join shards, or a stopped run and its parts, into one file."""
    from mcrel import results, studies
    from mcrel.engine import progress
    from mcrel.runner import merging

    if output is None and len(files) > 1:
        raise InputError("name the merged file with -o")
    output = output or files[0]
    with progress.display("merging", also_in_logs=True):
        merging.merge(files, output, studies.job_of, overwrite=overwrite)
    click.echo(f"Result: {output}, {studies.progress_in_words(results.load(output, draws=False).attrs)}")
