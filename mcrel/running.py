"""Running a card, for `mcrel run` and for Python."""

from contextlib import closing
from os import PathLike
from pathlib import Path

import xarray as xr

from mcrel import results, studies
from mcrel.core.errors import InputError, warn
from mcrel.core.faults import exists
from mcrel.core.status import warned
from mcrel.engine import progress
from mcrel.engine.executors import Threads
from mcrel.figures.files import check_image_path, may_draw, save_figure
from mcrel.runner.run import Outcome, Run
from mcrel.runner.signals import Signals
from mcrel.store.atomic import check_place


def run(
    card: str | PathLike[str],
    output: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    overwrite: bool = False,
    figure: bool = True,
) -> xr.DataTree:
    """Do what `mcrel run` does, and give the result.

    A run that is there already is carried on or extended. Ctrl-C commits the work so far. What cannot be trusted
    is marked in the result, and a `ReliabilityWarning` says so.

    Parameters
    ----------
    card
        The path of a run card.
    output
        The result file; by default the card's path with the ending .h5.
    workers
        The number of threads, by default all usable CPUs.
    overwrite
        Whether to start again, instead of carrying on.
    figure
        Whether to draw a PNG beside the result.

    Returns
    -------
    xarray.DataTree
        The result, as `load` gives it.

    Notes
    -----
    The result must fit in memory. For a larger one, or for a wall time or a cluster, use the command.

    Examples
    --------
    >>> from pathlib import Path
    >>> import mcrel
    >>> _ = Path('study.toml').write_text('kind = "finite_size"\\nn = 1338\\nensembles.words.source = "zipf"')
    >>> result = mcrel.run('study.toml', figure=False)
    >>> round(result['summary'].beta_c.item(), 3)
    -0.262
    """
    card, signals = Path(card), Signals()
    output = Path(card.with_suffix(".h5") if output is None else output)
    with progress.display("reading the card"):
        job = studies.job_from_file(card)
    image = check_outputs(card, output, overwrite=overwrite, figure=figure)
    with closing(Threads(workers)) as threads, progress.display() as show, signals.within_python():
        outcome = Run(
            job, output, threads, workers, overwrite, signals=signals, show_progress=show
        ).carry_out()
    with progress.display("drawing the result"):
        tree = results.load(output)
        remark = image and draw_if_stale(tree, output, image, outcome, overwrite=overwrite)
    if remark:
        warn(remark)
    warned(tree["summary"].to_dataset())
    return tree


def check_outputs(card: Path, output: Path, *, overwrite: bool, figure: bool) -> Path | None:
    """Gives the path of the figure, if there is to be one."""
    check_place(output)
    image = output.with_suffix(".png")
    if output.resolve() in (card.resolve(), image.resolve()):
        raise InputError(f"{output} cannot hold the result; give it a name that ends in .h5")
    if not figure:
        return None
    if overwrite or not exists(output):  # a run that is there must not be held up by its picture
        check_image_path(image, overwrite=overwrite)
    return image


def draw_if_stale(
    tree: xr.DataTree, output: Path, image: Path, outcome: Outcome, *, overwrite: bool
) -> str | None:
    """Gives a remark for the user if the picture there had to be left."""
    if outcome is not Outcome.FINISHED and exists(image) and image.stat().st_mtime >= output.stat().st_mtime:
        return None
    if not overwrite and not may_draw(image):
        return (
            f"{image} is read-only, or not as this mcrel drew it, so it was left and does not show this result; "
            f"draw that with `mcrel plot {output}` and -o or --overwrite"
        )
    save_figure(studies.figure_of(tree), image)
    return None
