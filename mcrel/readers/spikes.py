"""Spike times and positions, from text, NumPy files, NWB, and Kilosort or phy folders."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd

from mcrel.base import checks
from mcrel.base.checks import Floats
from mcrel.base.errors import InputError, naming
from mcrel.readers.arrays import read_array, reading_numpy
from mcrel.readers.numbers import mostly_numeric
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.table import SAMPLE_ROWS, Table, read_table
from mcrel.readers.text import FilePath, open_text

Trains = dict[str, Any]
_TIME_NAME = re.compile(r"time|^t$|^sec|^spikes?$", re.IGNORECASE)
_UNIT_NAME = re.compile(r"unit|neuron|cell|cluster|^id$", re.IGNORECASE)
_SAMPLE_RATE = re.compile(r"^sample_rate\s*=\s*(\d[\d_]*\.?\d*(?:[eE]\+?\d+)?)\s*(?:#.*)?$", re.MULTILINE)
_NWB_ENDINGS = (".nwb", ".h5", ".hdf5")
_UNIT_ARRAY = re.compile(r"(spike_)?(unit|neuron|cell|cluster|id)(_?id)?s?", re.IGNORECASE)
_POSITION_KEYS = (("post", "posx", "posy"), ("t", "x", "y"), ("time", "x", "y"), ("t", "x"), ("time", "x"))


class Recording(NamedTuple):
    """Times in seconds by unit, and one line that says how they were read."""

    trains: dict[str, Floats]
    description: str


def read_spikes(
    path: FilePath, options: TableOptions = DETECT, *, sample_rate: float | None = None
) -> Recording:
    """With `sample_rate`, the stored times are numbers of samples. `options.columns` is (unit, time), or (time)."""
    path = Path(path)
    if path.name == "spike_times.npy" and (path.parent / "params.py").exists():
        path = path.parent
    if path.is_dir() or path.suffix.lower() in (".npy", ".npz", *_NWB_ENDINGS):
        with naming(path):
            options.check_unused("binary files of spikes")
    if path.is_dir():
        trains, how = _from_phy(path), "a Kilosort or phy folder, with every cluster whatever its label"
        sample_rate = _sample_rate(path / "params.py") if sample_rate is None else sample_rate
    elif path.suffix.lower() == ".npz":
        trains, how = _from_npz(path)
    elif is_nwb(path):
        trains, how = _from_nwb(path), "NWB units, by id"
    elif path.suffix.lower() == ".npy":
        trains, how = _from_npy(path)
    else:
        trains, how = _from_text(path, options)
    rate = 1.0 if sample_rate is None else checks.real("sample_rate", sample_rate, positive=True)
    with naming(path):
        trains = {
            unit: checks.numbers(f"the times of unit {unit}", times) / rate for unit, times in trains.items()
        }
    counted = f"{len(trains):,} unit(s), {sum(map(np.size, trains.values())):,} spikes"
    return Recording(
        trains, f"{how}; {counted}, {f'in samples at {rate:g} Hz' if sample_rate else 'in seconds'}"
    )


def read_epochs(path: FilePath) -> tuple[Any, str]:
    """The times at which units were recorded, as `analysis.rank_units` takes them, and a line that describes them.

    Parameters
    ----------
    path
        A table or .npy file with rows of (start, stop) in seconds. An NWB file gives the `obs_intervals` of each of its
        units, or None if it has none.

    Examples
    --------
    >>> read_epochs("trials.csv")[0].shape  # doctest: +SKIP
    (40, 2)
    """
    if not is_nwb(path):
        return read_array(path)
    with naming(path), _opened_nwb(Path(path)) as file:
        if "units/obs_intervals" not in file:
            return None, "no obs_intervals"
        parts = (file[f"units/{name}"][:] for name in ("id", "obs_intervals", "obs_intervals_index"))
        return _by_ends(*parts), "epochs from each unit's obs_intervals"


def is_nwb(path: FilePath) -> bool:
    return Path(path).suffix.lower() in _NWB_ENDINGS


def read_positions(path: FilePath) -> tuple[Floats, str]:
    """Rows of (time, x) or (time, x, y). In text, an empty or NaN cell marks an untracked time.

    A column whose header names the time may stand anywhere.
    """
    if Path(path).suffix.lower() == ".npy":
        return read_array(path)
    if Path(path).suffix.lower() != ".npz":
        table = read_table(path)
        tracked = ~np.isin(np.char.lower(table.texts.astype(str)), ["", "nan", "na"])[table.codes].any(axis=1)
        kept = replace(table, codes=table.codes[tracked], lines=table.lines[tracked])
        order = sorted(range(len(table.names)), key=lambda at: not _TIME_NAME.search(table.names[at]))
        note = f"times from column {table.names[order[0]]!r}; {np.count_nonzero(~tracked):,} untracked"
        return kept.numbers()[:, order], f"{table.description}; {note}"
    with reading_numpy(path), np.load(path) as file:
        keys = next((keys for keys in _POSITION_KEYS if set(keys) <= set(file)), None)
        if keys is None:
            raise InputError(
                f"positions need the arrays t, x, y or post, posx, posy, but there are {list(file)}"
            )
        columns = [
            np.mean([file[name].ravel() for name in (key, f"{key}2") if name in file], axis=0) for key in keys
        ]
        return np.column_stack(columns), ", ".join(keys) + (
            ", the mean of two LEDs" if f"{keys[1]}2" in file else ""
        )


def _by_unit(units: Any, times: Any) -> Trains:
    units, times = np.ravel(units), np.ravel(times)
    if len(units) != len(times):
        raise InputError(f"there are {len(times):,} times but {len(units):,} units for them")
    return {str(unit): group.to_numpy() for unit, group in pd.Series(times).groupby(units, dropna=False)}


def _by_ends(names: Any, times: Any, ends: Any) -> Trains:
    edges, names = np.append(0, ends).astype(np.int64), np.asarray(names).astype(str).tolist()
    if len(set(names)) != len(ends) or edges[-1] != len(times) or (np.diff(edges) < 0).any():
        raise InputError(
            f"the index of units does not fit {len(times):,} spikes and {len(set(names)):,} names"
        )
    return dict(zip(names, np.split(times, edges[1:-1]), strict=False))


def _from_phy(folder: Path) -> Trains:
    with reading_numpy(folder):
        labels = [folder / f"spike_{name}.npy" for name in ("clusters", "templates")]
        if not (folder / "spike_times.npy").exists() or not any(map(Path.exists, labels)):
            raise InputError("a Kilosort or phy folder needs spike_times.npy and spike_clusters.npy")
        return _by_unit(np.load(next(filter(Path.exists, labels))), np.load(folder / "spike_times.npy"))


def _sample_rate(params: Path) -> float:
    """The file is Python, and is read as text, never run."""
    with naming(params):
        found = _SAMPLE_RATE.findall(open_text(params).read()) if params.exists() else []
        if not found:
            raise InputError(f"there is no line such as sample_rate = 30000; {override('sample_rate')}")
    return float(found[-1])


@contextmanager
def _opened_nwb(path: Path) -> Iterator[h5py.File]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except (OSError, KeyError) as error:
        raise InputError(f"this is not an NWB file with spike times in /units: {error}") from None


def _from_nwb(path: Path) -> Trains:
    with naming(path), _opened_nwb(path) as file:
        return _by_ends(*(file[f"units/{name}"][:] for name in ("id", "spike_times", "spike_times_index")))


def _from_npz(path: Path) -> tuple[Trains, str]:
    with reading_numpy(path), np.load(path) as file:
        times = next((name for name in ("times", "spike_times", "time") if name in file), None)
        units = list(filter(_UNIT_ARRAY.fullmatch, file)) or list(filter(_UNIT_NAME.search, file))
        if times and "offsets" in file:
            if file["offsets"].ndim != 1 or file["offsets"][:1].tolist() != [0]:
                raise InputError("offsets must be a list that runs from 0 to the number of spikes")
            ends = file["offsets"][1:]
            return _by_ends(file.get("names", range(len(ends))), file[times], ends), f"{times} cut at offsets"
        if times and len(units) == 1:
            return _by_unit(file[units[0]], file[times]), f"{times} by {units[0]}"
        if times and len(file) > 1:
            raise InputError(
                f"beside {times} there must be offsets or one array of units, but the arrays are {list(file)}"
            )
        return dict(file), "one array for each unit"


def _from_npy(path: Path) -> tuple[Trains, str]:
    array, description = read_array(path)
    with naming(path):
        if array.ndim == 1 or array.shape[1:] == (1,):
            return {path.stem: array.ravel()}, description
        if array.shape[1:] != (2,) or (array[:, 0] % 1).any():
            raise InputError(
                f"an array of shape {array.shape} is neither times nor rows of (unit number, time)"
            )
        return _by_unit(array[:, 0].astype(np.int64), array[:, 1]), description


def _from_text(path: Path, options: TableOptions) -> tuple[Trains, str]:
    table = read_table(path, options)
    if table.must_be_decimals and options == DETECT:
        table = read_table(path, replace(options, decimal=","))
    if len(table.names) == 1:
        return {Path(path.name.removesuffix(".gz")).stem: table.numbers()[:, 0]}, table.description
    with naming(path):
        unit, time = (0, 1) if len(options.columns or ()) == 2 else _unit_and_time(table)
    how = f"{table.description}; units from column {table.names[unit]!r}, times from {table.names[time]!r}"
    times = replace(table, names=(table.names[time],), codes=table.codes[:, [time]]).numbers()
    return _by_unit(table.texts[table.codes[:, unit]], times), how


def _unit_and_time(table: Table) -> tuple[int, int]:
    columns, head = range(len(table.names)), table.texts[table.codes[:SAMPLE_ROWS]].T
    numeric = [at for at in columns if mostly_numeric(head[at])]
    fractional = [at for at in numeric if not all(re.fullmatch(r"-?\d+([.,]0*)?", cell) for cell in head[at])]
    times = [at for at in columns if _TIME_NAME.search(table.names[at])] or fractional or numeric
    others = [at for at in columns if at not in times]
    units = others if len(others) == 1 else [at for at in others if _UNIT_NAME.search(table.names[at])]
    if len(times) != 1 or len(units) != 1:
        raise InputError(
            f"line {table.lines[0]}: it is unclear which columns are the unit and the time; {override('columns')} "
            f"to those two in that order, or {override('decimal')} if each line is one time with a decimal comma"
        )
    return units[0], times[0]
