"""All that is known of older formats. A stored run or result is upgraded here as it is opened, and its file stays.

docs/file-format.md says how the formats differ.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import h5py
import msgspec
import numpy as np
import xarray as xr

from mcrel.core import status
from mcrel.core.quantities import described, description
from mcrel.core.sweep import without_numbers
from mcrel.engine.states import Arrays
from mcrel.engine.work import Record, Work
from mcrel.store.hdf5 import FORMAT_VERSION
from mcrel.store.manifest import GROUP, MANIFEST, Manifest, Slot, pack

if TYPE_CHECKING:
    from mcrel.store.stored import StoredRun

LEFT_AMONG_PARTS = "assembly"  # a file of format 2, which holds no work


def upgrade_manifest(manifest: Manifest, file: h5py.File) -> dict[str, bytes]:
    """Format 1 had slots and states inside its records. Gives those states, packed."""
    if file.attrs["format_version"] > 1:
        return {}
    states = {}
    for key, old in msgspec.msgpack.decode(file[GROUP][MANIFEST][:].tobytes())["records"].items():
        states[key] = msgspec.msgpack.encode(old["packed"]) if old["packed"] else b""
        manifest.slots[key] = Slot(tuple(old["slot"]["index"]), old["slot"]["offset"], old["first_row"])
        manifest.records[key].state_bytes = len(states[key])
    return states


def upgraded_work(run: "StoredRun") -> Work:
    """`run.work` is still as it was stored."""
    if run.format_version == FORMAT_VERSION:
        return run.work
    work = _described_work(run) if run.format_version == 1 else run.work
    for key, record in work.records.items():
        role = record.about["role"]
        if role == "walker":  # no extreme states were known, so any range holds them
            record.about = {"known_range": [2**62, 0]} | record.about
        if role == "tail":
            _move_target(record)
        if record.done and role in _STATES and (role != "chain" or run.format_version == 1):
            state = _STATES[role](work.state(key))
            record.state_bytes = len(pack(state))
            work.note(key, record, state.copy)
    return work


def _described_work(run: "StoredRun") -> Work:
    """Format 1 did not say what its tasks are, so they are listed anew from its card. Its keys had no numbers."""
    from mcrel import studies

    job = studies.job_of(run)
    if job.card.kind == "spins":  # no model was summed out
        listed = [f"levels/{entry.name}" for entry in job.tables[0].entries]
        job = type(job)(job.card, job.card_text, job.inputs, listed)
    manifest = run.manifest
    for task in job.tasks:
        if (old := without_numbers(task.key)) in run.work.records:
            run.work.rename(old, task.key)
            run.work.records[task.key].about = task.about
    if manifest.shard:  # its points went to the shards in turn
        points = dict.fromkeys(task.point for task in job.tasks)
        manifest.assigned_shards = {point: at % manifest.shard[1] + 1 for at, point in enumerate(points)}
    job.shard, job.assigned_shards, manifest.slots = manifest.shard, manifest.assigned_shards, job.slots
    return job.listed(run.work)


def _move_target(tail: Record) -> None:
    """A tail had its target in its `about`. Once that was met, it idled to its full length."""
    tail.about = dict(tail.about)
    tail.target = tail.about.pop("target_error")
    if tail.done >= tail.length:
        tail.done = 1
        tail.note_check(1.0)


def _chain(state: Arrays) -> Arrays:
    """Those of format 1 kept no batches, counted no moves, and knew little of rare events."""
    bins, observables, decades = len(state["occupancy"]), 4, 16
    return state | {
        "crossings": np.pad(state["crossings"], (0, 1 + observables - len(state["crossings"]))),
        "occupancy_crossings": np.zeros(1 + bins),
        "reach": np.zeros((decades, observables)),
        "batch_moments": np.zeros((3, bins)),
        "offered": np.zeros(0, np.int64),
        "accepted": np.zeros(0, np.int64),
    }


def _averages(state: Arrays) -> Arrays:
    """Those of the random energy model lacked the fourth, H[u]."""
    tables = {name: state[name] for name in ("quenched", "annealed") if name in state}
    return state | {
        name: np.pad(table, ((0, 0), (0, 4 - table.shape[1])), constant_values=np.nan)
        for name, table in tables.items()
    }


def _replica(state: Arrays) -> Arrays:
    """Those of a map of partitions kept only the two maps."""
    if "stream" in state:
        return state
    names = [
        prefix + name for prefix in ("spare_", "heaviest_for_") for name in ("log_n_partitions", "log_w_m")
    ]
    return dict.fromkeys(names, np.full_like(state["log_w_m"], -np.inf)) | state


# By the role of the task.
_STATES: dict[str, Callable[[Arrays], Arrays]] = {
    "chain": _chain,
    "averages": _averages,
    "replica": _replica,
    "tail": lambda state: {"worked": np.array(0)} | state,
    "relevance": lambda state: {"relevance_error": np.array(0.0), "trusted": np.array(True)} | state,
}


def upgrade_groups(attributes: dict[str, Any], groups: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Variables are only added: a status, and blanks for what was not computed then."""
    if attributes["format_version"] == FORMAT_VERSION:
        return groups
    kind, summary = attributes["kind"], groups["summary"]
    if "status" not in summary:  # otherwise it was just made from the parts
        flags: dict[str, Any] = {}
        if kind == "tilted":
            summary = _with_blanks(summary, "resolution", np.nan, "resolution_var", "resolution_var_error")
            if "relevance_tilt" in summary.dims and "unverified" not in summary:
                is_tilted = (summary.draws > 0) & (summary.relevance_tilt != 0)
                summary["unverified"] = xr.where(is_tilted, status.REASONS[status.NO_EVIDENCE], "")
        elif kind == "spin_scaling":
            summary = _with_blanks(summary, "relevance", 0.0, "relevance_error", "h_e_error", "doubted")
        elif kind == "rem":
            summary = _with_blanks(summary, "resolution", np.nan, "level_entropy")
        elif kind == "fit":
            flags["diverges"] = groups["terms"].diverges.any()
        elif kind in _ANALYSES:
            summary = _ANALYSES[kind](summary)
        if not attributes["complete"] and kind in _BLANK_POINTS:
            flags[status.UNFINISHED] = _BLANK_POINTS[kind](summary)
        groups["summary"] = status.as_summary(summary, kind, ["method"] * (kind == "cluster"), **flags)
    if kind == "select" and "comparison" in groups:
        groups["comparison"] = status.as_curve(groups["comparison"], "subsets", ["choice", "size"])
    for group in groups.values():
        for name, key in described(group).coords.items():
            key.attrs = (description(str(name)) or {"long_name": f"the card's key {name}"}) | key.attrs
    return groups


