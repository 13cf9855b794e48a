"""`mcrel select`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs

if TYPE_CHECKING:
    from mcrel.readers import TableOptions


@click.command()
@click.option("--size", type=int, required=True, metavar="N", help="The number of columns to choose.")
@click.option("--restarts", type=int, default=8, show_default=True, help="Independent annealing runs.")
@click.option("--steps", type=int, help="Swaps in each.  [default: 40 for each possible swap]")
@click.option("--compare", metavar="N,N", help="Sizes at which to compare with other choices, or none.")
@options.seed
@options.workers
@options.analysis
def select(
    file: Path,
    size: int,
    restarts: int,
    steps: int | None,
    compare: str | None,
    seed: int,
    workers: int | None,
    reading: "TableOptions",
    outputs: Outputs,
) -> None:
    """Choose the most relevant columns of a FASTA or Stockholm alignment, or of a table. They count from 0."""
    from mcrel import analysis, readers
    from mcrel.base import checks

    table, description = readers.read_variables(file, reading)
    outputs.note(file, description)
    sizes = [min(max(round(size * share), 1), table.shape[1]) for share in (0.2, 0.5, 1, 1.5, 2)]
    if compare not in (None, "none"):
        listed = checks.counts("--compare", str(compare).split(","))
        sizes = [checks.integer("--compare", value, high=table.shape[1]) for value in listed]
    best = analysis.select_variables(table, size, restarts=restarts, steps=steps, rng=seed, workers=workers)
    more = {}
    if compare != "none":
        more["comparison"] = analysis.compare_subsets(
            table, sizes, known=best["columns"], rng=seed, workers=workers
        )
    outputs.deliver("select", best, **more)
