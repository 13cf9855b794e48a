"""`mcrel measure`"""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mcrel.base.errors import InputError
from mcrel.cli import options
from mcrel.cli.outputs import Outputs

if TYPE_CHECKING:
    from mcrel.profile import Profile
    from mcrel.readers import TableOptions


def kind_of_sample(command: Callable[..., None]) -> Callable[..., None]:
    counts = click.option("--counts", is_flag=True, help="FILE says how often each state was seen.")
    words = click.option("--words", is_flag=True, help="FILE is prose, and its words are the observations.")
    return counts(words(command))


def read_sample(
    file: Path, counts: bool, words: bool, reading: "TableOptions", outputs: Outputs
) -> "Profile":
    from mcrel import readers

    if counts and words:
        raise InputError("give --counts or --words, not both")
    read = readers.read_counts if counts else readers.read_words if words else readers.read_labels
    sample = read(file, reading)
    outputs.note(file, sample.description)
    return sample.profile


def _count_or_auto(value: str | int) -> str | int:
    return value if value == "auto" else click.INT(value)


@click.command()
@kind_of_sample
@click.option("--table", is_flag=True, help="FILE has counts, with a sample a row and a state a column.")
@click.option(
    "--size", type=int, metavar="N", help="To rarefy a table's samples to.  [default: the smallest]"
)
@click.option(
    "--unit", type=click.Choice(["nats", "bits", "n"]), default="nats", show_default=True, help="n is base n."
)
@click.option(
    "--k-min",
    type=_count_or_auto,
    default=1,
    metavar="K",
    help="The least count of the power law's tail.  [default: chosen, beside the fit to all counts]",
)
@options.seed
@options.analysis
def measure(
    file: Path,
    counts: bool,
    words: bool,
    table: bool,
    size: int | None,
    unit: str,
    k_min: int | str,
    seed: int,
    reading: "TableOptions",
    outputs: Outputs,
) -> None:
    """Resolution and relevance of a sample: one label a line, or the rows of a table."""
    from mcrel import analysis, readers

    if table:
        if words or unit != "nats" or k_min not in (1, "auto"):
            raise InputError("--table takes no --words, --unit or --k-min")
        samples, description = readers.read_count_table(file, reading)
        outputs.note(file, description)
        outputs.deliver("measure_table", analysis.measure_table(samples, size=size, rng=seed))
    elif size is not None:
        raise InputError("--size needs --table")
    else:
        profile = read_sample(file, counts, words, reading, outputs)
        outputs.deliver("measure", analysis.measure(profile, unit=unit, k_min=k_min, rng=seed))
