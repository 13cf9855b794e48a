"""Units of time, and the files that go with spikes: epochs and positions."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError, naming_its_file
from mcrel.core.faults import is_file
from mcrel.readers import doubts, nwb
from mcrel.readers.arrays import numbers_in
from mcrel.readers.binary import load_arrays
from mcrel.readers.files import ARRAYS, TABLES, UserFile, recognised
from mcrel.readers.options import DETECT, TableOptions, advising_flags_of, override
from mcrel.readers.spike_arrays import is_from_pynapple
from mcrel.readers.table import Table, table_of
from mcrel.readers.text import FilePath, listed, shown

TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9, "min": 1 / 60}
TIME_NAME = re.compile(r"time|^t$|^t[_ ]|^m?sec|^ms$|^spikes?$", re.IGNORECASE)
_OTHER_UNIT = re.compile(
    r"(?<![A-Za-z])(?<!\d )(?i:[mµμun]s(ecs?)?|(milli|micro|nano)sec\w*|minutes|samples?|ticks|frames)(?![A-Za-z])"
    r"|(?<=[a-z])Ms\b"
)
_POSITION_KEYS = (("post", "posx", "posy"), ("t", "x", "y"), ("time", "x", "y"), ("t", "x"), ("time", "x"))
# So many whole numbers that reach so far are likelier ticks than seconds.
_FEWEST_WHOLE_TIMES, _LONG_IN_SECONDS = 10, 5000


def ticks_a_second(time_unit: str | None) -> float | None:
    return TICKS_A_SECOND[checks.choice("time_unit", time_unit, TICKS_A_SECOND)] if time_unit else None


def doubt_about_unit(captions: Iterable[str], times: Floats) -> str:
    """Why times that are taken for seconds may be none. `captions` are the header and comments above them."""
    if caption := next(filter(_OTHER_UNIT.search, captions), None):
        return f"the times are read as seconds, but {shown(caption)} names another unit"
    if times.size >= _FEWEST_WHOLE_TIMES and times.max() > _LONG_IN_SECONDS and not (times % 1).any():
        return f"the times are read as seconds, but all are whole numbers, up to {times.max():,.0f}"
    return ""


def is_missing(table: Table) -> NDArray[np.bool_]:
    return np.array([text.lower() in ("", "nan", "na") for text in table.texts])[table.codes]


@advising_flags_of("epochs")
@naming_its_file
def read_epochs(
    path: FilePath, options: TableOptions = DETECT, *, time_unit: str | None = None
) -> tuple[Any, str]:
    """The times at which units were recorded, as `analysis.rank_units` takes them.

    Parameters
    ----------
    path
        A table or an array with rows of (start, stop), or a file of pynapple. An NWB file gives the `obs_intervals`
        of each of its units, or None if it has none.
    options
        What is not to be detected. `columns` is (start, stop).
    time_unit
        Of a table or an array: "s", "ms", "us", "ns" or "min". By default they are in seconds.

    Returns
    -------
    tuple
        The epochs in seconds, and a line that says how they were read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("trials.csv").write_text("start,stop\\n0,60\\n90,150")
    >>> read_epochs("trials.csv")[0].tolist()
    [[0.0, 60.0], [90.0, 150.0]]
    """
    file = recognised(path, options, "epochs", (*TABLES, "nwb"))
    if (own := _own_epochs(file))[0] is not None or file.format == "nwb":
        options.check_unused("the epochs of a recording", but=("variable",) * (file.format == "nwb"))
        return own
    captions: tuple[str, ...] = ()
    if file.format in ARRAYS:
        epochs, description = numbers_in(file)
    else:
        table = table_of(file)
        table.refuse_text()
        epochs, description, captions = table.numbers(), table.description, table.captions
    # Epochs are often whole seconds, so their values say nothing of the unit.
    return epochs / _rate(file, time_unit, captions, np.empty(0)), description


@naming_its_file
def epochs_of_recording(path: FilePath, options: TableOptions) -> tuple[Any, str]:
    """Those that a file of spikes holds itself, or None. Only a file that can be read twice is asked."""
    file = UserFile(path, options)
    if not is_file(file.path):
        return None, ""
    if options.format is None:
        file.recognise_binary()
    return _own_epochs(file)


def _own_epochs(file: UserFile) -> tuple[Any, str]:
    if file.format == "nwb":
        epochs = nwb.read_column(file, "obs_intervals")[0]
        return epochs, "no obs_intervals" if epochs is None else "epochs from each unit's obs_intervals"
    is_of_pynapple = file.format == "npz" and "type.npy" in file.members()
    if is_of_pynapple and is_from_pynapple(arrays := load_arrays(file)):
        return np.column_stack([arrays["start"], arrays["end"]]), "epochs from pynapple's time support"
    return None, ""


@advising_flags_of("positions")
@naming_its_file
def read_positions(
    path: FilePath, options: TableOptions = DETECT, *, time_unit: str | None = None
) -> tuple[Floats, str]:
    """Where an animal was, as `analysis.spatial_information` takes it.

    Parameters
    ----------
    path
        A table or an array with rows of (time, x) or (time, x, y). A column whose header names the time may stand
        anywhere, and an empty or NaN cell marks an untracked time. A .npz or MATLAB file may have the arrays t, x and
        y, or post, posx and posy.
    options
        What is not to be detected. `columns` is (time, x) or (time, x, y).
    time_unit
        "s", "ms", "us", "ns" or "min". By default the times are in seconds.

    Returns
    -------
    tuple
        The rows, with times in seconds, and a line that says how they were read.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("track.csv").write_text("x,time\\n5,0\\n4,20")
    >>> read_positions("track.csv", time_unit="ms")[0].tolist()
    [[0.0, 5.0], [0.02, 4.0]]
    """
    file = recognised(path, options, "positions", TABLES)
    captions: tuple[str, ...] = ()
    if file.format in ARRAYS:
        rows, description = _named_positions(file) or numbers_in(file)
    else:
        table = table_of(file)
        table.refuse_text()
        tracked = ~is_missing(table).any(axis=1)
        order = sorted(range(len(table.names)), key=lambda at: not TIME_NAME.search(table.names[at]))
        note = f"times from column {table.names[order[0]]!r}; {np.count_nonzero(~tracked):,} untracked"
        rows, description = table.rows(tracked).numbers()[:, order], f"{table.description}; {note}"
        captions = (table.names[order[0]], *table.comments)
        doubts.of_points(file, [table.names[at] for at in order[1:]], rows[:, 1:])
    if rows.ndim == 2 and (rate := _rate(file, time_unit, captions, rows[:, 0])) != 1:
        rows = np.column_stack([rows[:, 0] / rate, rows[:, 1:]])
    return rows, description


def _named_positions(file: UserFile) -> tuple[Floats, str] | None:
    if file.format not in ("npz", "mat") or file.options not in (DETECT, TableOptions(format=file.format)):
        return None
    arrays = load_arrays(file)
    if is_from_pynapple(arrays) and "d" in arrays:
        return np.column_stack([arrays["t"], arrays["d"]]), "a time series of pynapple"
    keys = next((keys for keys in _POSITION_KEYS if set(keys) <= set(arrays)), None)
    if len(arrays) == 1:
        return None
    if keys is None:
        raise InputError(
            f"positions need the arrays t, x, y or post, posx, posy, but there are {listed(list(arrays))}; "
            f"if one of those has all the columns, {override('variable')}"
        )
    leds = [
        [np.ravel(arrays[name]) for name in (key, f"{key}2") if np.size(arrays.get(name, ()))] for key in keys
    ]
    if len({len(led) for both in leds for led in both}) != 1 or not all(leds):
        raise InputError(f"the arrays {', '.join(keys)} must be equally long")
    columns = [np.mean(both, axis=0) for both in leds]
    return np.column_stack(columns), ", ".join(keys) + ", the mean of two LEDs" * (len(leds[1]) == 2)


def _rate(file: UserFile, time_unit: str | None, captions: Iterable[str], times: Floats) -> float:
    if time_unit is None and (doubt := doubt_about_unit(captions, times)):
        file.warn(f"{doubt}; {override('time_unit')}")
    return ticks_a_second(time_unit) or 1.0
