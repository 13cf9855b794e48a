"""Users' spike trains in seconds, whichever library holds them, and the epochs in which they were recorded.

No library is imported: its objects are known by the package that defines their class.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError

# A binned train is at least so many whole numbers that are out of order, and this many times as many as differ.
_FEWEST_BINS, _REPEATS_OF_BINS = 20, 5


class Trains(NamedTuple):
    by_unit: dict[Any, Floats]  # sorted
    is_recording: bool  # and not a single train
    epochs: Any  # those that the object itself states, or None


def package_of(thing: Any) -> str:
    return type(thing).__module__.partition(".")[0]


def in_seconds(times: Any) -> Any:
    """For quantities, as neo uses them, and timedeltas. Plain numbers are taken to be seconds already."""
    if hasattr(times, "dimensionality") and hasattr(times, "rescale"):
        try:
            return times.rescale("s").magnitude
        except ValueError:
            raise InputError(f"times must have a unit of time, got {times.dimensionality}") from None
    if getattr(getattr(times, "dtype", None), "kind", "") == "m":
        return np.asarray(times) / np.timedelta64(1, "s")
    if isinstance(times, list | tuple) and times and hasattr(times[0], "dimensionality"):
        return list(map(in_seconds, times))
    return times


def spike_trains(times: Any) -> Trains:
    times, epochs = _unpacked(times)
    is_recording = isinstance(times, Mapping)
    trains = {
        str(unit) if isinstance(unit, tuple) else unit: _train(f"the spike times of unit {unit}", given)
        for unit, given in (times.items() if is_recording else [(0, times)])
    }
    if not trains:
        raise InputError("the recording has no units")
    return Trains(trains, is_recording, epochs)


def _unpacked(times: Any) -> tuple[Any, Any]:
    """One train or a mapping of them, and their epochs."""
    package = package_of(times)
    if package == "pynapple":
        support = np.asarray(getattr(times, "time_support", ()))
        return times, support if len(
            support
        ) > 1 else None  # a single one is often just the first and last spike
    if package == "pynwb":
        return _from_pynwb(getattr(times, "units", times))
    if hasattr(times, "get_unit_spike_train"):
        if times.get_num_segments() > 1:
            raise InputError(
                "the sorting has several segments; choose one with spikeinterface.select_segment_sorting"
            )
        return {
            unit: times.get_unit_spike_train(unit, return_times=True) for unit in times.unit_ids.tolist()
        }, None
    if package == "neo" and not isinstance(times, np.ndarray):
        if hasattr(times, "segments"):
            raise InputError("this is a neo Block; choose one of its segments")
        times = list(getattr(times, "spiketrains", times))
    if isinstance(times, pd.DataFrame):
        return _from_frame(times), None
    if (
        isinstance(times, list | tuple)
        and len(times)
        and (package_of(times[0]) == "pynapple" or np.ndim(times[0]))
    ):
        return dict(enumerate(times)), None
    return times, None


def _from_pynwb(units: Any) -> tuple[dict[Any, Any], Any]:
    if "spike_times" not in getattr(units, "colnames", ()):
        raise InputError("this NWB object has no units with spike times")

    def by_unit(column: str) -> dict[Any, Any]:
        return {int(unit): units[column][row] for row, unit in enumerate(units.id[:])}

    return by_unit("spike_times"), by_unit("obs_intervals") if "obs_intervals" in units.colnames else None


def _from_frame(frame: pd.DataFrame) -> Any:
    if frame.shape[1] not in (1, 2):
        raise InputError(f"a data frame of spikes needs two columns, (unit, time), got {list(frame.columns)}")
    named = [at for at, name in enumerate(frame.columns) if "time" in str(name).lower()]
    at = named[0] if len(named) == 1 else frame.shape[1] - 1
    column = frame.iloc[:, at]
    return column if frame.shape[1] == 1 else dict(list(column.groupby(frame.iloc[:, 1 - at], dropna=False)))


def _train(name: str, given: Any) -> Floats:
    if package_of(given) == "pynapple":
        if hasattr(given, "d"):
            raise InputError(
                f"{name} are a {type(given).__name__}, which holds values at times; pass a Ts or a TsGroup, "
                "such as tsd.to_tsgroup() if the values name units, or Ts(tsd.t) if each time is a spike"
            )
        given = given.t
    train = checks.numbers(name, in_seconds(given))
    if train.ndim != 1:
        raise InputError(
            f"spike times must be one-dimensional, got shape {train.shape}; a recording is a list of trains"
        )
    if (train[1:] >= train[:-1]).all():
        return np.require(train, requirements=("C", "W"))
    is_whole = len(train) >= _FEWEST_BINS and train.min() >= 0 and not (train % 1).any()
    if is_whole and _REPEATS_OF_BINS * len(np.unique(train)) <= len(train):
        raise InputError(
            f"{name} look like counts in bins; pass np.repeat(bin_times, counts), or sort them if they are times"
        )
    return np.sort(train)


def checked_epochs(epochs: Any) -> Floats:
    """Rising rows of (start, stop). Those that overlap are joined."""
    rows = np.atleast_2d(checks.numbers("epochs", in_seconds(epochs)))
    if rows.ndim != 2 or rows.shape[1] != 2 or not len(rows):
        raise InputError(f"epochs must be rows of (start, stop), got shape {rows.shape}")
    if (backwards := rows[:, 1] < rows[:, 0]).any():
        raise InputError("an epoch stops before it starts: {:g} to {:g}".format(*rows[backwards.argmax()]))
    starts, stops = np.sort(rows, axis=0).T
    is_gap = starts[1:] > stops[:-1]
    return np.column_stack([starts[np.append(True, is_gap)], stops[np.append(is_gap, True)]])


def _epoch_of(times: Floats, epochs: Floats) -> Any:
    return np.maximum(epochs[:, 0].searchsorted(times, "right") - 1, 0)


def is_within(times: Floats, epochs: Floats) -> Any:
    starts, stops = epochs[_epoch_of(times, epochs)].T
    return (times >= starts) & (times <= stops) & (stops > starts)


def without_gaps(train: Floats, epochs: Floats) -> Floats:
    """The spikes within the epochs, on a clock that starts at 0 and stands still between them."""
    train, elapsed = train[is_within(train, epochs)], np.append(0, np.cumsum(epochs[:, 1] - epochs[:, 0]))
    epoch = _epoch_of(train, epochs)
    return np.minimum(train - epochs[epoch, 0] + elapsed[epoch], elapsed[epoch + 1])
