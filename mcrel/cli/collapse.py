"""`mcrel collapse`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.cli.measure import SampleReader, kind_of_sample
from mcrel.cli.outputs import Outputs
from mcrel.readers.options import TableOptions


def _number_or_fit(value: str | float) -> str | float:
    return value if value == "fit" else click.FLOAT(value)


@click.command()
@kind_of_sample
@click.option("--against", type=options.PATH, help="A reference sample, on whose curve FILE is placed.")
@click.option(
    "--prior",
    type=_number_or_fit,
    default="fit",
    metavar="A",
    help="The pseudo-count of each state.  [default: fit]",
)
@click.option(
    "--n-states", type=int, metavar="M", help="With the unseen ones.  [default: twice the observations]"
)
@options.seed
@options.analysis
def collapse(
    file: Path,
    read_sample: SampleReader,
    against: Path | None,
    prior: float | str,
    n_states: int | None,
    seed: int,
    reading: TableOptions,
    outputs: Outputs,
) -> None:
    """How near a sample is to mode collapse. It is read as by measure, and so is a reference.

    The collapse is called first order if the largest count has two peaks there, each with at least 5% of the weight,
    and a valley below half of the lower one. Otherwise it is called smooth.
    """
    from mcrel.tilted.nearness import nearness

    outputs.check_not_replacing(against or file)
    sample = read_sample(file, reading, outputs)
    reference = read_sample(against, reading, outputs) if against else None
    outputs.deliver("collapse", **nearness(sample, reference, prior, n_states, seed))
