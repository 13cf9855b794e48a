"""g(E, M): the number of states with each energy and magnetisation, which answers every uniform field.

It needs no method of its own. In a field so strong that no two pairs (E, M) share a total energy, the plain spectrum
holds the whole table.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse

from mcrel.core import checks
from mcrel.core.errors import InputError, naming
from mcrel.core.quantities import described
from mcrel.engine.recipe import Recipe
from mcrel.engine.threads import worker_count
from mcrel.spectrum import Spectrum, common_unit, merge_levels
from mcrel.spectrum.canonical import Levels
from mcrel.spins.couplings import Couplings, warn_of_diagonal
from mcrel.spins.methods import exact_recipe, forecast, peeling_of, run_after_forecast
from mcrel.spins.peeling import peeled_recipe
from mcrel.spins.terms import Hamiltonian, read_model

MAGNETIC = ("magnetisation", "abs_magnetisation", "susceptibility", "binder")
# A sweep uses the table if it takes no longer, even where its fields one by one are cheaper.
_BRIEF_SECONDS = 20


class JointSpectrum:
    """`exp(log_degeneracy[i])` states have the energy `energy[i]` without a field, and M = Σ σ = `magnetisation[i]`.

    Parameters
    ----------
    energy, magnetisation, log_degeneracy
        One value for each pair (E, M) that occurs. `joint_spectrum` finds them.

    Examples
    --------
    >>> from mcrel.spins import JointSpectrum
    >>> JointSpectrum([0, 0], [-1, 1], [0, 0]).at_field(2)
    <Spectrum: 2 exact levels from -2 to 2>
    """

    def __init__(self, energy: ArrayLike, magnetisation: ArrayLike, log_degeneracy: ArrayLike) -> None:
        self.energy = checks.axis("energy", energy)
        self.magnetisation = checks.axis("magnetisation", magnetisation)
        self.log_degeneracy = checks.axis("log_degeneracy", log_degeneracy)
        if not len(self.energy) == len(self.magnetisation) == len(self.log_degeneracy):
            raise InputError("energy, magnetisation and log_degeneracy must be equally long")
        self.n = int(self.magnetisation.max())
        self._unit = common_unit(self.energy)

    def at_field(self, field: float) -> Spectrum:
        """The levels of E - h M.

        Parameters
        ----------
        field
            The uniform field h. It may be any number.

        Returns
        -------
        Spectrum

        Examples
        --------
        >>> from mcrel import spins
        >>> spins.joint_spectrum(spins.square_lattice(4)).at_field(0.501)
        <Spectrum: 80 exact levels from -40.016 to 32>
        """
        field = checks.real("field", field)
        # Equality is decided in whole numbers.
        if self._unit and (unit := common_unit(np.array([self._unit, field]))):
            steps = (
                np.rint(self.energy / self._unit) * round(self._unit / unit)
                - round(field / unit) * self.magnetisation
            )
            return Spectrum(unit * steps, self.log_degeneracy, generic=False)
        return Spectrum(self.energy - field * self.magnetisation, self.log_degeneracy, generic=False)

    def curve(self, beta: ArrayLike, field: float = 0.0, *, bin_width: float | None = None) -> xr.Dataset:
        """The entropies, the thermodynamics and the magnetisation in one field, at each β.

        Parameters
        ----------
        beta
            One inverse temperature, or a list of them.
        field
            The uniform field h.
        bin_width
            As for `Spectrum.curve`.

        Returns
        -------
        xarray.Dataset
            The variables of `Spectrum.curve`, and `magnetisation` ⟨M⟩/n, `abs_magnetisation` ⟨abs M⟩/n,
            `susceptibility` β (⟨M²⟩ - ⟨M⟩²)/n and `binder` 1 - ⟨M⁴⟩/3⟨M²⟩².

        Examples
        --------
        >>> from mcrel import spins
        >>> spins.joint_spectrum(spins.square_lattice(4)).curve(0.44).binder.round(4).item()
        0.6167
        """
        curve = self.at_field(field).curve(beta, bin_width=bin_width)
        energy = self.energy - field * self.magnetisation
        order, rows = np.argsort(energy), []
        states, magnetisations = Levels(energy[order], self.log_degeneracy[order]), self.magnetisation[order]
        for value in curve.beta.values.tolist():
            distribution = states.distribution(value)
            probability, m = np.exp(distribution.log_probability), magnetisations[distribution.levels]
            mean, square = probability @ m if field else 0.0, probability @ m**2
            binder = 1 - probability @ m**4 / square / (3 * square) if square else math.nan
            susceptibility = value * (probability @ (m - mean) ** 2) / self.n
            rows.append([mean / self.n, probability @ np.abs(m) / self.n, susceptibility, binder])
        return described(
            curve.assign({name: ("beta", v) for name, v in zip(MAGNETIC, np.array(rows).T, strict=True)})
        )

    def to_dataset(self) -> xr.Dataset:
        """The table as a Dataset.

        Returns
        -------
        xarray.Dataset
            `energy`, `total_magnetisation` and `log_degeneracy` over `entry`.

        Examples
        --------
        >>> from mcrel import spins
        >>> spins.joint_spectrum(spins.square_lattice(6)).to_dataset().sizes["entry"]
        482
        """
        columns = {
            "energy": self.energy,
            "total_magnetisation": self.magnetisation,
            "log_degeneracy": self.log_degeneracy,
        }
        return described(xr.Dataset({name: ("entry", values) for name, values in columns.items()}))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The inverse of `to_dataset`.

        Parameters
        ----------
        dataset
            What `to_dataset` gave, or one table of a run's group /joint. Entries that are NaN are padding.

        Returns
        -------
        JointSpectrum

        Examples
        --------
        >>> from mcrel import spins
        >>> spins.JointSpectrum.from_dataset(spins.joint_spectrum(spins.square_lattice(6)).to_dataset())
        <JointSpectrum: 482 pairs (E, M) of 36 spins>
        """
        dataset = dataset.dropna("entry", subset=["energy"])
        return cls(dataset.energy, dataset.total_magnetisation, dataset.log_degeneracy)

    def __repr__(self) -> str:
        return f"<JointSpectrum: {len(self.energy):,} pairs (E, M) of {self.n:,} spins>"


