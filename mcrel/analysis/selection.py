"""Critical variable selection: the columns whose rows are most relevant (Fig. 2)."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.analysis.subsets import MAX_ROWS, Annealing, Letters, letters_of, relevances
from mcrel.base import checks
from mcrel.base.checks import Integers
from mcrel.base.datasets import described
from mcrel.base.errors import InputError
from mcrel.base.recipe import Recipe
from mcrel.base.streams import Seed, generator, seed_of
from mcrel.base.threads import parallel_map
from mcrel.profile import Profile

MAX_RESTARTS, MAX_STEPS = 10**4, 10**10
_TIED_DIGITS = 12  # correctness: relevances that agree to so many places tie
# These bear on how good the best subset is. By default every possible swap is tried so many times, within this range of
# steps. A short search is so many times shorter.
_TRIES_A_SWAP, _FEWEST_STEPS, _MOST_STEPS = 40, 5000, 200_000
_SHORT_RESTARTS, _SHORTER = 2, 10
_RANDOM_SUBSETS = 20  # it bears on the error of their mean
_SUBSETS_AT_ONCE, _MOST_LISTED = 1024, 10**7  # these bear on speed and memory
_ENTROPIES = ("resolution", "relevance", "noise")
_CHOICES = ("selected", "most conserved", "least conserved", "random", "selected after shuffling")


def select_variables(
    table: Any,
    size: int,
    *,
    restarts: int = 8,
    steps: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """The `columns`, counted from 0, of the subset of largest `relevance`, and its `resolution` and `noise`.

    `table` is an array or data frame of labels, or a list of equally long strings. The search is `exhaustive` if
    that costs less than annealing `restarts` times for `steps` swaps. `chosen` is each column's share of the
    restarts' winners, or of the `restarts` best subsets, and `agreement` the number of them that tie with the best.

    >>> select_variables(["aab", "aab", "abb", "aba"], 2).columns.values
    array([1, 2])
    """
    codes, names = _encode(table)
    size, restarts = _checked_size(size, len(codes)), checks.integer("restarts", restarts, high=MAX_RESTARTS)
    steps = (
        _default_steps(size, len(codes)) if steps is None else checks.integer("steps", steps, high=MAX_STEPS)
    )
    subsets, exhaustive = _best_subsets(letters_of(codes), size, restarts, steps, seed_of(rng), workers)
    profiles = [Profile.from_labels(codes[subset].T) for subset in subsets]  # without hashing
    scores = np.round([profile.relevance for profile in profiles], _TIED_DIGITS)
    best = profiles[scores.argmax()]
    result = {
        "columns": ("member", subsets[scores.argmax()], {"long_name": "positions, counted from 0"}),
        **{name: getattr(best, name) for name in ("resolution", "relevance", "noise", "n")},
        "chosen": ("column", np.bincount(subsets.ravel(), minlength=len(codes)) / len(subsets)),
        "exhaustive": exhaustive,
        "candidates": len(subsets),
        "agreement": np.count_nonzero(scores == scores.max()),
    }
    return described(xr.Dataset(result, {"column": np.arange(len(codes)), "column_name": ("column", names)}))


def compare_subsets(
    table: Any,
    sizes: ArrayLike,
    *,
    known: ArrayLike | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """`resolution`, `relevance` and `noise`, with `_error`s for random columns, over (`choice`, `size`).

    The choices are the selected columns, the most and least conserved ones, random ones, and those selected after
    each column is shuffled. The searches are short ones; `known` columns stand in for the search of their size.
    """
    codes, seed = _encode(table)[0], seed_of(rng)
    sizes = sorted({_checked_size(size, len(codes)) for size in checks.axis("sizes", sizes)})
    shuffled = generator(seed, "shuffled").permuted(codes, axis=1)
    by_entropy = np.argsort([Profile.from_labels(column).resolution for column in codes], kind="stable")

    def selected(codes: Integers, size: int) -> Integers:
        letters = letters_of(codes)
        steps = _default_steps(size, len(codes)) // _SHORTER
        subsets, _ = _best_subsets(letters, size, _SHORT_RESTARTS, steps, seed, workers)
        return codes[subsets[relevances(letters, subsets).argmax()]]

    values = np.zeros((2, len(_ENTROPIES), len(_CHOICES), len(sizes)))
    for at, size in enumerate(sizes):
        random = generator(seed, f"random/{size}")
        tables = (
            [
                codes[np.asarray(known)]
                if known is not None and np.size(known) == size
                else selected(codes, size)
            ],
            [codes[by_entropy[:size]]],
            [codes[by_entropy[-size:]]],
            [codes[random.permutation(len(codes))[:size]] for _ in range(_RANDOM_SUBSETS)],
            [selected(shuffled, size)],
        )
        for choice, columns in enumerate(tables):
            rows = [
                (p.resolution, p.relevance, p.noise)
                for p in (Profile.from_labels(part.T) for part in columns)
            ]
            values[:, :, choice, at] = (
                np.mean(rows, axis=0),
                np.std(rows, axis=0) / math.sqrt(max(len(rows) - 1, 1)),
            )
    names = [f"{name}{ending}" for ending in ("", "_error") for name in _ENTROPIES]
    result = {
        name: (("choice", "size"), part) for name, part in zip(names, np.concatenate(values), strict=True)
    }
    return described(xr.Dataset(result, {"choice": list(_CHOICES), "size": sizes}))


def _encode(table: Any) -> tuple[Integers, list[str]]:
    """Codes of shape (column, row), and the columns' names."""
    if isinstance(table, Mapping):
        raise InputError("the table must have rows and columns, got a mapping; make it a pandas.DataFrame")
    if not isinstance(table, pd.DataFrame | np.ndarray) or table.ndim == 1:
        rows = list(table)
        if not all(hasattr(row, "__len__") for row in rows):
            raise InputError("the table must have rows and columns")
        if ragged := [index for index, row in enumerate(rows) if len(row) != len(rows[0])]:
            raise InputError(
                f"row {ragged[0]} has {len(rows[ragged[0]])} columns, but row 0 has {len(rows[0])}"
            )
        table = pd.DataFrame(list(map(list, rows)))
    if table.ndim != 2 or not table.size:
        raise InputError(f"the table must have rows and columns, got shape {table.shape}")
    checks.integer("the number of rows", len(table), high=MAX_ROWS)
    columns = list(table.items() if isinstance(table, pd.DataFrame) else enumerate(checks.native(table).T))
    codes = np.array([pd.factorize(column, use_na_sentinel=False)[0] for _, column in columns])
    return codes, [str(name) for name, _ in columns]


