"""`mcrel fit`"""

from pathlib import Path

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs
from mcrel.readers.options import TableOptions


@click.command()
@click.option("--order", type=int, default=2, show_default=True, help="The most spins in a term.")
@click.option("--prior", type=float, metavar="SD", help="Of a normal prior, which keeps couplings finite.")
@click.option("--bin-width", type=float, default=0.1, show_default=True, help="Precision of H[E], in nats.")
@click.option("--counts", metavar="COLUMN", help="The column that says how often each row was seen.")
@options.analysis
def fit(
    file: Path,
    order: int,
    prior: float | None,
    bin_width: float,
    counts: str | None,
    reading: TableOptions,
    outputs: Outputs,
) -> None:
    """Fit an Ising model to rows of binary data, with up to 20 columns."""
    import warnings

    from mcrel import readers, spins
    from mcrel.core import checks
    from mcrel.core.errors import ReliabilityWarning, naming
    from mcrel.spins.fitting import groups_of

    checks.real("--bin-width", bin_width, positive=True)
    rows, description = readers.read_binary(file, reading, counts=counts)
    outputs.note(file, description)
    # The status says if couplings diverge.
    with naming(file), warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        model = spins.fit(rows, order, prior=prior)
    outputs.deliver("fit", **groups_of(model, bin_width))