def _with_tail(samples: xr.Dataset) -> xr.Dataset:
    """The fit of the chosen tail had the prefix "tail_". A single sample has the fit of all counts beside it."""
    for name in ("mu", "mu_error", "k_min"):
        if (old := f"tail_{name}") in samples:
            samples[old].attrs |= description(name)
            samples[name] = samples.get(name, samples[old])
    return samples


def _measure(sample: xr.Dataset) -> xr.Dataset:
    untested = "resolution_error", "relevance_error", "position_error", "structureless_sd", "p_value"
    return _with_tail(_with_blanks(sample, "relevance", np.nan, *untested))


def _msr(units: xr.Dataset) -> xr.Dataset:
    return _with_blanks(units, "msr", np.nan, "z", "p_value").assign_attrs({"null": "uniform"} | units.attrs)


def _select(best: xr.Dataset) -> xr.Dataset:
    return _with_blanks(_with_blanks(best, "chosen", np.nan, "gaps"), "relevance", np.nan, "max_gaps")


_ANALYSES = {"measure": _measure, "measure_table": _with_tail, "msr": _msr, "select": _select}

# By kind, where the summary of an unfinished run has nothing yet, unless a flag says so.
_BLANK_POINTS: dict[str, Callable[[xr.Dataset], Any]] = {
    "tail": lambda tails: tails.draws == 0,
    "partitions": lambda cells: True,
    "machines": lambda layers: layers.repeats == 0,
    **dict.fromkeys(("spin_scaling", "machine_samples"), lambda points: points.relevance.isnull()),
    "rem": lambda models: models.critical_delta.isnull(),
}


def _with_blanks(summary: xr.Dataset, like: str, blank: float, *names: str) -> xr.Dataset:
    blanks = xr.full_like(summary[like], blank).drop_attrs(deep=False)
    return summary.assign({name: blanks for name in names if name not in summary})