def _checked_size(size: int, n_columns: int) -> int:
    if (size := checks.integer("size", size)) > n_columns:
        raise InputError(f"size = {size} is more than the table's {n_columns} columns")
    return size


def _default_steps(size: int, n_columns: int) -> int:
    return min(max(_TRIES_A_SWAP * size * (n_columns - size), _FEWEST_STEPS), _MOST_STEPS)


def _best_subsets(
    letters: Letters, size: int, restarts: int, steps: int, seed: int, workers: int | None
) -> tuple[Integers, bool]:
    n_columns = len(letters.codes)
    if math.comb(n_columns, size) > min(restarts * steps, _MOST_LISTED):
        tasks = [Annealing(letters, size, steps, seed, index) for index in range(restarts)]
        return np.sort(Recipe(tasks, lambda work: work.gather("best")).run(workers)[:, :size]), False
    subsets: Any = np.fromiter(itertools.combinations(range(n_columns), size), np.dtype((np.int64, (size,))))
    blocks = np.array_split(subsets, -(-len(subsets) // _SUBSETS_AT_ONCE))
    scores = np.concatenate(parallel_map(lambda block: relevances(letters, block), blocks, workers))
    return subsets[np.argsort(-scores.round(_TIED_DIGITS), kind="stable")[:restarts]], True
