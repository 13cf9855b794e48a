"""`mcrel plot`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.cli.show import status


@click.command()
@options.file
@click.option("-o", "--output", type=options.PATH, help="A .png, .pdf or .svg.  [default: FILE with .png]")
@options.overwrite
def plot(file: Path, output: Path | None, overwrite: bool) -> None:
    """Draw the figure of a result."""
    from mcrel import reports, results
    from mcrel.plots.files import check_image_path, save_figure

    tree = results.load(file, draws=False)
    output = output or file.with_suffix(".png")
    check_image_path(output, overwrite=overwrite)
    figure = reports.figure_of(tree)
    if not tree.attrs["complete"]:
        figure.suptitle(status(tree.attrs))
    save_figure(figure, output)
    click.echo(f"Figure: {output}")
