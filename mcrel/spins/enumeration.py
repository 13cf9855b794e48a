"""Counting all states of a general matrix.

With x = 1 for a spin that is down, E = E_up + 2d, where d sums the couplings of the pairs whose x differ. A few
spins are left out: the others are counted by d and by their local field at each of those, which is put back
afterwards. The cell of that histogram is a quadratic form in x, tabulated for ten spins and Gray-walked over the rest.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.core.errors import InputError
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays
from mcrel.engine.tasks import FLOAT_BYTES, Task
from mcrel.engine.work import Work
from mcrel.jit import hot_kernel, kernel
from mcrel.spectrum import Spectrum
from mcrel.spins.couplings import Couplings
from mcrel.spins.terms import Ladder

MAX_ENUMERATED = 42
MAX_LEVELS = 2**23
_ROUNDED_UP = 1.1  # so that advice shown to two digits is on the safe side
# Correctness: binned energies are summed in fixed point with so many bits, and a cell of the histogram has 32 bits.
FRACTION_BITS = 36
_MOST_PASSES_AT_ONCE = 2**21
# The rest bears on speed, and on the keys of stored tasks.
_TABULATED = 10
# So many spins are left out at most. Putting them back may take so many cells, and 2^-4 of the time of the counting.
_MOST_LEFT_OUT, _MOST_CELLS, _BITS_OF_SAVING = 7, 2**21, 4
# A task has at least the first number of passes and, beyond the fewest tasks, the second. Each keeps its own counts.
_SHORTEST_TASK, _USUAL_TASK, _FEWEST_TASKS, _MOST_TASKS, _LEVELS_OF_ALL_TASKS = 2**12, 2**19, 4, 256, 2**24


class _Form(NamedTuple):
    """cell = (constant + Σ linear_i x_i + Σ_(i<j) pairs_ij x_i x_j) >> shift"""

    constant: int
    linear: Integers
    pairs: Integers
    shift: int


class _Fold(NamedTuple):
    """The histogram has `width` values of d in each row. A row goes to the levels once for each of its `starts`."""

    width: int
    starts: Integers
    levels: int


class Counted(NamedTuple):
    round: Integers  # one number: the next pass
    counts: Integers  # by level


@dataclass(frozen=True, eq=False)
class Counting(Task[Counted]):
    """Counts by level the states of one range of iterations. `counted_spectrum` adds up such tasks."""

    parameters: dict[str, Any]
    levels: int
    first: int
    stop: int

    @property
    def about(self) -> dict[str, Any]:
        return {"role": "states"} | self.parameters

    @property
    def length(self) -> int:
        return self.stop - self.first

    @property
    def kept_memory(self) -> int:
        return FLOAT_BYTES * self.levels

    def start(self) -> Counted:
        return Counted(np.array(self.first), np.zeros(self.levels, np.int64))


@dataclass(frozen=True, eq=False)
class _Passes(Counting):
    """One iteration is one pass over all states of the tabulated spins."""

    form: _Form
    fold: _Fold

    first_budget = 2**15

    @property
    def key(self) -> str:
        return f"states/{self.parameters['model']}/{self.first}-{self.stop}"

    def step(self, state: Counted, budget: int) -> tuple[Counted, Arrays]:
        counts, stop = state.counts.copy(), int(state.round) + budget
        for first in range(stop - budget, stop, _MOST_PASSES_AT_ONCE):
            cells = np.zeros(len(self.fold.starts) * self.fold.width, np.uint32)
            _walk(self.form, first, min(first + _MOST_PASSES_AT_ONCE, stop), cells)
            _put_back(cells, self.fold, counts)
        return Counted(np.array(stop), counts), {}


def enumeration_recipe(couplings: Couplings, energy_bin: float | None, name: str) -> Recipe[Spectrum]:
    # The last spin is held up. It stands for the fields, or else halves the work by symmetry.
    matrix, copies = couplings.matrix.toarray(), 2
    if couplings.fields.any():
        matrix, copies = np.block([[matrix, couplings.fields[:, None]], [couplings.fields, 0]]), 1
    unit = couplings.unit or 1.0
    check_levels(np.abs(matrix).sum() / 2, unit, energy_bin)
    form, fold, ladder = (
        _binned(matrix * unit, energy_bin) if energy_bin else _whole(matrix.astype(np.int64), unit)
    )
    ranges = ranges_of_tasks(2 ** max(len(form.linear) - _TABULATED, 0), fold.levels)
    parameters = {"model": name, "copies": copies, "ladder": list(ladder), "energy_bin": energy_bin}
    return Recipe([_Passes(parameters, fold.levels, *ends, form, fold) for ends in ranges], counted_spectrum)


def check_levels(total_strength: float, unit: float, energy_bin: float | None) -> None:
    if (levels := total_strength * (2 * unit / energy_bin if energy_bin else 1)) > MAX_LEVELS:
        raise InputError(
            f"there could be {levels:.2g} levels, past the limit of {MAX_LEVELS:,}; "
            f"give an energy_bin of {2 * total_strength * unit / MAX_LEVELS * _ROUNDED_UP:.2g} or more"
        )


def ranges_of_tasks(passes: int, levels: int) -> list[tuple[int, int]]:
    wanted = max(_FEWEST_TASKS, min(passes // _USUAL_TASK, _LEVELS_OF_ALL_TASKS // levels))
    count = max(1, min(wanted, passes // _SHORTEST_TASK, _MOST_TASKS))
    return list(itertools.pairwise(passes * index // count for index in range(count + 1)))


def counted_spectrum(work: Work) -> Spectrum:
    counts = work.shared("copies") * np.asarray(sum(state["counts"].astype(float) for state in work.states()))
    energy, found = Ladder(*work.shared("ladder")).energies(len(counts)), counts > 0
    return Spectrum(energy[found], np.log(counts[found]), generic=False, energy_bin=work.shared("energy_bin"))


def _extremes(couplings: NDArray[np.generic]) -> tuple[int, int]:
    return int(np.minimum(couplings, 0).sum()), int(np.maximum(couplings, 0).sum())


def _broken_bonds(matrix: Integers) -> tuple[Integers, Integers]:
    """The linear and pair terms of d."""
    return matrix.sum(axis=1)[:-1], -2 * matrix[:-1, :-1]


def _binned(matrix: Floats, energy_bin: float) -> tuple[_Form, _Fold, Ladder]:
    """Energies in fixed point, so that no rounding builds up along the walk."""
    scaled = np.rint(matrix / energy_bin * 2**FRACTION_BITS).astype(np.int64)
    reach = (int(np.abs(scaled).sum()) // 2 >> FRACTION_BITS) + 2
    constant = ((2 * reach + 1) << FRACTION_BITS - 1) - int(scaled.sum()) // 2
    form = _Form(constant, *_broken_bonds(2 * scaled), FRACTION_BITS)
    levels = 2 * reach + 1
    return form, _Fold(levels, np.zeros((1, 1), np.int64), levels), Ladder(energy_bin, -reach, 1)


def _whole(matrix: Integers, unit: float) -> tuple[_Form, _Fold, Ladder]:
    order = np.append(np.argsort(np.abs(matrix[:-1]).sum(axis=1), kind="stable"), len(matrix) - 1)
    matrix = matrix[np.ix_(order, order)]

    def ranges(out: int) -> list[tuple[int, int]]:
        """Of d among the others, and of their local field at each spin that is left out."""
        return [_extremes(np.triu(matrix[out:, out:])), *(_extremes(row[out:-1]) for row in matrix[:out])]

    def affordable(out: int) -> bool:
        cells = math.prod(high - low + 1 for low, high in ranges(out))
        return cells <= _MOST_CELLS and cells << out <= 2 ** (len(matrix) - out - _BITS_OF_SAVING)

    out = len(list(itertools.takewhile(affordable, range(1, _MOST_LEFT_OUT + 1))))
    lows, highs = np.array(ranges(out)).T
    sizes = highs - lows + 1
    strides = np.cumprod([1, *sizes[:-1]])
    linear, pairs = _broken_bonds(matrix[out:, out:])
    form = _Form(int(-strides @ lows), linear + strides[1:] @ matrix[:out, out:-1], pairs, 0)

    least, most = _extremes(np.triu(matrix))
    down = np.arange(2**out)[:, None] >> np.arange(out) & 1
    own = down @ matrix[:out].sum(axis=1) - ((down @ matrix[:out, :out]) * down).sum(axis=1)
    local_fields = np.arange(math.prod(sizes[1:]))[:, None] * sizes[0] // strides[1:] % sizes[1:] + lows[1:]
    fold = _Fold(int(sizes[0]), lows[0] - least + own + local_fields @ (1 - 2 * down.T), most - least + 1)
    return form, fold, Ladder(float(unit), float(2 * least - matrix.sum() // 2), 2)


@kernel
def _walk(form: _Form, first: int, stop: int, cells: NDArray[np.uint32]) -> None:
    spins, low = len(form.linear), min(len(form.linear), _TABULATED)
    # Row i of `local_fields` is what spin i adds to the form when it goes down, by the state of the tabulated spins.
    values, local_fields = np.empty(1 << low, np.int64), np.empty((spins, 1 << low), np.int64)
    values[0] = form.constant
    for i in range(spins):
        local_fields[i, 0] = form.linear[i]
        for j in range(low):
            for x in range(1 << j):
                local_fields[i, x + (1 << j)] = local_fields[i, x] + form.pairs[i, j]
        for x in range(1 << i if i < low else 0):
            values[x + (1 << i)] = values[x] + local_fields[i, x]
    code = 0
    for turn in range(first, stop):
        gray = turn ^ turn >> 1  # it differs from the last in one spin, except at the start
        for i in range(low, spins):
            if ((code ^ gray) >> i - low) & 1:
                code ^= 1 << i - low
                mutual = 0
                for j in range(low, spins):
                    mutual += form.pairs[i, j] * ((code >> j - low) & 1)
                _shift(values, local_fields[i], mutual, (code >> i - low) & 1)
        _count(values, form.shift, cells)


@hot_kernel
def _shift(values: Integers, local_fields: Integers, mutual: int, goes_down: int) -> None:
    for x in range(len(values)):
        values[x] += local_fields[x] + mutual if goes_down else -local_fields[x] - mutual


@hot_kernel
def _count(values: Integers, shift: int, cells: NDArray[np.uint32]) -> None:
    for x in range(len(values)):
        cells[np.uint64(values[x] >> shift)] += np.uint32(1)


@hot_kernel
def _put_back(cells: NDArray[np.uint32], fold: _Fold, counts: Integers) -> None:
    for row in range(len(fold.starts)):
        for start in fold.starts[row]:
            for d in range(fold.width):
                counts[np.uint64(start + d)] += cells[np.uint64(row * fold.width + d)]
