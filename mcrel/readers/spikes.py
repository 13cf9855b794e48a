"""Spike times, in seconds, from any file that holds them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, naming_its_file, warn
from mcrel.core.faults import exists, is_folder
from mcrel.core.labels import row_keys
from mcrel.readers import doubts, nwb
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.numbers import mostly_numeric
from mcrel.readers.options import DETECT, TableOptions, override
from mcrel.readers.spike_arrays import BY_COLUMN_OR_LINE, UNIT_NAME, Stored, by_unit, from_arrays, from_phy
from mcrel.readers.table import Table, table_of
from mcrel.readers.text import FilePath, shown
from mcrel.readers.times import TIME_NAME, doubt_about_unit, is_missing, ticks_a_second

UNIT_LAYOUTS = ("columns", "lines", "arrays")
_WHOLE = re.compile(r"-?\d+([.,]0*)?")
_EXPONENT_FORM = re.compile(r"-?\d\.\d+e[-+]\d+")
_SITE_NAME = re.compile(
    r"(?i)chan|^ch$|trode|^tt$|probe|shank|group|site|well|session|animal|subject|mouse|area|region"
)
_FEWEST_UNITS = 5  # from which a spike each is no coincidence


class Recording(NamedTuple):
    """Times in seconds by unit, and one line that says how they were read."""

    trains: dict[str, Floats]
    description: str


@naming_its_file
def read_spikes(
    path: FilePath,
    options: TableOptions = DETECT,
    *,
    sample_rate: float | None = None,
    time_unit: str | None = None,
    units: str | None = None,
    segment: int | None = None,
) -> Recording:
    """The spike trains of a recording.

    Parameters
    ----------
    path
        A table, a workbook or JSON; a file of NumPy, MATLAB, SpikeInterface, pynapple or NWB; or a Kilosort or phy
        folder.
    options
        What is not to be detected. `columns` is (time), or the columns that name the unit and then the time.
    sample_rate
        In Hz, if the stored times are numbers of samples.
    time_unit
        Of the stored times: "s", "ms", "us", "ns" or "min". By default they are seconds.
    units
        "columns", "lines" or "arrays", if each of those is one unit.
    segment
        The segment to take from a sorting of SpikeInterface, counting from 0.

    Returns
    -------
    Recording

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("spikes.csv").write_text("unit,time\\na,120\\nb,250\\na,900")
    >>> read_spikes("spikes.csv", time_unit="ms").trains
    {'a': array([0.12, 0.9 ]), 'b': array([0.25])}
    """
    if sample_rate is not None and time_unit is not None:
        raise InputError("give a sample rate or a unit of time, not both")
    given = ticks_a_second(time_unit)
    if sample_rate is not None:
        given = checks.real("sample_rate", sample_rate, positive=True)
    units = units and checks.choice("units", units, UNIT_LAYOUTS)
    path = Path(path)
    if path.name == "spike_times.npy" and exists(path.parent / "params.py"):
        path = path.parent
    stored = _stored(path, options, units, segment, needs_rate=given is None)
    rate = given or stored.rate or 1.0
    trains = {
        unit: checks.numbers(f"the times of unit {unit}", times) / rate
        for unit, times in stored.trains.items()
    }
    n_spikes = sum(map(np.size, trains.values()))
    if not (given or stored.rate) and trains:
        times = np.concatenate(list(map(np.ravel, trains.values())))
        if doubt := doubt_about_unit(stored.captions, times):
            warn(f"{path}: {doubt}; {override('time_unit')}, or {override('sample_rate')}")
    if n_spikes == len(trains) >= _FEWEST_UNITS:
        warn(
            f"{path}: every spike is a unit of its own; {override('columns')} to the unit and the time, or to the time"
        )
    unit = f"in {time_unit}" if time_unit else f"in samples at {rate:g} Hz" if rate != 1 else "in seconds"
    return Recording(trains, f"{stored.description}; {len(trains):,} unit(s), {n_spikes:,} spikes, {unit}")


def _stored(
    path: Path, options: TableOptions, units: str | None, segment: int | None, needs_rate: bool
) -> Stored:
    if is_folder(path):
        options.check_unused("binary files of spikes")
        return from_phy(path, needs_rate)
    file = recognised(path, options, "spikes", (*TABLES, "nwb"))
    if segment is not None and (file.format != "npz" or "spike_indexes_seg0.npy" not in file.members()):
        raise InputError("segment is for the files of SpikeInterface")
    if file.format in (*ARRAYS, "nwb"):
        options.check_unused("binary files of spikes", but=("variable",))
    if file.format in ARRAYS:
        return from_arrays(file, units, segment)
    if file.format == "nwb":
        trains, place = nwb.read_column(file, "spike_times")
        return Stored(trains or {}, f"NWB units in /{place}, by id", 1.0)
    return _one_unit_each(file, units) if units else _from_rows(file)


def _one_unit_each(file: UserFile, units: str) -> Stored:
    if units == "lines":
        file.options = replace(file.options, transpose=True)
    table = table_of(file)
    if len(set(table.names)) < len(table.names):
        raise InputError(f"several units have the same name; if the first row is data, {override('header')}")
    names, places = table.names, np.array(table.places)
    if not table.has_header and file.options.columns is None:  # an empty line or column is a silent unit
        if units == "lines" and places[0] and file.options.skip_rows is None:
            file.warn(
                f"the first line is blank, and is passed; if it is a silent unit, {override('skip_rows', 0)}"
            )
        names = tuple(map(str, places - places[0] * (file.options.skip_rows != 0)))
    filled = ~is_missing(table)
    trains = {name: table.rows(filled[:, at]).column(at) for at, name in enumerate(names)}
    return Stored(trains, f"{table.description}; one unit each", captions=table.captions)


def _from_rows(file: UserFile) -> Stored:
    table = table_of(file, advice=BY_COLUMN_OR_LINE)
    if table.must_be_decimals and file.options == DETECT:
        file.options = replace(file.options, decimal=",")
        table = table_of(file)
    if len(table.names) == 1:
        return Stored({file.stem: table.column(0)}, table.description, captions=table.captions)
    *units, time = range(len(table.names)) if file.options.columns else _unit_and_time(table)
    doubts.of_last_labels(file, table)
    for at, name in enumerate(table.names):
        if _SITE_NAME.search(name) and at != time and _distinct(table, at, *units) > _distinct(table, *units):
            both = ",".join(table.names[one] for one in (at, *units, time))
            file.warn(
                f"one unit has several values of {shown(name)}; if they part units, {override('columns', both)}"
            )
    named = " and ".join(repr(table.names[at]) for at in units)
    how = f"{table.description}; units from column {named}, times from {table.names[time]!r}"
    labels = table.texts[table.codes[:, units[0]]]
    for at in units[1:]:
        labels = labels + "/" + table.texts[table.codes[:, at]]
    if len(units) == 1 and all(map(_EXPONENT_FORM.fullmatch, table.head[:, units[0]])):
        labels = table.column(units[0])  # as from numpy.savetxt
    return Stored(by_unit(labels, table.column(time)), how, captions=(table.names[time], *table.comments))


def _distinct(table: Table, *columns: int) -> int:
    return len(np.unique(row_keys(table.codes[:, columns])))


def _unit_and_time(table: Table) -> tuple[int, int]:
    def is_whole(cell: str) -> bool:
        return bool(float(cell).is_integer() if _EXPONENT_FORM.fullmatch(cell) else _WHOLE.fullmatch(cell))

    columns, head = range(len(table.names)), table.head.T
    numeric = [at for at in columns if mostly_numeric(head[at])]
    fractional = [at for at in numeric if not all(map(is_whole, head[at]))]
    times = [at for at in columns if TIME_NAME.search(table.names[at])] or fractional or numeric
    others = [at for at in columns if at not in times]
    units = others if len(others) == 1 else [at for at in others if UNIT_NAME.search(table.names[at])]
    if len(times) != 1 or len(units) != 1:
        raise InputError(
            f"line {table.lines[0]}, {shown(', '.join(head[:, 0]))}: it is unclear which columns are the unit and the "
            f"time; {override('columns')} to those two in that order, {BY_COLUMN_OR_LINE}"
            + f", or {override('decimal')} if each line is one time with a decimal comma"
            * table.may_be_decimals
        )
    return units[0], times[0]
