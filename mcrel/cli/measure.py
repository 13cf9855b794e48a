"""`mcrel measure`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcrel.base.errors import InputError
from mcrel.cli import options
from mcrel.cli.outputs import Outputs

if TYPE_CHECKING:
    from mcrel.readers import TableOptions


@click.command()
@click.option("--counts", is_flag=True, help="FILE says how often each state was seen.")
@click.option("--words", is_flag=True, help="FILE is prose, and its words are the observations.")
@click.option(
    "--unit", type=click.Choice(["nats", "bits", "n"]), default="nats", show_default=True, help="n is base n."
)
@click.option(
    "--k-min", type=int, default=1, show_default=True, help="The least count that enters the exponent."
)
@options.analysis
def measure(
    file: Path, counts: bool, words: bool, unit: str, k_min: int, reading: "TableOptions", outputs: Outputs
) -> None:
    """Resolution and relevance of a sample: one label a line, or the rows of a table."""
    from mcrel import analysis, readers

    if counts and words:
        raise InputError("give --counts or --words, not both")
    sample = (readers.read_counts if counts else readers.read_words if words else readers.read_labels)(
        file, reading
    )
    outputs.note(file, sample.description)
    outputs.deliver("measure", analysis.measure(sample.profile, unit=unit, k_min=k_min))
