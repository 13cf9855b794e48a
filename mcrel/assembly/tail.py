"""The groups of a tail run."""

import xarray as xr

from mcrel.assembly.exact import exact_groups
from mcrel.base.datasets import described
from mcrel.base.work import Work
from mcrel.tilted.tails.probability import tails_of


def assemble(work: Work, workers: int | None) -> dict[str, xr.Dataset]:
    tails = work.where(role="tail")
    sizes = {name: part.shared("n") for name, part in tails.split("ensemble").items()}
    summary, n = tails_of(tails, "ensemble", "side"), xr.Variable("ensemble", list(sizes.values()))
    summary = summary.assign(
        rate=abs(summary.log_probability) / n, rate_error=summary.log_probability_error / n
    )
    groups = {"summary": summary, **exact_groups(work, sizes, slice(None))}
    return {name: described(group) for name, group in groups.items()}
