"""`mcrel cluster`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs

if TYPE_CHECKING:
    from mcrel.readers import TableOptions


@click.command()
@click.option(
    "--method", "methods", multiple=True, help="One of SciPy's linkages; repeat it.  [default: all]"
)
@click.option("--metric", default="euclidean", show_default=True, help="One of SciPy's distances.")
@click.option("--clusters", type=int, metavar="K", help="Rank at this number.  [default: the best]")
@options.analysis
def cluster(
    file: Path,
    methods: tuple[str, ...],
    metric: str,
    clusters: int | None,
    reading: "TableOptions",
    outputs: Outputs,
) -> None:
    """Judge hierarchical clusterings of rows of numbers by resolution and relevance."""
    from mcrel import analysis, readers

    points, description = readers.read_points(file, reading)
    outputs.note(file, description)
    outputs.deliver(
        "cluster", analysis.compare_linkages(points, methods=methods, metric=metric, n_clusters=clusters)
    )
