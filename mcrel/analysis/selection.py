"""Critical variable selection: the columns whose rows are most relevant (Fig. 2)."""

import itertools
import math
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.analysis.columns import Columns, columns_of, frame_of
from mcrel.analysis.representations import discretised_for_selection
from mcrel.analysis.subsets import Annealing, Letters, letters_of, relevances
from mcrel.core import checks
from mcrel.core.checks import Integers
from mcrel.core.errors import InputError, warn
from mcrel.core.status import as_curve, as_summary, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.engine.recipe import Recipe
from mcrel.engine.threads import parallel_map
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
    max_gaps: float | None = None,
    discretise: bool | None = None,
    reference: str | int | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """The `columns`, counted from 0, of the subset of largest `relevance`, and its `resolution` and `noise`.

    The search is `exhaustive` if that costs less than annealing. `chosen` is each column's share of the restarts'
    winners, or of the `restarts` best subsets, and `agreement` the number of them that tie with the best. `gaps` is
    each column's share of gaps, which are ".", empty cells, NaN, and "-" unless the table has a "+". A gap counts as a
    letter, so columns with many could win by their pattern alone. Those with more than `max_gaps` are left out.

    Parameters
    ----------
    table
        An array or data frame of labels, or a list of equally long strings.
    size
        The number of columns to choose.
    restarts, steps
        The number of annealing runs, and of swaps in each.
    max_gaps
        Columns with a larger share of gaps are left out, and 1 keeps all. The default is 0.2, or 1 for a table of only
        two symbols.
    discretise
        Whether to cut continuous columns into bins, as `analysis.discretise` does. By default those with fractions are
        cut, and those of whole numbers, which may be names of rows, are not.
    reference
        The name or the position of a row. `sites` then numbers the chosen columns, and `site` all columns, by that
        row's letters: from 1, or from 418 if its name ends as in "/418-503". They are NaN where it has a gap.
    rng, workers
        A seed, and the threads to use.

    Returns
    -------
    xarray.Dataset
        Those fields, how often each column was `chosen` among the best subsets, and the `gaps`, `sites` and
        `column_entropy`.

    Notes
    -----
    The table may have 10^7 rows.

    Examples
    --------
    >>> from mcrel.analysis import select_variables
    >>> select_variables(["aab", "aab", "abb", "aba"], 2).columns.values
    array([1, 2])
    """
    seed = seed_of(rng)
    given = labelled_columns(table, checks.integer("size", size), discretise, seed)
    usable, sites = given.usable(max_gaps), None if reference is None else given.sites_in(reference)
    codes, restarts = given.codes[usable], checks.integer("restarts", restarts, high=MAX_RESTARTS)
    size = _checked_size(size, given, max_gaps)
    steps = (
        _default_steps(size, len(codes)) if steps is None else checks.integer("steps", steps, high=MAX_STEPS)
    )
    subsets, exhaustive = _best_subsets(letters_of(codes), size, restarts, steps, seed, workers)
    profiles = [Profile.from_labels(codes[subset].T) for subset in subsets]  # without hashing
    scores = np.round([profile.relevance for profile in profiles], _TIED_DIGITS)
    best, subsets, gaps = profiles[scores.argmax()], usable[subsets], given.gap_shares
    chosen = subsets[scores.argmax()]
    result: dict[str, Any] = {
        "columns": ("member", chosen),
        **{name: getattr(best, name) for name in ("resolution", "relevance", "noise", "n")},
        "chosen": ("column", np.bincount(subsets.ravel(), minlength=len(gaps)) / len(subsets)),
        "gaps": ("column", gaps),
        "column_entropy": ("column", [Profile.from_labels(letters).resolution for letters in given.codes]),
        "max_gaps": given.gap_limit(max_gaps),
        "exhaustive": exhaustive,
        "candidates": len(subsets),
        "agreement": np.count_nonzero(scores == scores.max()),
    }
    if sites is not None:
        result |= {"sites": ("member", sites[chosen]), "site": ("column", sites), "reference": str(reference)}
    coordinates = {"column": np.arange(len(gaps)), "column_name": ("column", given.names)}
    return warned(as_summary(xr.Dataset(result, coordinates), "select"))


def compare_subsets(
    table: Any,
    sizes: ArrayLike,
    *,
    known: ArrayLike | None = None,
    max_gaps: float | None = None,
    discretise: bool | None = None,
    rng: Seed = None,
    workers: int | None = None,
) -> xr.Dataset:
    """Set the most relevant columns against other ways to choose as many.

    The choices are the selected columns, the most and least conserved ones, random ones, and those selected after
    each column is shuffled. The searches are short ones; `known` columns stand in for the search of their size.
    All choices are among the columns that `max_gaps` leaves.

    Parameters
    ----------
    table
        As for `select_variables`.
    sizes
        The numbers of columns to choose.
    known
        Columns that a longer search has found.
    max_gaps, discretise
        As for `select_variables`. The bins are those for the median size.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    workers
        The number of threads, by default all usable CPUs.

    Returns
    -------
    xarray.Dataset
        `resolution`, `relevance` and `noise` over (choice, size), with errors for the random columns.

    Notes
    -----
    The table may have 10^7 rows.

    Examples
    --------
    >>> from mcrel import analysis
    >>> found = analysis.compare_subsets(["aab", "aab", "abb", "aba"], [2], rng=0)
    >>> found.relevance.sel(choice="selected").round(3).item()
    0.693
    """
    seed, asked = seed_of(rng), [checks.integer("size", size) for size in checks.axis("sizes", sizes)]
    given = labelled_columns(table, int(np.median(asked)), discretise, seed)
    codes = given.codes[given.usable(max_gaps)]
    sizes = sorted({_checked_size(size, given, max_gaps) for size in asked})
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
                given.codes[checks.counts("known", known)]
                if known is not None and checks.native(known).size == size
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
    return as_curve(
        xr.Dataset(result, {"choice": list(_CHOICES), "size": sizes}), "subsets", ["choice", "size"]
    )


def labelled_columns(table: Any, size: int, discretise: bool | None, seed: int) -> Columns:
    """With continuous columns cut into the bins that suit subsets of `size`, as `discretise` asks."""
    if isinstance(table, Columns):
        return table
    table = frame_of(table)
    given = columns_of(table)
    if not given.continuous or discretise is False:
        return given
    if discretise is None:
        message = (
            f"{len(given.continuous)} column(s), such as {given.names[given.continuous[0]]!r}, look continuous; "
            "those with fractions were cut into bins, and whole numbers count as labels. "
            "discretise=True or --discretise cuts all, and False or --no-discretise none"
        )
        warn(message, stacklevel=3)
    return columns_of(discretised_for_selection(table, size, seed, whole=bool(discretise)))


def _checked_size(size: int, given: Columns, max_gaps: float | None) -> int:
    if (size := checks.integer("size", size)) > len(given.codes):
        raise InputError(f"size = {size} is more than the table's {len(given.codes)} columns")
    if size > (usable := len(given.usable(max_gaps))):
        raise InputError(
            f"size = {size} is more than the table's {usable} columns with at most "
            f"{given.gap_limit(max_gaps):.0%} gaps; raise max_gaps or --max-gaps to keep more"
        )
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
