"""`mcrel run`"""

import re
import time
from contextlib import closing, nullcontext
from pathlib import Path

import click

from mcrel.cli import options
from mcrel.core.errors import InputError
from mcrel.runner.signals import Signals
from mcrel.runner.wall_time import OUT_OF_TIME, WallTime


@click.command()
@click.argument("card", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, help="The result file.  [default: CARD with the ending .h5]"
)
@options.workers
@click.option(
    "--walltime",
    metavar="TIME",
    help="Stop within this time (90s, 2h, 1-12:00:00); after progress, exit 75.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on a dask.distributed cluster.")
@click.option("--shard", metavar="I/N", help="Do only the Ith of N shares, counting from 1.")
@click.option("--no-figure", is_flag=True, help="Do not draw the figure.")
@options.overwrite
def run(
    card: Path,
    output: Path | None,
    workers: int | None,
    walltime: str | None,
    scheduler: str | None,
    shard: str | None,
    no_figure: bool,
    overwrite: bool,
) -> int:
    """Run a card, or carry on from where it stopped."""
    # Before the slow imports, so that the wall time counts them and Ctrl-C cuts them short.
    wall, signals = WallTime.of(walltime, time.monotonic(), _tell), Signals()
    signals.install()
    share = _parse_shard(shard) if shard is not None else None
    output = output or card.with_suffix(f".shard-{share[0]}-of-{share[1]}.h5" if share else ".h5")
    with wall.enforced(output) if signals.owns_process else nullcontext():
        return _run(card, output, workers, scheduler, share, not no_figure, overwrite, wall, signals)


def _run(
    card: Path,
    output: Path,
    workers: int | None,
    scheduler: str | None,
    share: tuple[int, int] | None,
    figure: bool,
    overwrite: bool,
    wall: WallTime,
    signals: Signals,
) -> int:
    from mcrel import results, running, studies
    from mcrel.cli.printing import print_report
    from mcrel.engine import progress
    from mcrel.engine.cluster import Cluster
    from mcrel.engine.executors import Threads
    from mcrel.runner.run import Outcome, Run, commit_seconds

    with progress.display("reading the card", also_in_logs=True):
        job = studies.job_from_file(card)
        forecast = job.forecast(workers)
    job.shard = share
    image = running.check_outputs(card, output, overwrite=overwrite, figure=figure)
    for line in filter(None, (job.inputs.attrs["read"], forecast)):
        click.echo(line, err=True)

    executor = Cluster(scheduler, commit_seconds(job, wall) / 2, _tell) if scheduler else Threads(workers)
    with closing(executor), progress.display(also_in_logs=True) as show_progress:
        outcome = Run(job, output, executor, workers, overwrite, wall, signals, show_progress).carry_out()
    if signals.received:
        _tell(f"interrupted; {output} has the work so far, and the same command carries on")
        return 128 + signals.received
    if outcome is Outcome.OUT_OF_TIME:
        status, why = wall.verdict(output)
        if status != OUT_OF_TIME:
            raise InputError(why)
        _tell(why)
        return status
    wall.is_finished = True
    if share:
        click.echo(
            f"Shard {share[0]}/{share[1]} is finished, in {output}. Join all {share[1]} with `mcrel merge`."
        )
        return 0

    with progress.display("drawing the result", also_in_logs=True):
        tree = results.load(output, draws=False)
        remark = image and running.draw_if_stale(tree, output, image, outcome, overwrite=overwrite)
        report = studies.report_of(tree, brief=True)
    print_report(report)
    if remark:
        _tell(remark)
    untouched = " (already finished, and left as it is)" if outcome is Outcome.ALREADY_FINISHED else ""
    click.echo(f"Result: {output}{untouched}" + f"\nFigure: {image}" * (figure and not remark))
    return 0


def _tell(line: str) -> None:
    click.echo(f"mcrel: {line}", err=True)


def _parse_shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"(\d+)/(\d+)", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise InputError(f"--shard must be I/N with 1 ≤ I ≤ N, got {text!r}")
    return int(parts[1]), int(parts[2])
