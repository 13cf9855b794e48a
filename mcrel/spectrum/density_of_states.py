"""`Spectrum`: energy levels with their degeneracies."""

import math
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import InputError
from mcrel.core.quantities import described
from mcrel.core.status import status_of, warned
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.profile import Profile, uniform_occupancy
from mcrel.spectrum.canonical import ERRORS_IN_WORST_CASE, QUANTITIES, Levels
from mcrel.spectrum.equal_energies import looks_generic, merge_levels, without_rounding

# Correctness: a bin of the coding cost must span this many stored energies. At one, the relevance has a false cusp.
# From two on, the grid lowers it by at most 0.02 nats.
_LEAST_ENERGIES_A_BIN = 2
MAX_STEPS, MAX_SAMPLED = 10**5, 10**9
# Correctness: among more states than this, no three of 10^9 draws coincide, so only pairs are drawn.
_LOG_VAST = math.log(1e17)
_ROUNDING_OF_ENTROPY = 1e-12


class Replicas(NamedTuple):
    """What a Monte Carlo spectrum knows about its own errors."""

    jackknife: Floats  # by replica and level, ln W without that replica; -inf where it alone saw the level
    converged: bool


class Spectrum:
    """`exp(log_degeneracy[i])` states have the energy `energy[i]`. Equal energies are merged, and sorted.

    If the energies are `generic` reals, each state is a level of its own, and the relevance H[E] means nothing
    without a precision. By default that is so if nearly all levels are single or double and share no unit.
    Unless `generic` is given, energies that differ only by rounding count as equal.

    Parameters
    ----------
    energy
        The energy of each level.
    log_degeneracy
        The natural logarithm of the number of its states.
    generic
        Whether the energies are generic reals.
    energy_bin
        The precision to which the energies were rounded, if they were.
    replicas
        For a Monte Carlo spectrum, what `spins.estimate` knows about its errors.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel import Spectrum
    >>> Spectrum([0, 1], np.log([1, 3])).curve(0).relevance.round(4).item()
    0.5623
    """

    def __init__(
        self,
        energy: ArrayLike,
        log_degeneracy: ArrayLike,
        *,
        generic: bool | None = None,
        energy_bin: float | None = None,
        replicas: Replicas | None = None,
    ) -> None:
        energy, log_degeneracy = checks.axis("energy", energy), checks.axis("log_degeneracy", log_degeneracy)
        if len(energy) != len(log_degeneracy):
            raise InputError(f"there are {len(energy)} energies but {len(log_degeneracy)} log degeneracies")
        self.energy, self.log_degeneracy = merge_levels(energy, log_degeneracy)
        if generic is None:
            self.energy, self.log_degeneracy = merge_levels(
                without_rounding(self.energy), self.log_degeneracy
            )
        self.energy.flags.writeable = self.log_degeneracy.flags.writeable = False
        self.generic = looks_generic(self.energy, self.log_degeneracy) if generic is None else generic
        self.energy_bin, self.replicas = energy_bin, replicas

    @property
    def approximate(self) -> bool:
        """Whether the energies were binned, or the degeneracies estimated."""
        return self.energy_bin is not None or self.replicas is not None

    def curve(self, beta: ArrayLike, *, bin_width: float | None = None) -> xr.Dataset:
        """The entropies and the thermodynamics of the model, at each β.

        With `bin_width`, relevance is the entropy of floor(-ln p(s) / bin_width); add ln(bin_width) for the
        differential entropy. If the energies were binned too, `too_coarse` marks each β at which their grid
        distorts the relevance, and a warning says so.

        An approximate spectrum adds the `_error` of each quantity. It joins the Monte Carlo error with that of the
        `energy_bin`, which is half of the largest change that rounding the energies could have made.

        Parameters
        ----------
        beta
            One inverse temperature, or a list of them.
        bin_width
            The precision of the coding cost -ln p(s), in nats. Energies that are generic reals need one.

        Returns
        -------
        xarray.Dataset
            `log_z`, `resolution`, `relevance`, `noise`, `specific_heat`, `mean_energy` and `energy_var` over `beta`.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Spectrum
        >>> model = Spectrum([0, 1], np.log([1, 3]))
        >>> model.curve([0, 5]).resolution.round(3).values
        array([1.386, 0.119])
        """
        return warned(self._curve(checks.axis("beta", beta), _checked_width(bin_width)))

    def _curve(self, beta: Floats, bin_width: float | None) -> xr.Dataset:
        columns: dict[str, Any] = dict(zip(QUANTITIES, self._levels.table(beta, bin_width), strict=True))
        attributes: dict[str, float] = {"approximate": int(self.approximate)}
        errors = np.zeros((len(QUANTITIES), len(beta)))
        if self.replicas:
            errors = jackknife_error(
                np.array(
                    [Levels(self.energy, logs).table(beta, bin_width) for logs in self.replicas.jackknife]
                )
            )
            attributes["converged"] = int(self.replicas.converged)
        if self.energy_bin:
            binning = [
                self._levels.binning_errors(value, bin_width, self.energy_bin) for value in beta.tolist()
            ]
            errors = np.hypot(errors, np.transpose(binning))
        if self.approximate:
            columns |= {f"{name}_error": error for name, error in zip(QUANTITIES, errors, strict=True)}
        if bin_width and self.energy_bin:
            limit = bin_width / (_LEAST_ENERGIES_A_BIN * self.energy_bin)
            columns["too_coarse"] = np.abs(beta) > limit
        elif self.generic and not bin_width:
            for name in columns.keys() & {"relevance", "noise", "relevance_error", "noise_error"}:
                columns[name] = np.full(len(beta), math.nan)
        # Speed: the Dataset is made once, as each change of one costs more than a thousand β.
        variables = {name: xr.Variable("beta", values) for name, values in columns.items()}
        flags = {
            "lacks_width": self.generic and not bin_width,
            "converged": attributes.get("converged", True),
        }
        status = status_of(variables | flags, "curve", {"beta": len(beta)}, ["beta"])
        return described(xr.Dataset(variables, {"beta": beta, "status": status}, attributes), "curve")

    def probability(self, beta: ArrayLike) -> xr.Dataset:
        """The distribution of the energy, P(E).

        Parameters
        ----------
        beta
            One inverse temperature, or a list of them.

        Returns
        -------
        xarray.Dataset
            `probability` over (beta, energy).

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Spectrum
        >>> model = Spectrum([0, 1], np.log([1, 3]))
        >>> model.probability(0).probability.values
        array([[0.25, 0.75]])
        """
        beta = checks.axis("beta", beta)
        table = np.zeros((len(beta), len(self.energy)))
        for row, value in zip(table, beta.tolist(), strict=True):
            distribution = self._levels.distribution(value)
            row[distribution.levels] = np.exp(distribution.log_probability)
        return described(
            xr.Dataset({"probability": (("beta", "energy"), table)}, {"beta": beta, "energy": self.energy}),
            "energy_distribution",
        )

    def beta_grid(self, steps: int = 100) -> Floats:
        """Values from 0 to the ground state, between which the resolution falls by at most 1/steps of its range.

        Parameters
        ----------
        steps
            Into how many parts the range of the resolution is cut at least.

        Returns
        -------
        numpy.ndarray
            Rising values of β, to pass to `curve`.

        Notes
        -----
        There may be 10^5 steps.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Spectrum
        >>> model = Spectrum([0, 1], np.log([1, 3]))
        >>> len(model.beta_grid(10)) > 10
        True
        """
        steps = checks.integer("steps", steps, high=MAX_STEPS)
        waiting = self._levels.scales().tolist()
        found: dict[float, float] = {}
        while waiting:
            found.update(
                zip(
                    waiting,
                    self._levels.table(np.array(waiting))[QUANTITIES.index("resolution")],
                    strict=True,
                )
            )
            grid, resolution = np.array(sorted(found.items())).T
            steep = np.abs(np.diff(resolution)) > np.ptp(resolution) / steps + _ROUNDING_OF_ENTROPY
            waiting = [beta for beta in ((grid[1:] + grid[:-1]) / 2)[steep] if beta not in found]
        return grid

    def peak(self, quantity: str = "relevance", *, bin_width: float | None = None) -> xr.Dataset:
        """The curve at the `beta` ≥ 0 where "relevance", "specific_heat" or "energy_var" is largest.

        An approximate spectrum adds `beta_error`.

        Parameters
        ----------
        quantity
            Which of the three is to be largest.
        bin_width
            The precision of the coding cost -ln p(s), in nats. Energies that are generic reals need one.

        Returns
        -------
        xarray.Dataset
            The variables of `curve` at that one `beta`.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Spectrum
        >>> model = Spectrum([0, 1], np.log([1, 3]))
        >>> round(model.peak().beta.item(), 4)  # ln 3
        1.0986
        """
        checks.choice("quantity", quantity, ("relevance", "specific_heat", "energy_var"))
        if quantity == "relevance" and self.generic and bin_width is None:
            raise InputError("the energies are generic reals, so their relevance needs a bin_width")
        width = _checked_width(bin_width) if quantity == "relevance" else None

        def locate(log_degeneracy: Floats) -> float:
            return Levels(self.energy, log_degeneracy).beta_of_peak(quantity, width)

        row = self._curve(np.array([locate(self.log_degeneracy)]), _checked_width(bin_width)).isel(beta=0)
        if row.status != "generic energies":  # or else another quantity was asked for
            warned(row)
        errors = []
        if self.replicas:
            errors.append(
                float(jackknife_error(np.array([locate(logs) for logs in self.replicas.jackknife])))
            )
        if self.energy_bin:
            moved = self._levels.moved_apart(self.energy > float(row.mean_energy), self.energy_bin)
            worst = max(abs(levels.beta_of_peak(quantity, width) - float(row.beta)) for levels in moved)
            errors.append(worst / ERRORS_IN_WORST_CASE)
        if errors:
            row["beta_error"] = math.hypot(*errors)
        return described(row)

    def sample(self, n: int, beta: float = 1.0, *, rng: Seed = None) -> Profile:
        """The profile of independent draws from the model. No list of states is made, so they may be any number.

        Degeneracies are rounded to whole numbers, and the states of one level, or one bin, are equally likely.

        Parameters
        ----------
        n
            The number of draws, up to 10^9.
        beta
            The inverse temperature.
        rng
            A seed or a NumPy generator.

        Returns
        -------
        Profile
            The sample.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Profile, Spectrum
        >>> Spectrum([0, 100], np.log([1, 3])).sample(50, rng=0)
        Profile(k=[50], m=[1])
        """
        n = checks.integer("n", n, high=MAX_SAMPLED)
        distribution = self._levels.distribution(checks.real("beta", beta))
        random = generator(seed_of(rng), "sample of a spectrum")
        probabilities = np.exp(distribution.log_probability)
        shares = random.multinomial(n, probabilities / probabilities.sum())
        occupancy = Counter[int]()
        occupancy[1] = int(np.count_nonzero(shares == 1))
        log_sizes = self.log_degeneracy[distribution.levels[shares > 1]]
        for share, log_states in zip(shares[shares > 1].tolist(), log_sizes.tolist(), strict=True):
            occupancy.update(_occupancy(share, log_states, random))
        return Profile(list(occupancy), list(occupancy.values()))

    def to_dataset(self) -> xr.Dataset:
        """The levels as a Dataset.

        Returns
        -------
        xarray.Dataset
            `energy` and `log_degeneracy` over `level`, and all else that `from_dataset` needs.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Spectrum
        >>> model = Spectrum([0, 1], np.log([1, 3]))
        >>> model.to_dataset().energy.values
        array([0., 1.])
        """
        dataset = xr.Dataset(
            {
                "energy": ("level", self.energy),
                "log_degeneracy": ("level", self.log_degeneracy),
                "generic": self.generic,
                "energy_bin": self.energy_bin or math.nan,
            }
        )
        if self.replicas:
            dataset["jackknife"] = ("replica", "level"), self.replicas.jackknife
            dataset["converged"] = self.replicas.converged
        return described(dataset, "spectrum")

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The inverse of `to_dataset`.

        Parameters
        ----------
        dataset
            What `to_dataset` gave. Levels and replicas that are NaN are padding.

        Returns
        -------
        Spectrum
            The model.

        Examples
        --------
        >>> import numpy as np
        >>> from mcrel import Spectrum
        >>> model = Spectrum([0, 1], np.log([1, 3]))
        >>> Spectrum.from_dataset(model.to_dataset())
        <Spectrum: 2 exact levels from 0 to 1>
        """
        dataset, replicas = dataset.dropna("level", subset=["energy"]), None
        if "jackknife" in dataset and (jackknife := dataset.jackknife.dropna("replica")).size:
            replicas = Replicas(jackknife.values, bool(dataset.converged))
        energy_bin = float(dataset.energy_bin) if dataset.energy_bin.notnull() else None
        levels = dataset.energy.values, dataset.log_degeneracy.values
        return cls(*levels, generic=bool(dataset.generic), energy_bin=energy_bin, replicas=replicas)

    def __repr__(self) -> str:
        kind = "approximate" if self.approximate else "exact"
        return (
            f"<Spectrum: {len(self.energy):,} {kind} levels from {self.energy[0]:g} to {self.energy[-1]:g}>"
        )

    @cached_property
    def _levels(self) -> Levels:
        return Levels(self.energy, self.log_degeneracy)


def _checked_width(bin_width: float | None) -> float | None:
    return None if bin_width is None else checks.real("bin_width", bin_width, positive=True)


def _occupancy(draws: int, log_states: float, random: np.random.Generator) -> dict[int, int]:
    """m_k by k, for uniform draws from one level."""
    if log_states > _LOG_VAST:
        pairs = random.poisson(math.comb(draws, 2) * math.exp(-log_states))
        return {1: draws - 2 * pairs, 2: pairs}
    if (states := round(math.exp(log_states))) <= 1:
        return {draws: 1}
    k, m = uniform_occupancy(draws, states, random)
    return dict(zip(k[k > 0].tolist(), m[k > 0].tolist(), strict=True))


def jackknife_error(values: Floats) -> Floats:
    """From estimates that each leave out one replica, along the first axis."""
    return np.sqrt((len(values) - 1) * np.var(values, axis=0))
