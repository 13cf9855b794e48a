"""The draws of one point of a tilted run, with what is known of it exactly."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcrel import tilted
from mcrel.core.errors import InputError
from mcrel.figures import style
from mcrel.store.stored import StoredRun, read_run
from mcrel.studies.tilted.card import TiltedCard, TiltedJob

_KEYS = ("ensemble", "beta", "relevance_tilt")
_DRAWN = ("resolution", "relevance", "largest")
_MOST_DRAWS, _READ_AT_ONCE = 10**5, 2**20  # of a chain; longer ones are thinned
_SAME_TILT, _MOST_LISTED, _BINS = 1e-9, 12, 50


def chosen(tree: xr.DataTree | xr.Dataset, point: Mapping[str, Any], path: Path | None = None) -> xr.Dataset:
    """Keys that have only one value may be left out of `point`. With a `path`, its draws are read from there."""
    if isinstance(tree, xr.Dataset):
        if not {"chain", "draw"} <= set(tree.dims):
            raise InputError("only the draws of `tilted.sample`, or a tilted run, have points to look at")
        return tree.isel(_place_of(tree, point))
    if tree.attrs.get("kind") != "tilted":
        raise InputError(f"a result of kind {tree.attrs.get('kind')} has no chains to look at")
    place = _place_of(summary := tree["summary"].to_dataset(), point)
    if path:
        drawn = read_run(path, lambda run: _stored_draws(run, tuple(place.values())))
    elif "posterior" in tree.children:
        drawn = tree["posterior"].to_dataset()[list(_DRAWN)].isel(place, drop=True).reset_coords(drop=True)
    else:
        raise InputError("this tree was loaded without its draws; give the path of its file")
    found = drawn.assign(tree["occupancy"].to_dataset().isel(place)).assign(
        resolution_exact=summary.resolution_exact.isel(place)
    )
    if found.resolution_exact.notnull() and not found.coords.get("relevance_tilt", 0):
        distribution = tilted.largest_count_law(
            _ensemble_of(tree, place["ensemble"]), float(found.beta), bins=_BINS
        )
        found["law_of_largest"] = distribution.probability.rename(largest="first_count")
    return found


def title_of(point: xr.Dataset) -> str:
    return ", ".join(
        style.name_of(point[key].item())
        if key == "ensemble"
        else f"{style.symbol_of(key)} = {float(point[key]):g}"
        for key in _KEYS
        if key in point.coords
    )


def _place_of(points: xr.Dataset, point: Mapping[str, Any]) -> dict[str, int]:
    keys = [key for key in _KEYS if key in points.dims]
    if unknown := [key for key in point if key not in _KEYS or key not in points.coords]:
        raise InputError(f"the points of this result have no {unknown[0]}, only {' and '.join(keys)}")
    place = {}
    for key in keys:
        values = points[key].values
        is_chosen = np.ones(len(values), bool)
        if key in point:
            is_chosen = (
                values == point[key] if key == "ensemble" else np.abs(values - point[key]) <= _SAME_TILT
            )
        if is_chosen.sum() != 1:
            if key != "ensemble" and key in point:
                values = np.sort(values[np.argsort(np.abs(values - point[key]))[:_MOST_LISTED]])
            listed = ", ".join(f"{v}" if key == "ensemble" else f"{v:.10g}" for v in values[:_MOST_LISTED])
            raise InputError(f"choose the point's {key}, such as one of {listed}")
        place[key] = int(is_chosen.argmax())
    return place


def _stored_draws(run: StoredRun, place: tuple[int, ...]) -> xr.Dataset:
    work, slots = run.work, run.manifest.slots
    keys = [key for key in work.where(role="chain").records if slots[key].index[:-1] == place]
    longest = max(work.records[key].rows for key in keys)
    spacing = max(-(-longest // _MOST_DRAWS), 1)
    numbers, block = np.arange(0, longest, spacing), spacing * max(_READ_AT_ONCE // spacing, 1)
    drawn = np.full((len(_DRAWN), len(keys), len(numbers)), np.nan)
    for name, chains in zip(_DRAWN, drawn, strict=True):
        for key, chain in zip(keys, chains, strict=True):
            for start in range(0, rows := work.records[key].rows, block):
                values = work.rows(key, name, start, min(start + block, rows))[::spacing]
                chain[start // spacing :][: len(values)] = values
    variables = {name: (("chain", "draw"), values) for name, values in zip(_DRAWN, drawn, strict=True)}
    return xr.Dataset(variables, {"chain": range(len(keys)), "draw": numbers})


def _ensemble_of(tree: xr.DataTree, position: int) -> Any:
    text = tree.attrs["card"]
    job = TiltedJob(TiltedCard.from_table(tomllib.loads(text)), text, tree["inputs"].to_dataset())
    return list(job.ensembles.values())[position]
