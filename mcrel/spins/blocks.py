"""Spins that are exchangeable within blocks. A state's energy then depends on each block's magnetisation alone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from mcrel.core.checks import Floats, Integers
from mcrel.engine.recipe import Recipe
from mcrel.engine.tasks import Calculation
from mcrel.engine.threads import stop_if_abandoned
from mcrel.engine.work import Work
from mcrel.jit import kernel
from mcrel.spectrum import Spectrum, merge_levels
from mcrel.spins.couplings import Couplings

MAX_COMBINATIONS = 3 * 10**8
_MERGED_AT_ONCE = 2**22  # it bears only on memory and speed
_BYTES_A_COMBINATION = 64  # while it is merged, as measured


class ListedLevels(NamedTuple):
    energy: Floats
    log_degeneracy: Floats


class Blocks(NamedTuple):
    sizes: Integers
    couplings: Floats  # between two different spins of these blocks
    fields: Floats

    @property
    def combinations(self) -> int:
        return math.prod(size + 1 for size in self.sizes.tolist())

    def memory(self, levels: float = math.inf) -> int:
        """Of `block_levels`, if it can find no more than so many levels."""
        listed = self.combinations if self.fields.any() else self.combinations // 2
        return _BYTES_A_COMBINATION * int(min(listed, levels + _MERGED_AT_ONCE))


def find_blocks(couplings: Couplings) -> Blocks | None:
    """None if there are too many combinations of magnetisations."""
    members: list[list[int]] = []
    rows: list[Floats] = []
    for spin in range(couplings.n):
        row = couplings.matrix[[spin]].toarray()[0]
        for block, first_row in zip(members, rows, strict=True):
            differences = np.count_nonzero(row != first_row) - 2 * (row[block[0]] != 0)
            if not differences and couplings.fields[spin] == couplings.fields[block[0]]:
                block.append(spin)
                break
        else:
            members.append([spin])
            rows.append(row)
        if math.prod(len(block) + 1 for block in members) > MAX_COMBINATIONS:
            return None
    lasts = [block[-1] for block in members]
    return Blocks(np.array(list(map(len, members))), np.array(rows)[:, lasts], couplings.fields[lasts])


def block_levels(blocks: Blocks, unit: float = 1.0, energy_bin: float | None = None) -> ListedLevels:
    """Whole couplings add up exactly in floating point, so equal energies come out equal."""
    log_choices = np.concatenate([_log_binomials(size) for size in blocks.sizes])
    # Without fields, the second half of the combinations is the first with every spin flipped.
    total, mirrored = blocks.combinations, not blocks.fields.any()
    stop = (total + 1) // 2 if mirrored else total
    energy, logs = np.empty(0), np.empty(0)
    for first in range(0, stop, _MERGED_AT_ONCE):
        stop_if_abandoned()
        count = min(_MERGED_AT_ONCE, stop - first)
        new_energy, new_logs = _combinations(blocks, log_choices, first, count)
        if mirrored:
            new_logs[: total // 2 - first] += math.log(2)
        if energy_bin:
            new_energy = np.floor(new_energy * (unit / energy_bin) + 0.5)
        energy, logs = merge_levels(np.append(energy, new_energy), np.append(logs, new_logs))
    return ListedLevels(energy * (energy_bin or unit), logs)


def _log_binomials(size: int) -> Floats:
    log_factorial = gammaln(np.arange(size + 1.0) + 1)
    return log_factorial[-1] - (log_factorial + log_factorial[::-1])


@kernel
def _combinations(blocks: Blocks, log_choices: Floats, first: int, count: int) -> tuple[Floats, Floats]:
    """The energy and ln of the number of states of each combination. The blocks' ups are its digits."""
    sizes, energy, logs = blocks.sizes, np.zeros(count), np.zeros(count)
    magnetisation = np.empty(len(sizes))
    for row in range(count):
        digits, offset = first + row, 0
        for a in range(len(sizes)):
            digits, ups = divmod(digits, sizes[a] + 1)
            magnetisation[a] = 2 * ups - sizes[a]
            field = blocks.fields[a]
            for b in range(a):
                field += blocks.couplings[a, b] * magnetisation[b]
            energy[row] -= (
                field * magnetisation[a] + blocks.couplings[a, a] * (magnetisation[a] ** 2 - sizes[a]) / 2
            )
            logs[row] += log_choices[offset + ups]
            offset += sizes[a] + 1
    return energy, logs


def in_one_step(
    name: str,
    levels: Callable[..., ListedLevels],
    *arguments: object,
    memory: int,
    energy_bin: float | None = None,
) -> Recipe[Spectrum]:
    """For a method that lists its levels at once, as `block_levels` does."""
    about = {"role": "levels", "model": name, "energy_bin": energy_bin}
    return Recipe([Calculation(f"levels/{name}", about, levels, *arguments, memory=memory)], listed_spectrum)


def listed_spectrum(work: Work) -> Spectrum:
    return spectrum_of(ListedLevels(**next(work.states())), work.shared("energy_bin"))


def spectrum_of(levels: ListedLevels, energy_bin: float | None) -> Spectrum:
    energy = np.floor(levels.energy / energy_bin + 0.5) * energy_bin if energy_bin else levels.energy
    return Spectrum(energy, levels.log_degeneracy, generic=False, energy_bin=energy_bin)
