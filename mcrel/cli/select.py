"""`mcrel select`"""

from pathlib import Path
from typing import Any

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs
from mcrel.readers.options import TableOptions


@click.command()
@click.option("--size", type=int, required=True, metavar="N", help="The number of columns to choose.")
@click.option("--restarts", type=int, default=8, show_default=True, help="Independent annealing runs.")
@click.option("--steps", type=int, help="Swaps in each.  [default: 40 for each possible swap]")
@click.option("--compare", metavar="N,N", help="Sizes at which to compare with other choices, or none.")
@click.option(
    "--max-gaps",
    type=float,
    metavar="SHARE",
    help="Leave out columns with more gaps; 1 keeps all.  [default: 0.2]",
)
@click.option("--reference", metavar="NAME", help="Also number the sites as in this sequence.")
@click.option(
    "--discretise/--no-discretise",
    default=None,
    help="Cut continuous columns into bins.  [default: those with fractions]",
)
@options.seed
@options.workers
@options.analysis
def select(
    file: Path,
    size: int,
    restarts: int,
    steps: int | None,
    compare: str | None,
    max_gaps: float | None,
    reference: str | None,
    discretise: bool | None,
    seed: int,
    workers: int | None,
    reading: TableOptions,
    outputs: Outputs,
) -> None:
    """Choose the most relevant columns of an alignment or a table. They count from 0."""
    from mcrel import analysis, readers
    from mcrel.analysis.selection import labelled_columns
    from mcrel.core import checks
    from mcrel.core.status import unwarned

    frame, description = readers.read_variables(file, reading)
    outputs.note(file, description)
    table = labelled_columns(frame, checks.integer("size", size), discretise, seed)
    usable = len(table.usable(max_gaps))
    sizes = [min(max(round(size * share), 1), usable) for share in (0.2, 0.5, 1, 1.5, 2)]
    if compare not in (None, "none"):
        listed = checks.counts("--compare", str(compare).split(","))
        sizes = [checks.integer("--compare", value, high=usable) for value in listed]
    shared: dict[str, Any] = {"max_gaps": max_gaps, "rng": seed, "workers": workers}
    with unwarned():
        best = analysis.select_variables(
            table, size, restarts=restarts, steps=steps, reference=reference, **shared
        )
    more = {}
    if compare != "none":
        more["comparison"] = analysis.compare_subsets(table, sizes, known=best["columns"], **shared)
    outputs.deliver("select", best, **more)