def joint_spectrum(couplings: Any, *, workers: int | None = None) -> JointSpectrum:
    """The exact number of states with each energy E = -Σ_(i<j) J_ij σ_i σ_j and magnetisation M = Σ σ.

    Parameters
    ----------
    couplings
        A symmetric matrix, dense or sparse, of whole multiples of one unit.
    workers
        Threads to use; by default all CPUs.

    Returns
    -------
    JointSpectrum

    Notes
    -----
    It takes any model of up to 42 spins, those of Fig. 1 up to 600, and sparse ones up to about the periodic 8 × 8
    lattice. Others are refused at once.

    Examples
    --------
    >>> from mcrel import spins
    >>> spins.joint_spectrum(spins.square_lattice(4)).curve(0.3, field=0.501).magnetisation.round(4).item()
    0.63
    """
    model = read_model(couplings)
    if hasattr(couplings, "shape"):
        warn_of_diagonal(couplings)
    code, recipe = joint_recipe(model, threads=worker_count(workers))
    return code.decoded(run_after_forecast(recipe, workers))


class Code(NamedTuple):
    """In the strong field, a state with this many downs has the level d + `field` · downs, counted from all spins up.

    Here d is the sum of J over the pairs whose spins differ. It is a multiple of `step`, and lies within `step` ·
    `field` above `least`. As `field` is odd, the level tells both.
    """

    n: int
    unit: float
    total: int  # Σ J, in that unit as all these are
    least: int
    step: int
    field: int
    n_in_field: int  # the spins on which it acts

    @classmethod
    def of(cls, model: Couplings) -> Self:
        strengths = sparse.triu(model.matrix).data
        step = 1 if (model.matrix.sum(axis=1) % 2).any() else 2
        field = int(np.abs(strengths).sum()) // step + 1 | 1
        return cls(
            model.n,
            model.unit or 1.0,
            int(strengths.sum()),
            int(np.minimum(strengths, 0).sum()),
            step,
            field,
            model.n,
        )

    def decoded(self, spectrum: Spectrum) -> JointSpectrum:
        """The field may have acted along one spin. Then half the states are those with every spin flipped."""
        level = (spectrum.energy.astype(np.int64) + self.total + self.field * self.n_in_field) // 2
        odd = level % self.step
        downs = odd + self.step * ((level - odd * self.field - self.least) // (self.step * self.field))
        both = np.tile((level - self.field * downs) * (self.n + 1), 2) + np.append(downs, self.n - downs)
        cells, logs = merge_levels(both, np.tile(spectrum.log_degeneracy - math.log(2), 2))
        d, downs = np.divmod(cells, self.n + 1)
        return JointSpectrum(self.unit * (2 * d - self.total), self.n - 2 * downs, logs)


def joint_recipe(
    model: Hamiltonian, name: str = "", threads: int = 1, stored: str | None = None
) -> tuple[Code, Recipe[Spectrum]]:
    """The recipe is for the spectrum in the strong field, and the code reads it."""
    if not isinstance(model, Couplings) or model.fields.any() or not model.unit:
        raise InputError(
            "g(E, M) needs an Ising model of pairs alone, whose couplings are multiples of one unit; "
            "round them, and give only uniform fields"
        )
    code = Code.of(model)
    if len(signs := peeling_of(model)):
        return code, peeled_recipe(signs, name, field=code.field)
    # As a coupling to the last spin, the field keeps the symmetry that halves the work.
    others = np.arange(model.n - 1)
    to_last = sparse.csr_array(
        (np.full(len(others), float(code.field)), (others, 0 * others + model.n - 1)), model.matrix.shape
    )
    in_field = Couplings(model.matrix + to_last + to_last.T, model.fields, 1.0)
    with naming("g(E, M) is out of reach"):
        return code._replace(n_in_field=model.n - 1), exact_recipe(in_field, None, name, threads, stored)


def joint_if_cheaper(
    model: Hamiltonian, fields: Sequence[float], name: str = "", threads: int = 1, stored: str | None = None
) -> tuple[Code, Recipe[Spectrum]] | None:
    """Than a spectrum for each of these uniform fields, whose levels are as close as its unit with the couplings."""
    if not isinstance(model, Couplings) or model.fields.any() or not model.unit:
        return None
    total = abs(model.matrix).sum() / 2 * model.unit
    units = [common_unit(np.array([model.unit, field])) for field in fields]
    levels = sum(
        (total + model.n * abs(h)) / unit if unit else math.inf for h, unit in zip(fields, units, strict=True)
    )
    is_cheaper = bool(stored) or levels > model.n * Code.of(model).field
    try:
        found = joint_recipe(model, name, threads, stored) if is_cheaper or len(fields) > 1 else None
    except InputError:
        return None
    return found if found and (is_cheaper or not forecast(found[1].tasks, _BRIEF_SECONDS)) else None
