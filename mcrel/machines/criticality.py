"""How near each layer of a network is to the freezing point of a random energy model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.core.status import as_summary, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.machines.boltzmann import check_units
from mcrel.profile import Profile
from mcrel.rem.averages import is_saturated, matching_delta
from mcrel.rem.model import RandomEnergies

CONTROLLED = ("resolution", "relevance", "delta_over_critical")


def fit_layers(activations: Sequence[ArrayLike], gamma: ArrayLike = (1, 2), *, rng: Seed = 0) -> xr.Dataset:
    """How near each layer of any network is to the freezing point of a random energy model.

    It gives each layer's `units`, `resolution`, `relevance` and share of `singletons`. A fit means little
    where the entropy is `saturated` at the logarithm of the number of rows, and is infinite where it is `zero`.

    The fit sees only the entropy, which independent units can match. So each figure has a control, such as
    `shuffled_delta_over_critical`, for the same activations with each unit shuffled over the rows on its own, by the
    seed `rng`. Only a difference from that control says anything about how the units work together.

    Parameters
    ----------
    activations
        One array of 0 and 1 for each layer, with a row for each input.
    gamma
        The exponents γ of the models to fit.
    rng
        The seed of the control.

    Returns
    -------
    xarray.Dataset
        `delta_over_critical` over (layer, gamma), and the fields and controls named above.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.machines import fit_layers
    >>> fit_layers([np.eye(8).repeat(10, axis=0)], 1).delta_over_critical.round(3).item()
    1.54
    """
    layers: Any = [activations] if getattr(activations, "ndim", None) == 2 else activations
    arrays = [check_units("each layer of activations", layer) for layer in layers]
    if not arrays or any(((array != 0) & (array != 1)).any() for array in arrays):
        raise InputError("activations must be one or more arrays of 0 and 1; threshold them first")
    fits = fit_with_control(
        [array.astype(bool) for array in arrays], checks.axis("gamma", gamma), seed_of(rng)
    )[1]
    return warned(as_summary(fits, "machines"))


def fit_with_control(layers: Sequence[Any], gammas: Floats, seed: int) -> tuple[list[Profile], xr.Dataset]:
    """The profiles of these binary activations, and their fits beside those of the shuffled units."""
    random, units = generator(seed, "shuffled units"), [layer.shape[1] for layer in layers]
    profiles = [Profile.from_labels(layer) for layer in layers]
    control = _fit_profiles(
        [Profile.from_labels(random.permuted(layer, axis=0)) for layer in layers], units, gammas
    )
    fits = _fit_profiles(profiles, units, gammas)
    return profiles, fits.assign({f"shuffled_{name}": control[name] for name in CONTROLLED})


def _fit_profiles(profiles: Sequence[Profile], units: Sequence[int], gammas: Floats) -> xr.Dataset:
    def ratio(profile: Profile, model: RandomEnergies) -> float:
        return matching_delta(model, profile.resolution) / model.critical_delta

    by_layer = {
        "units": list(units),
        "resolution": [profile.resolution for profile in profiles],
        "relevance": [profile.relevance for profile in profiles],
        "singletons": [profile.m[profile.k == 1].sum() / profile.n for profile in profiles],
        "saturated": [is_saturated(profile.resolution, profile.n) for profile in profiles],
        "zero": [profile.n_observed == 1 for profile in profiles],
    }
    ratios = [
        [ratio(profile, RandomEnergies.checked(n, gamma)) for gamma in gammas]
        for profile, n in zip(profiles, units, strict=True)
    ]
    fits = xr.Dataset(
        {name: ("layer", values) for name, values in by_layer.items()},
        {"layer": np.arange(1, len(profiles) + 1), "gamma": gammas},
    )
    return fits.assign(delta_over_critical=(("layer", "gamma"), ratios))
