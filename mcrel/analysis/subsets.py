"""The relevance of subsets of columns, fast.

A row's key is the sum of one random word for each (column, letter), so swapping a column is one pass.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.checks import Floats, Integers
from mcrel.core.streams import Stream, generator, stream
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import Task
from mcrel.jit import hot_kernel, inline, kernel, variates
from mcrel.jit.entropy import x_log_x

MAX_ROWS = 10**7
_HOT, _COLD = 0.12, 0.004  # the first and last temperature, in nats; they bear on how good the best subset is
# Speed: the table has so many slots a row. From so many rows on, they are sorted into parts of about so many.
_SLOTS_A_ROW, _BUCKETED_FROM, _ROWS_A_PART = 3, 30_000, 12_000
# A slot holds the top 40 bits of a key, and its count. The key's other bits choose the slot.
_COUNT, _SLOT_BITS = np.uint64(2**24 - 1), np.uint64(16)

Words = NDArray[np.uint64]
_SCRATCH_BYTES_A_ROW = 64  # generously, with the keys


class Letters(NamedTuple):
    codes: NDArray[np.uint32]  # (column, row), numbered across the whole table
    words: Words


class _HashTable(NamedTuple):
    slots: Words
    used: NDArray[np.uint32]
    m: Integers
    ends: Integers
    bucketed: Words


def letters_of(codes: NDArray[np.integer]) -> Letters:
    """From codes of shape (column, row) that count from 0 in each column."""
    ends = np.cumsum(codes.max(axis=1) + 1)
    words = generator(0, "letters").integers(2**64, size=ends[-1], dtype=np.uint64)
    return Letters(np.ascontiguousarray(codes + np.append(0, ends[:-1])[:, None], np.uint32), words)


def _scratch(rows: int) -> _HashTable:
    slots = np.zeros(min(2 ** (_SLOTS_A_ROW * rows).bit_length(), 2 ** int(_SLOT_BITS)), np.uint64)
    ends = np.zeros(1 if rows < _BUCKETED_FROM else 2 ** (rows // _ROWS_A_PART).bit_length(), np.int64)
    return _HashTable(
        slots, np.empty(rows, np.uint32), np.zeros(rows + 1, np.int64), ends, np.empty(rows, np.uint64)
    )


def relevances(letters: Letters, subsets: Integers) -> Floats:
    """Of each row of `subsets`. It is fastest if neighbours share most columns."""
    return _score(letters, subsets, _scratch(letters.codes.shape[1]))


class Orders(NamedTuple):
    """The first `size` columns of an order are its subset."""

    current: Integers
    best: Integers
    stream: Stream
    step: Integers  # one number


@dataclass(frozen=True, eq=False)
class Annealing(Task[Orders]):
    """One iteration tries one swap."""

    letters: Letters
    size: int
    steps: int
    seed: int
    index: int

    @property
    def key(self) -> str:
        return f"annealing/{self.size}/{self.index}"

    @property
    def about(self) -> dict[str, Any]:
        return {"role": "annealing"}

    @property
    def length(self) -> int:
        return self.steps

    @property
    def memory(self) -> int:
        return super().memory + _SCRATCH_BYTES_A_ROW * self.letters.codes.shape[1]

    def start(self) -> Orders:
        order = generator(self.seed, f"{self.key}/start").permutation(len(self.letters.codes))
        return Orders(order, order.copy(), stream(self.seed, self.key), np.array(0))

    def step(self, state: Orders, budget: int) -> tuple[Orders, Arrays]:
        state = copied(state)
        temperatures = _HOT * (_COLD / _HOT) ** ((state.step + np.arange(budget)) / self.steps)
        _anneal(self.letters, state, self.size, temperatures, _scratch(self.letters.codes.shape[1]))
        return state._replace(step=np.array(state.step + budget)), {}


@kernel
def _keys(letters: Letters, subset: Integers) -> Words:
    keys = np.zeros(letters.codes.shape[1], np.uint64)
    for column in subset:
        for row in range(len(keys)):
            keys[row] += letters.words[letters.codes[column, row]]
    return keys


@inline
def _swap(letters: Letters, keys: Words, leaving: int, entering: int, swapped: Words) -> None:
    for row in range(len(keys)):
        swapped[row] = (
            keys[row]
            - letters.words[letters.codes[leaving, row]]
            + letters.words[letters.codes[entering, row]]
        )


@hot_kernel
def _relevance(keys: Words, scratch: _HashTable) -> float:
    ends, m, largest, total = scratch.ends, scratch.m, 0, 0.0
    if len(ends) == 1:
        largest = _count(keys, scratch)
    else:
        _bucket(keys, ends, scratch.bucketed)
        for part in range(len(ends)):
            largest = max(
                largest, _count(scratch.bucketed[ends[part - 1] if part else 0 : ends[part]], scratch)
            )
    for k in range(1, largest + 1):
        if m[k]:
            total += x_log_x(k * m[k])
            m[k] = 0
    return (x_log_x(len(keys)) - total) / len(keys)


@hot_kernel
def _bucket(keys: Words, ends: Integers, bucketed: Words) -> None:
    """Sort many keys into parts whose slots fit the processor's cache."""
    mask, start = np.uint64(len(ends) - 1), 0
    ends[:] = 0
    for key in keys:
        ends[key >> _SLOT_BITS & mask] += 1
    for part in range(len(ends)):
        ends[part], start = start, start + ends[part]
    for key in keys:
        bucketed[np.uint64(ends[key >> _SLOT_BITS & mask])] = key
        ends[key >> _SLOT_BITS & mask] += 1


