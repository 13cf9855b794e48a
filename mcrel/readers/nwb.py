"""The units of an NWB file, wherever it keeps them."""

import io
from collections import Counter
from typing import Any

import h5py
import numpy as np

from mcrel.core.errors import InputError
from mcrel.readers.files import UserFile
from mcrel.readers.options import override
from mcrel.readers.text import check_unpacked, listed

_USUAL_PLACE = "units"


def read_column(file: UserFile, column: str) -> tuple[dict[str, Any] | None, str]:
    """A ragged column of the table of units, by unit, or `None` if there is no such column; and the table's place."""
    with file.for_library() as stream, h5py.File(stream) as nwb:
        place = _place_of_units(file, nwb, is_quiet=column != "spike_times")
        table = nwb[place]
        if column not in table:
            return None, place
        parts = table["id"], table[column], table[f"{column}_index"]
        check_unpacked(sum(part.nbytes for part in parts), stream.seek(0, io.SEEK_END))
        ids, values, ends = (part[:] for part in parts)
    names = np.asarray(ids).astype(str).tolist()
    uses = Counter(names)
    names = [name if uses[name] == 1 else f"{name} (row {row})" for row, name in enumerate(names)]
    return by_ends(names, values, ends), place


def by_ends(names: Any, times: Any, ends: Any) -> dict[str, Any]:
    edges, names = np.append(0, ends).astype(np.int64), np.asarray(names).astype(str).tolist()
    if len(set(names)) != len(ends) or edges[-1] != len(times) or (np.diff(edges) < 0).any():
        raise InputError(
            f"the index of units does not fit {len(times):,} spikes and {len(set(names)):,} names"
        )
    return dict(zip(names, np.split(times, edges[1:-1]), strict=False))


def _place_of_units(file: UserFile, nwb: h5py.File, *, is_quiet: bool) -> str:
    names: list[str] = []
    nwb.visit(names.append)
    places = [name.rpartition("/")[0] or "/" for name in names if name.split("/")[-1] == "spike_times_index"]
    if not places:
        raise InputError("this NWB file has no table of units with spike times")
    if (chosen := file.options.variable) is not None:
        if chosen.strip("/") not in places:
            raise InputError(f"there is no table of units {chosen!r} among {listed(places)}")
        return chosen.strip("/")
    choice = f"there are several tables of units, {', '.join(places)}; {override('variable')} to choose one"
    if len(places) > 1 and _USUAL_PLACE not in places:
        raise InputError(choice)
    if len(places) > 1 and not is_quiet:
        file.warn(f"only /{_USUAL_PLACE} is read, but {choice}")
    return places[0] if len(places) == 1 else _USUAL_PLACE
