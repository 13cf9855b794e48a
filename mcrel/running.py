"""Running a card, for `mcrel run` and for Python."""

from contextlib import closing
from os import PathLike
from pathlib import Path

import xarray as xr

from mcrel import kinds, reports, results
from mcrel.base import progress
from mcrel.base.errors import InputError, warn
from mcrel.jobs.executors import Threads
from mcrel.jobs.runner import Outcome, Run
from mcrel.jobs.stopping import Signals
from mcrel.plots.files import check_image_path, save_figure
from mcrel.store.atomic import check_writable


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
    job, output = kinds.job_from_file(card), Path(card.with_suffix(".h5") if output is None else output)
    image = check_outputs(card, output, overwrite=overwrite, figure=figure)
    with closing(Threads(workers)) as threads, progress.display() as show, signals.within_python():
        outcome = Run(
            job, output, threads, workers, overwrite, signals=signals, show_progress=show
        ).carry_out()
    tree = results.load(output)
    if image:
        draw_if_stale(tree, output, image, outcome)
    for finding in reports.report_of(tree, brief=True).doubts:
        warn(finding)
    return tree


def check_outputs(card: Path, output: Path, *, overwrite: bool, figure: bool) -> Path | None:
    """Gives the path of the figure, if there is to be one."""
    check_writable(output)
    image = output.with_suffix(".png")
    if output.resolve() in (card.resolve(), image.resolve()):
        raise InputError(f"{output} cannot hold the result; give it a name that ends in .h5")
    if not figure:
        return None
    check_image_path(image, overwrite=overwrite)
    return image


def draw_if_stale(tree: xr.DataTree, output: Path, image: Path, outcome: Outcome) -> None:
    if outcome is Outcome.FINISHED or not image.exists() or image.stat().st_mtime < output.stat().st_mtime:
        save_figure(reports.figure_of(tree), image)
