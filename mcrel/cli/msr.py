"""`mcrel msr`"""

from pathlib import Path
from typing import Any

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs
from mcrel.core.errors import InputError
from mcrel.readers.options import TableOptions

_TIME_UNIT = click.Choice(["s", "ms", "us", "ns", "min"])


@click.command()
@click.option("--start", type=float, default=0.0, show_default=True, help="In seconds.")
@click.option("--stop", type=float, help="[default: the recording's last spike]")
@click.option(
    "--bin-width", type=float, default=0.01, show_default=True, help="The finest time bin, in seconds."
)
@click.option("--time-unit", type=_TIME_UNIT, help="Of the spike times in FILE.  [default: s]")
@click.option("--sample-rate", type=float, metavar="HZ", help="The spike times are numbers of samples.")
@click.option(
    "--units", type=click.Choice(["columns", "lines", "arrays"]), help="Each of these in FILE is one unit."
)
@click.option("--segment", type=int, metavar="N", help="Of a SpikeInterface sorting, counting from 0.")
@click.option(
    "--null-draws", type=int, default=20, show_default=True, help="Random trains for each unit's null."
)
@click.option(
    "--null",
    type=click.Choice(["uniform", "intervals"]),
    default="uniform",
    show_default=True,
    help="Random times, or the unit's own intervals shuffled.",
)
@options.side_file(
    "epochs", "Rows of (start, stop) of the recording; by default those of an NWB or pynapple FILE."
)
@click.option("--epochs-time-unit", type=_TIME_UNIT, help="[default: s]")
@options.side_file("positions", "Rows of (time, x, y), for spatial information.")
@click.option("--positions-time-unit", type=_TIME_UNIT, help="[default: s]")
@click.option("--space-bins", type=int, default=20, show_default=True, help="Bins along each axis of space.")
@click.option(
    "--extent", metavar="LOW,HIGH", help="Of space, for all axes or for each.  [default: without glitches]"
)
@click.option(
    "--period", metavar="TURN", help="If the positions are angles, such as 360; or one for each axis."
)
@options.seed
@options.workers
@options.analysis
def msr(
    file: Path,
    sample_rate: float | None,
    time_unit: str | None,
    units: str | None,
    segment: int | None,
    positions: Path | None,
    positions_reading: TableOptions,
    positions_time_unit: str | None,
    extent: str | None,
    period: str | None,
    epochs: Path | None,
    epochs_reading: TableOptions,
    epochs_time_unit: str | None,
    seed: int,
    reading: TableOptions,
    outputs: Outputs,
    **settings: Any,
) -> None:
    """Rank neurons by multiscale relevance: a table, arrays, NWB, or a spike sorter's output."""
    from mcrel import analysis, readers
    from mcrel.core import checks
    from mcrel.core.status import unwarned
    from mcrel.readers.times import epochs_of_recording

    trains, description = readers.read_spikes(
        file, reading, sample_rate=sample_rate, time_unit=time_unit, units=units, segment=segment
    )
    outputs.note(file, description)
    observed, description = (
        readers.read_epochs(epochs, epochs_reading, time_unit=epochs_time_unit)
        if epochs
        else epochs_of_recording(file, reading)
    )
    if epochs:
        _check_columns("epochs", epochs, observed, (2,), "(start, stop)")
    if observed is not None:
        outputs.note(epochs or file, description)
    settings |= {
        name: checks.numbers(f"--{name}", text.split(","))
        for name, text in (("extent", extent), ("period", period))
        if text
    }
    if positions:
        track, description = readers.read_positions(
            positions, positions_reading, time_unit=positions_time_unit
        )
        _check_columns("positions", positions, track, (2, 3), "(time, x) or (time, x, y)")
        outputs.note(positions, description)
        settings["positions"] = track
    with unwarned():
        outputs.deliver("msr", analysis.rank_units(trains, epochs=observed, rng=seed, **settings))


def _check_columns(name: str, path: Path, rows: Any, widths: tuple[int, ...], wanted: str) -> None:
    if getattr(rows, "ndim", 0) == 2 and rows.shape[1] not in widths:
        raise InputError(
            f"{path}: {name} must be rows of {wanted}, but there are {rows.shape[1]} column(s); choose those of a "
            f"table with --{name}-columns" + f", or give --{name}-transpose" * (len(rows) in widths)
        )
