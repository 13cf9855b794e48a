"""`mcrel plot`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.core.errors import InputError


def _centimetres_or_word(value: str) -> str | float:
    return value if value.isalpha() else click.FLOAT(value)


@click.command()
@options.file
@click.argument("more", type=options.PATH, nargs=-1)
@click.option("-o", "--output", type=options.PATH, help="A .png, .pdf or .svg.  [default: FILE with .png]")
@click.option("--panel", metavar="NAME", multiple=True, help="Draw only this panel. It may be repeated.")
@click.option(
    "--width", type=_centimetres_or_word, metavar="CM", help="Or column (8.6 cm) or page (17.8 cm)."
)
@click.option("--label", metavar="TEXT", multiple=True, help="A name in the legend, one for each file.")
@click.option("--ensemble", metavar="NAME", help="Look at the chains of one point: that of this ensemble,")
@click.option("--beta", type=float, help="at this β,")
@click.option("--relevance-tilt", type=float, help="and at this λ.")
@options.overwrite
def plot(
    file: Path,
    more: tuple[Path, ...],
    output: Path | None,
    panel: tuple[str, ...],
    width: str | float | None,
    label: tuple[str, ...],
    overwrite: bool,
    **of_point: str | float | None,
) -> None:
    """Draw the figure of a result. MORE results are drawn on top of it."""
    from mcrel import plotting
    from mcrel.figures.files import check_image_path, save_figure

    point = {key: value for key, value in of_point.items() if value is not None}
    if not output and (more or panel or point):
        ending = "overlay" if more else "point" if point else "-".join(panel)
        if not ending.replace("-", "").replace("_", "").isalnum():
            raise InputError(f"there is no panel {ending!r}")
        output = file.with_suffix(f".{ending}.png")  # the result's own figure stays
    output = output or file.with_suffix(".png")
    check_image_path(output, overwrite=overwrite)
    save_figure(
        plotting.plot(file, *more, panel=panel, width=width, labels=label or None, point=point or None),
        output,
    )
    click.echo(f"Figure: {output}")