@hot_kernel
def _count(keys: Words, scratch: _HashTable) -> int:
    """Add the counts of the distinct keys to `m`, and give the largest."""
    slots, used, m = scratch.slots, scratch.used, scratch.m
    mask, distinct = np.uint64(len(slots) - 1), np.uint64(0)
    for key in keys:
        slot, tag = key & mask, key & ~_COUNT
        # Zero if the slot is empty or is this key's, so that only a collision makes the branch jump.
        while min(slots[slot], (slots[slot] ^ tag) & ~_COUNT):
            slot = (slot + np.uint64(1)) & mask
        used[distinct] = slot
        distinct += np.uint64(slots[slot] == 0)
        slots[slot] = (slots[slot] | tag) + np.uint64(1)
    largest = np.uint64(0)
    for i in range(distinct):
        count, slots[used[i]] = slots[used[i]] & _COUNT, 0
        m[count] += 1
        largest = max(largest, count)
    return int(largest)


@kernel
def _score(letters: Letters, subsets: Integers, scratch: _HashTable) -> Floats:
    keys, scores = _keys(letters, subsets[0]), np.empty(len(subsets))
    for index in range(len(subsets)):
        for place in range(subsets.shape[1] if index else 0):
            if subsets[index, place] != subsets[index - 1, place]:
                _swap(letters, keys, subsets[index - 1, place], subsets[index, place], keys)
        scores[index] = _relevance(keys, scratch)
    return scores


@kernel
def _anneal(letters: Letters, orders: Orders, size: int, temperatures: Floats, scratch: _HashTable) -> None:
    order, random = orders.current, orders.stream
    trial, keys = _keys(letters, orders.best[:size]), _keys(letters, order[:size])
    best, current = _relevance(trial, scratch), _relevance(keys, scratch)
    for temperature in temperatures:
        out, into = variates.below(random, size), size + variates.below(random, len(order) - size)
        _swap(letters, keys, order[out], order[into], trial)
        offered = _relevance(trial, scratch)
        if variates.uniform(random) < math.exp((offered - current) / temperature):
            keys, trial, current = trial, keys, offered
            order[out], order[into] = order[into], order[out]
            if current > best:
                best = current
                for column in range(len(order)):
                    orders.best[column] = order[column]
