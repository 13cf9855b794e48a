"""The profiles that `sample` kept, and measurements of your own on them."""

from collections.abc import Callable, Iterator

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core.errors import InputError
from mcrel.profile import Profile
from mcrel.tilted.mcmc.profile_text import PROFILE, profile_of


def profiles(draws: xr.Dataset | xr.DataTree) -> Iterator[Profile]:
    """The Profile of each draw, in the order of `draws.resolution.values.ravel()`, without the padding.

    Parameters
    ----------
    draws
        What `sample` gives with `keep_profiles=True`, the result of a card with that key, or a selection.

    Returns
    -------
    iterator of Profile
        They are made one by one.

    Examples
    --------
    >>> from mcrel.tilted import profiles
    >>> from mcrel import tilted
    >>> draws = tilted.sample(tilted.NML(50, 10), 0, draws=100, keep_profiles=True, rng=1)
    >>> [profile.n for profile in profiles(draws.sel(chain=0, draw=[0, 1]))]
    [50, 50]
    """
    return (profile_of(text) for text in _with_profiles(draws)[PROFILE].values.flat if text)


def observe(draws: xr.Dataset | xr.DataTree, **functions: Callable[[Profile], ArrayLike]) -> xr.Dataset:
    """The `draws`, with one more variable for each keyword: the value of that function on each kept `Profile`.

    A function gives one real number, or true or false. `summarize` then gives the mean and its error.

    Parameters
    ----------
    draws
        What `sample` gives with `keep_profiles=True`, the result of a card with that key, or a selection.
    **functions
        Functions of a Profile, by the names that their values are to have.

    Returns
    -------
    xarray.Dataset
        The draws with those variables.

    Examples
    --------
    >>> from mcrel.tilted import observe
    >>> from mcrel import tilted
    >>> draws = tilted.sample(tilted.NML(50, 10), 0, draws=1000, keep_profiles=True, rng=1)
    >>> means = tilted.summarize(observe(draws, distinct_counts=lambda profile: len(profile.k)))
    >>> round(means.distinct_counts.item()), bool(means.distinct_counts_error < 0.05)
    (5, True)
    """
    draws = _with_profiles(draws)
    for name, function in functions.items():
        if name in draws.variables or name in draws.dims:
            raise InputError(f"the draws already have {name}; give your function another name")
        if not callable(function):
            raise InputError(f"{name} must be a function of a Profile, got a {type(function).__name__}")
    texts = draws[PROFILE]
    values = np.full((len(functions), texts.size), np.nan)
    for place, text in enumerate(texts.values.flat):
        if text:
            profile = profile_of(text)
            values[:, place] = [_number(name, function(profile)) for name, function in functions.items()]
    return draws.assign(
        {name: (texts.dims, row.reshape(texts.shape)) for name, row in zip(functions, values, strict=True)}
    )


def _number(name: str, value: ArrayLike) -> float:
    number = np.asarray(value)
    if number.size != 1 or number.dtype.kind not in "biuf":
        raise InputError(f"{name} must give one real number for a Profile, got {value!r:.60}")
    return float(number.item())


def _with_profiles(draws: xr.Dataset | xr.DataTree) -> xr.Dataset:
    if isinstance(draws, xr.DataTree):
        draws = draws.children.get("posterior", draws).to_dataset()
    if not isinstance(draws, xr.Dataset) or PROFILE not in draws.variables:
        raise InputError("the draws have no profiles; give keep_profiles to sample, or set it in the card")
    return draws
