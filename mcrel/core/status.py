"""Whether each point of a result can be trusted: the one table of reasons and remedies.

Warnings, tables, figures and exports all read the `status` that is given here. It follows from the result's own flags,
so that judging a stored result needs none of the subjects.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import xarray as xr

from mcrel.core.errors import warn
from mcrel.core.quantities import described

# These bear on correctness.
RHAT_LIMIT, LEAST_ESS = 1.01, 400
LARGEST_DEVIATION = 5  # standard errors from an exact mean
LEAST_CROSSINGS = 6  # of the range of energies, by each walker
# With a larger error, a sample could be anywhere between no structure and the frontier, and is given no position.
MAX_POSITION_ERROR = 0.5
POWER_LAW, NO_POWER_LAW, CANNOT_TELL = "power law", "not a power law", "cannot tell"
_FEWEST_DISTINCT = 4  # fewer observations may well all differ
_PLACES_NAMED = 4
_is_warning = ContextVar("is_warning", default=True)

OK, UNFINISHED = "ok", "unfinished"
UNWEIGHED, TIES = "unverified: competing phases", "unverified: ties"
OFF_REWEIGHTED, TOO_LIGHT = "unverified: off the reweighted means", "unverified: ln Z too low"
NO_EVIDENCE = "unverified: older draws"

# By status, its cause and any remedy. What stands before a colon is its mark in tables and figures.
REASONS = {
    "not converged": f"the chains disagree or are too short, as they need R-hat < {RHAT_LIMIT} and ESS ≥ {LEAST_ESS} "
    "from two chains or more; raise draws",
    "off exact": f"a mean is more than {LARGEST_DEVIATION} errors from the exact one, whatever its ESS and R-hat; "
    'raise draws, and use the method "auto"',
    "short of target": "the target error was not reached; raise draws, or for spins raise sweeps",
    UNWEIGHED: "two phases compete, and annealing is too slow to weigh them",
    TIES: "at λ < 0 a tie of counts could outweigh all that was drawn, and too few draws of λ = 0 count to rule "
    "that out",
    OFF_REWEIGHTED: "the means differ from those of reweighted draws of λ = 0",
    TOO_LIGHT: "ln Z is below a lower bound, so the chains have missed a heavier phase",
    NO_EVIDENCE: "an earlier release made these draws, and its check of a tilt of the relevance could pass wrong means",
    "unbounded": "the sample is as collapsed or as spread out as can be, so no finite β is the likeliest",
    "out of reach": "no tilt makes the threshold typical of a single phase, so its probability is not estimated",
    "not converged: large error": "the error of ln P is above the target error; raise draws",
    "uncertain error": "a few replicas carry the cell, so its error may be too small; see the variables *_trusted, and "
    "raise bins, which makes the strata finer",
    "not converged: few crossings": "the replicas have not converged: not every replica crossed the whole range of "
    f"energies {LEAST_CROSSINGS} times, out to the extreme states that are known, so levels may be missing and errors "
    "too small; raise sweeps",
    "unresolved": "nearly every state has an energy of its own, so H[E] only repeats H[s]; give a coarser energy_bin",
    "not converged or unresolved": "an estimated spectrum needs more sweeps, and an exact one in which every state has "
    "an energy of its own needs a coarser energy_bin",
    "generic energies": "the energies are generic reals, so relevance is NaN; give a bin_width",
    "too coarse": "the stored energies are too coarse for this bin_width where too_coarse is true, so the relevance "
    "there shows their grid and may have a false peak; use a smaller energy_bin or a larger bin_width",
    "not converged: diverging couplings": "the data do not determine the couplings that are marked; give a prior",
    "saturated": "the entropy has saturated near ln(number of rows), where any wide layer gives Δ ≈ Δ*; use more rows",
    "zero": "all rows share one state, and an entropy of zero fits no finite Δ",
    "all distinct": "every row is a state of its own, so the relevance is 0; leave out a column that numbers the rows, "
    "cut real numbers into bins with discretise, and give counts as counts (Profile.from_counts or --counts)",
    "too small": "the sample has fewer points than the common size, and gets NaN; give a smaller size",
    "too few spikes": "MSR is NaN for a unit with fewer than two spikes",
    "untracked": "no spike falls at a tracked time, so the spatial information is NaN",
    "not converged: lone optimum": "only one annealing run reached this relevance, so a better subset is likely; "
    "raise steps or restarts",
}

Rules = dict[str, Any]  # by status, where it applies. The first that does is the point's


def _of_chains(points: xr.Dataset) -> Rules:
    of_relevance = points.get("relevance_deviation", points.deviation)
    return {
        UNFINISHED: points.draws == 0,
        **{
            status: points.get("unverified", "") == REASONS[status]
            for status in (UNWEIGHED, TIES, OFF_REWEIGHTED, TOO_LIGHT, NO_EVIDENCE)
        },
        "off exact": np.fmax(abs(points.deviation), abs(of_relevance)) > LARGEST_DEVIATION,
        "not converged": ~points.converged,
        "short of target": ~points.get("reached_target", points.converged),
    }


def _of_spins(models: xr.Dataset) -> Rules:
    return {
        UNFINISHED: models.method == "unfinished",
        "not converged: few crossings": ~models.trusted & (models.method == "estimated"),
        "unresolved": ~models.trusted,
        "short of target": ~models.get("reached_target", models.trusted),
        "too coarse": "too_coarse" in models
        and models.too_coarse.any("node") | models.peak_relevance_too_coarse,
    }


def _of_spectrum(found: xr.Dataset) -> Rules:
    return {
        "not converged: few crossings": np.logical_not(found.get("converged", True)),
        "unresolved": found.get("unresolved", False),
        "short of target": np.logical_not(found.get("reached_target", True)),
        "generic energies": found.get("lacks_width", False),
        "too coarse": found.get("too_coarse", False),
    }


def _of_map(cells: xr.Dataset) -> Rules:
    if "log_w_m" not in cells:
        return {}
    is_trusted = cells.log_w_m_trusted & cells.log_n_partitions_trusted
    return {"uncertain error": cells.log_w_m.notnull() & ~is_trusted}


def _all_distinct(n: xr.DataArray, resolution: xr.DataArray, relevance: xr.DataArray) -> xr.DataArray:
    """If H[k] = 0, all states have the same count k, and H[s] = ln(n / k)."""
    return (n >= _FEWEST_DISTINCT) & (relevance == 0) & (np.rint(n / np.exp(resolution)) == 1)


def _of_sample(sample: xr.Dataset) -> Rules:
    return {
        "all distinct": _all_distinct(sample.n, sample.resolution * sample.nats_per_unit, sample.relevance)
    }


def _of_samples(samples: xr.Dataset) -> Rules:
    whole = samples.isel(step=-1)
    return {
        "too small": samples.observed_n < samples.n,
        "all distinct": _all_distinct(samples.observed_n, whole.curve_resolution, whole.curve_relevance),
    }


def _of_units(units: xr.Dataset) -> Rules:
    return {
        "too few spikes": "msr" in units and units.n_spikes < 2,
        "untracked": "spatial_information" in units and units.spatial_information.isnull(),
    }


def _of_selection(best: xr.Dataset) -> Rules:
    return {
        "all distinct": _all_distinct(best.n, best.resolution, best.relevance),
        "not converged: lone optimum": ~best.exhaustive & (best.agreement < 2),
    }


# By kind. The results of any other kind are exact.
_RULES: dict[str, Callable[[xr.Dataset], Rules]] = {
    "tilted": _of_chains,
    "collapse": lambda found: {
        "unbounded": np.isinf(found.get("beta", 0)),
        "not converged": ~found.converged,
    },
    "finite_size": lambda points: {UNFINISHED: ~points.solved},
    "tail": lambda tails: {"out of reach": tails.draws == 0, "not converged: large error": ~tails.converged},
    "partitions": _of_map,
    "spins": _of_spins,
    "spectrum": _of_spectrum,
    "curve": _of_spectrum,
    "spin_scaling": lambda series: {"not converged or unresolved": series.doubted > 0},
    "fit": lambda fit: {"not converged: diverging couplings": fit.diverges},
    "machines": lambda layers: {"saturated": layers.saturated > 0, "zero": layers.zero > 0},
    "measure": _of_sample,
    **dict.fromkeys(("measure_table", "compare"), _of_samples),
    **dict.fromkeys(("multiscale", "msr", "spatial"), _of_units),
    "select": _of_selection,
}


def as_summary(found: xr.Dataset, kind: str, over: Sequence[Hashable] = (), **flags: Any) -> xr.Dataset:
    """With its `kind`, a `status` for each point, and the names of its variables.

    The status has the dimensions `over`, and those of the kind's flags. `flags` are those that the result does not
    keep, such as `unfinished`.
    """
    flagged = found.assign(flags) if flags and kind in _RULES else found
    status = status_of(flagged, kind, found.sizes, over, flags.get(UNFINISHED, False))
    return described(found.assign(status=status), kind)


def status_of(
    flagged: Any, kind: str, sizes: Mapping[Any, int], over: Sequence[Hashable], unfinished: Any = False
) -> xr.Variable:
    """`flagged` has all that the rules of the kind read."""
    rules = {UNFINISHED: unfinished}
    if kind in _RULES:
        for status, applies in _RULES[kind](flagged).items():
            rules[status] = rules.get(status, False) | applies
    masks = {status: getattr(applies, "variable", applies) for status, applies in rules.items()}
    dimensions = [*over, *(name for mask in masks.values() for name in getattr(mask, "dims", ()))]
    sizes = {name: sizes[name] for name in dimensions}
    statuses = np.full(tuple(sizes.values()), OK)
    for status, mask in reversed(masks.items()):
        if np.asarray(mask).any():
            statuses = np.where(xr.as_variable(mask).set_dims(sizes).values, status, statuses)
    return xr.Variable(tuple(sizes), statuses)


def as_curve(found: xr.Dataset, kind: str, over: Sequence[Hashable] = ()) -> xr.Dataset:
    """As `as_summary`, for a result that is all numbers. Its status is a coordinate, so that it takes arithmetic."""
    return as_summary(found, kind, over).set_coords("status")


def mark_of(status: str) -> str:
    return "" if status == OK else status.partition(":")[0].upper()


def doubts(status: xr.DataArray) -> list[str]:
    """A sentence for each reason that some point has."""
    sentences = []
    for reason in filter(REASONS.__contains__, np.unique(status.values[status.values != OK])):
        if not status.ndim:
            return [f"Do not trust this result, which is marked {mark_of(reason)}: {REASONS[reason]}."]
        places = np.argwhere(status.values == reason)
        named = [_place(status, place) for place in places[:_PLACES_NAMED]]
        where = "; ".join(named) + "; ..." * (len(places) > len(named))
        sentences.append(
            f"Do not trust the {len(places):,} marked {mark_of(reason)}: {REASONS[reason]} (at {where})."
        )
    return sentences


def warned(result: xr.Dataset, stacklevel: int = 2) -> xr.Dataset:
    """Give a `ReliabilityWarning` for each reason that some point has."""
    if _is_warning.get():
        for doubt in doubts(result.status) if (result.variables["status"].values != OK).any() else ():
            warn(doubt, stacklevel + 1)
    return result


@contextmanager
def unwarned() -> Iterator[None]:
    """Silences `warned` for a caller that tells of the status itself, as a command does in its report."""
    token = _is_warning.set(False)
    try:
        yield
    finally:
        _is_warning.reset(token)


def _place(status: xr.DataArray, place: Sequence[int]) -> str:
    values = {name: status[name].values.item(index) for name, index in zip(status.dims, place, strict=True)}
    return ", ".join(
        f"{name} = {value:g}" if isinstance(value, int | float) else str(value)
        for name, value in values.items()
    )
