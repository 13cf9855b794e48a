"""`mcrel compare`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.cli.measure import SampleReader, kind_of_sample
from mcrel.cli.outputs import Outputs
from mcrel.core.errors import printable
from mcrel.readers.options import TableOptions


@click.command()
@kind_of_sample
@options.seed
@options.analysis
@click.argument("other", type=options.PATH)
def compare(
    file: Path,
    other: Path,
    read_sample: SampleReader,
    seed: int,
    reading: TableOptions,
    outputs: Outputs,
) -> None:
    """Test whether two samples differ in relevance or resolution, at a common size. They are read as by measure."""
    from mcrel import analysis
    from mcrel.core.quantities import described
    from mcrel.core.status import unwarned

    outputs.check_not_replacing(other)
    profiles = [read_sample(path, reading, outputs) for path in (file, other)]
    with unwarned():
        found = analysis.compare(*profiles, rng=seed)
    outputs.deliver("compare", described(found.assign(file=("sample", [printable(file), printable(other)]))))
