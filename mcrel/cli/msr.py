"""`mcrel msr`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcrel.cli import options
from mcrel.cli.outputs import Outputs

if TYPE_CHECKING:
    from mcrel.readers import TableOptions


@click.command()
@click.option("--start", type=float, default=0.0, show_default=True, help="In seconds.")
@click.option("--stop", type=float, help="[default: the recording's last spike]")
@click.option(
    "--bin-width", type=float, default=0.01, show_default=True, help="The finest time bin, in seconds."
)
@click.option(
    "--sample-rate", type=float, metavar="HZ", help="The times are numbers of samples; 1000 for ms."
)
@click.option(
    "--null-draws", type=int, default=20, show_default=True, help="Random trains for each unit's null."
)
@click.option("--positions", type=options.PATH, help="Rows of (time, x, y), for spatial information.")
@click.option("--space-bins", type=int, default=20, show_default=True, help="Bins along each axis of space.")
@options.seed
@options.workers
@options.analysis
def msr(
    file: Path,
    sample_rate: float | None,
    positions: Path | None,
    space_bins: int,
    seed: int,
    reading: "TableOptions",
    outputs: Outputs,
    **settings: Any,
) -> None:
    """Rank neurons by multiscale relevance: text, .npy, .npz, NWB, or a Kilosort or phy folder."""
    from mcrel import analysis, readers

    trains, description = readers.read_spikes(file, reading, sample_rate=sample_rate)
    outputs.note(file, description)
    if positions:
        track, description = readers.read_positions(positions)
        outputs.note(positions, description)
    ranked = analysis.rank_units(trains, rng=seed, **settings)
    if positions:
        inside = {
            unit: times[(times >= ranked.start) & (times <= ranked.stop)] for unit, times in trains.items()
        }
        track = (
            track[(track[:, 0] >= ranked.start) & (track[:, 0] <= ranked.stop)] if track.ndim == 2 else track
        )
        ranked = ranked.assign(analysis.spatial_information(inside, track, bins=space_bins))
    outputs.deliver("msr", ranked)
