"""`mcrel cluster`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs
from mcrel.readers.options import TableOptions


@click.command()
@click.option(
    "--method", "methods", multiple=True, help="One of SciPy's linkages; repeat it.  [default: all]"
)
@click.option(
    "--metric", default="euclidean", show_default=True, help="One of SciPy's distances, or precomputed."
)
@click.option("--clusters", type=int, metavar="K", help="Rank at this number.  [default: the best]")
@click.option("--null-draws", type=int, help="Sets of points without structure.  [default: 1 to 10]")
@options.seed
@options.analysis
def cluster(
    file: Path,
    methods: tuple[str, ...],
    metric: str,
    clusters: int | None,
    null_draws: int | None,
    seed: int,
    reading: TableOptions,
    outputs: Outputs,
) -> None:
    """Judge hierarchical clusterings of rows of numbers by resolution and relevance."""
    from mcrel import analysis, readers

    points, description = readers.read_points(file, reading)
    outputs.note(file, description)
    outputs.deliver(
        "cluster",
        analysis.compare_linkages(
            points, methods=methods, metric=metric, n_clusters=clusters, null_draws=null_draws, rng=seed
        ),
    )
