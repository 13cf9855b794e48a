"""Spike trains from named arrays: those of sorters, of pynapple, and of users' own scripts."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcrel.core.errors import InputError, naming
from mcrel.core.faults import exists
from mcrel.readers.binary import is_single, load_array, load_arrays
from mcrel.readers.files import UserFile
from mcrel.readers.nwb import by_ends
from mcrel.readers.options import TableOptions, override
from mcrel.readers.text import listed, shown

UNIT_NAME = re.compile(r"unit|neuron|cell|cluster|sender|^id$", re.IGNORECASE)
BY_COLUMN_OR_LINE = f"{override('units', 'columns')} or to lines if each of those is one unit"
_TIMES_ARRAY = re.compile(r"(spike_?)?times?(_?(s|ms|us))?|spike_?timestamps", re.IGNORECASE)
_UNIT_ARRAY = re.compile(r"(spike_?)?(unit|neuron|cell|cluster|id|sender|label)(_?id)?s?", re.IGNORECASE)
_NOT_A_TRAIN = re.compile(
    r"(.*_)?(amp(litude)?|wave(form)?|chan(nel)?|depth|pos(ition)?|rate|freq(uency)?|label|ind(ex|ice)|indexe|id|"
    r"cluster|offset|duration|lfp|speed|trial)s?|pos[txy]2?|[txy]|fs",
    re.IGNORECASE,
)
_RATE_NAME = re.compile(r"fs|sampl(e|ing)_?(rate|freq(uency)?)", re.IGNORECASE)
_SAMPLE_RATE = re.compile(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)\s*(?:#.*)?$", re.MULTILINE)


class Stored(NamedTuple):
    """Trains as a file has them. `rate` is in ticks a second, if the format says; else `captions` may hint at it."""

    trains: dict[str, Any]
    description: str
    rate: float | None = None
    captions: tuple[str, ...] = ()


def by_unit(units: Any, times: Any) -> dict[str, Any]:
    """A unit that is numbered 1.0 is named 1."""
    units, times = np.ravel(units), np.ravel(times)
    if len(units) != len(times):
        raise InputError(f"there are {len(times):,} times but {len(units):,} units for them")
    if units.dtype.kind == "f" and not (units % 1).any():
        units = units.astype(np.int64)
    return {str(unit): group.to_numpy() for unit, group in pd.Series(times).groupby(units, dropna=False)}


def from_phy(folder: Path, needs_rate: bool) -> Stored:
    labels = [folder / f"spike_{name}.npy" for name in ("clusters", "templates")]
    if not exists(folder / "spike_times.npy") or not any(map(exists, labels)):
        raise InputError("a Kilosort or phy folder needs spike_times.npy and spike_clusters.npy")
    units, times = (
        load_array(UserFile(path, TableOptions(format="npy")))[0]
        for path in (next(filter(exists, labels)), folder / "spike_times.npy")
    )
    how = "a Kilosort or phy folder, with every cluster whatever its label"
    return Stored(by_unit(units, times), how, _sample_rate(folder / "params.py") if needs_rate else None)


def _sample_rate(params: Path) -> float:
    """The file is Python, and is read as text, never run."""
    with naming(params.name):
        found = _SAMPLE_RATE.findall(UserFile(params).utf8.decode()) if exists(params) else []
        if not found:
            raise InputError(f"there is no line such as sample_rate = 30000; {override('sample_rate')}")
    return float(found[-1])


def from_arrays(file: UserFile, units: str | None, segment: int | None) -> Stored:
    arrays = load_arrays(file)
    if "spike_indexes_seg0" in arrays:
        return _from_spikeinterface(arrays, segment)
    if is_from_pynapple(arrays):
        return _from_pynapple(file, arrays)
    singles = [name for name, value in arrays.items() if is_single(value) and not _is_named_as_a_unit(name)]
    if file.format == "npz":
        singles = [name for name in singles if units != "arrays" and name != "offsets"]
    lists = {name: value for name, value in arrays.items() if name not in singles} or arrays
    if rates := [name for name in arrays if _RATE_NAME.fullmatch(_field(name))]:
        lists.pop(rates[0], None)
    if len(lists) == 1:
        ((name, array),) = lists.items()
        stored = _from_one_array(name if file.format != "npy" else file.stem, array, units)
    else:
        stored = _from_several(lists, units)
    left_out = [name for name in arrays if name not in lists]
    return stored._replace(description=stored.description + f"; left out {listed(left_out)}" * bool(left_out))


def is_from_pynapple(arrays: dict[str, Any]) -> bool:
    return {"type", "start", "end"} <= set(arrays)


def _field(name: str) -> str:
    return name.rpartition(".")[2]


def _is_named_as_a_unit(name: str) -> bool:
    """MATLAB does not tell a train of one spike from a single number."""
    return _field(name)[-1:].isdecimal()


def _from_spikeinterface(arrays: dict[str, Any], segment: int | None) -> Stored:
    n_segments = sum(name.startswith("spike_indexes_seg") for name in arrays)
    if (segment is None and n_segments > 1) or not 0 <= (segment or 0) < n_segments:
        raise InputError(
            f"there are {n_segments} segment(s); {override('segment')} to one of them, counting from 0"
        )
    if missing := {"unit_ids", "sampling_frequency", f"spike_labels_seg{segment or 0}"} - set(arrays):
        raise InputError(f"this sorting of SpikeInterface lacks {listed(sorted(missing))}")
    trains = by_unit(*(arrays[f"spike_{part}_seg{segment or 0}"] for part in ("labels", "indexes")))
    silent = {str(unit): np.empty(0) for unit in arrays["unit_ids"]}
    rate = float(np.ravel(arrays["sampling_frequency"])[0])
    return Stored(silent | trains, "a sorting of SpikeInterface", rate)


def _from_pynapple(file: UserFile, arrays: dict[str, Any]) -> Stored:
    kind = str(np.ravel(arrays["type"])[0])
    if kind == "Ts":
        return Stored({file.stem: arrays["t"]}, "a Ts of pynapple", 1.0)
    if kind != "TsGroup":
        raise InputError(f"this is pynapple's {kind}, which holds no spikes; save a TsGroup or a Ts")
    silent = {str(unit): np.empty(0) for unit in arrays.get("keys", ())}
    return Stored(silent | by_unit(arrays["index"], arrays["t"]), "a TsGroup of pynapple", 1.0)


def _from_one_array(name: str, array: Any, units: str | None) -> Stored:
    if isinstance(array, list):
        cells = [cell for row in array for cell in (row if isinstance(row, list) else [row])]
        trains = {str(number): _train(f"{name}{{{number}}}", cell) for number, cell in enumerate(cells, 1)}
        return Stored(trains, f"one unit for each cell of {shown(name)}, counted from 1", captions=(name,))
    if hasattr(array, "toarray") or (array := np.asarray(array)).dtype.kind not in "iuf" or array.ndim > 2:
        raise InputError(
            f"{shown(name)} is not a list of spike times; a raster of 0 and 1 is read by measure or fit"
        )
    how = f"{array.dtype} array of shape {array.shape}"
    if units in ("columns", "lines") and array.ndim == 2:
        rows = array.T if units == "columns" else array
        trains = {str(at): row[~np.isnan(row)] for at, row in enumerate(rows)}
        return Stored(trains, f"{how}, whose {units} are units, filled up with NaN", captions=(name,))
    if array.ndim < 2 or 1 in array.shape[1:] or (len(array) == 1 and array.shape[1] > 2):
        return Stored({name: array.ravel()}, how, captions=(name,))
    if array.shape[1] != 2 or (array[:, 0] % 1).any():
        raise InputError(
            f"an array of shape {array.shape} is neither times nor rows of (unit number, time); {BY_COLUMN_OR_LINE}"
        )
    return Stored(by_unit(array[:, 0], array[:, 1]), how, captions=(name,))


def _train(name: str, value: Any) -> Any:
    if isinstance(value, list) or np.asarray(value).dtype.kind not in "iuf" or np.squeeze(value).ndim > 1:
        raise InputError(
            f"{shown(name)} is not a list of times; {override('variable')} to the array of spikes"
        )
    return np.ravel(value)


def _from_several(arrays: dict[str, Any], units: str | None) -> Stored:
    names = list(arrays)
    times = next((name for name in names if _TIMES_ARRAY.fullmatch(_field(name))), None)
    if times and units != "arrays":
        if isinstance(arrays[times], list) and any(map(np.ndim, arrays[times])):
            return _from_one_array(times, arrays[times], units)
        if "offsets" in arrays:
            if np.ndim(arrays["offsets"]) != 1 or arrays["offsets"][:1].tolist() != [0]:
                raise InputError("offsets must be a list that runs from 0 to the number of spikes")
            ends = arrays["offsets"][1:]
            trains = by_ends(arrays.get("names", range(len(ends))), arrays[times], ends)
            return Stored(trains, f"{times} cut at offsets", captions=(times,))
        labels = [name for name in names if _UNIT_ARRAY.fullmatch(_field(name))]
        labels = labels or list(filter(UNIT_NAME.search, names))
        if len(labels) != 1:
            raise InputError(
                f"beside {times} there must be offsets or one array of units, but the arrays are {listed(names)}; "
                f"{override('variable', times)} if it is one unit"
            )
        return Stored(by_unit(arrays[labels[0]], arrays[times]), f"{times} by {labels[0]}", captions=(times,))
    trains = {name: _train(name, value) for name, value in arrays.items()}
    if units != "arrays" and (cause := _why_not_trains(trains)):
        raise InputError(
            f"the arrays {listed(names)} do not seem to be one unit each, since {cause}; "
            f"{override('units', 'arrays')} if they are, or {override('variable')} to the one that holds the spikes"
        )
    return Stored(trains, "one array for each unit", captions=tuple(names[:1]))


def _why_not_trains(trains: dict[str, Any]) -> str:
    for name, times in trains.items():
        if _NOT_A_TRAIN.fullmatch(_field(name)):
            return f"one is named {shown(name)}"
        if 2 * len(np.unique(times)) < len(times):
            return f"{shown(name)} repeats its values"
    is_one_family = len({re.sub(r"\d+", "", name) for name in trains}) == 1
    is_unsorted = any((np.diff(times) < 0).any() for times in trains.values())
    is_table = is_unsorted and not is_one_family and len(set(map(len, trains.values()))) == 1
    return "they are equally long, and not all in order" if is_table else ""
