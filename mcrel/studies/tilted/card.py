"""Cards of the kinds "tilted" and "finite_size"."""

from datetime import timedelta
from typing import Any

import numpy as np
from msgspec.structs import asdict

from mcrel.cards.axes import Axis, Range, WholeAxis, axis_values, size_values
from mcrel.cards.sections import Card, Section
from mcrel.cards.tables import Entry, Tables, with_axes
from mcrel.core import checks
from mcrel.core.checks import Floats
from mcrel.core.errors import naming
from mcrel.core.sweep import sweep
from mcrel.engine.tasks import Plan
from mcrel.store.manifest import Slot
from mcrel.store.rows import RowLayout
from mcrel.studies.tilted.ensembles import (
    SOURCES,
    EnsembleJob,
    EnsembleSection,
    SweptEnsemble,
    ensemble_tables,
)
from mcrel.studies.tilted.exact import exact_tasks, plane_tasks
from mcrel.tilted.drawn_profiles import ATTRIBUTES, PROFILE
from mcrel.tilted.ensembles import MAX_SIZE, check_beta
from mcrel.tilted.mcmc.diagnostics import seconds_to_estimate
from mcrel.tilted.mcmc.finish import finish
from mcrel.tilted.mcmc.observables import OBSERVABLES
from mcrel.tilted.mcmc.sampling import sampling_recipe
from mcrel.tilted.relevance.plane import most_seconds
from mcrel.tilted.solver.finish import finish_transitions
from mcrel.tilted.solver.search import transition_recipe
from mcrel.tilted.spin_samples import means_task

# The exact curve has the card's values of β and, unless they span less than this, so many even ones.
_CURVE_POINTS, _LEAST_SPAN = 41, 1e-6
_OF_CHAINS = ("seed", "draws", "chains", "thin", "warmup", "method", "target_error", "keep_profiles")
_WORTH_A_FORECAST = 10  # seconds
_SECONDS_A_POINT = 1e-3  # to finish, beside its draws


class SpinSection(Section):
    n: int
    n_spins: int
    draws: int = 400


class TiltedCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis
    relevance_tilt: Axis | None = None
    keep_profiles: bool = False
    chains: int = 4
    draws: int = 2500
    thin: int = 1
    warmup: int | None = None
    method: str = "auto"
    exact: bool | None = None
    target_error: float | None = None
    spins: dict[str, SpinSection] | None = None
    ensembles: dict[str, SweptEnsemble]

    GROWS = ("draws", "beta", "relevance_tilt", "target_error")

    def defaults(self) -> dict[str, Any]:
        return {"relevance_tilt": 0.0}

    def tilts(self) -> dict[str, Floats]:
        axes = {"beta": self.beta, "relevance_tilt": self.relevance_tilt}
        return {
            name: check_beta(axis_values(name, axis), name) for name, axis in axes.items() if axis is not None
        }

    def tables(self) -> Tables:
        return ensemble_tables(self.ensembles, **{name: len(values) for name, values in self.tilts().items()})


class TiltedJob(EnsembleJob[TiltedCard]):
    card_type = TiltedCard
    finish = staticmethod(finish)

    def plan(self) -> None:
        card, ensembles = self.card, self.ensembles
        axes = {name: values.tolist() for name, values in card.tilts().items()}
        options = {key: getattr(card, key) for key in _OF_CHAINS}
        self._chains = sampling_recipe(ensembles, **axes, **options).tasks
        tilts = dict.fromkeys(ensembles, _curve_tilts(np.array(axes["beta"])))
        is_solvable = 0 in axes.get("relevance_tilt", [0])
        self.tasks = [*self._chains, *exact_tasks(ensembles, tilts, card.exact if is_solvable else False)]
        self.tasks += plane_tasks(ensembles, axes["beta"], axes.get("relevance_tilt", []), card.exact)
        if card.spins:
            self.tables.append(Tables("spins", "spin_sample", card.spins))
            for name, section in card.spins.items():
                with naming(f"spins.{name}"):
                    self.tasks.append(means_task(name, section.n, section.n_spins, section.draws, card.seed))
        lengths = {name: len(values) for name, values in axes.items()}
        sizes = {"ensemble": len(ensembles), **lengths, "chain": card.chains}
        places = zip(self._chains, np.ndindex(*sizes.values()), strict=True)
        self.slots = {chain.key: Slot(index) for chain, index in places}
        columns = {name: (entry.dtype, entry.attributes) for name, entry in OBSERVABLES.items()}
        if card.keep_profiles:
            columns[PROFILE] = "S1", ATTRIBUTES  # text grows to the longest that there is
        may_stop = card.target_error is not None
        self.layout = RowLayout(
            "posterior", sizes | {"draw": 1 if may_stop else card.draws}, columns, may_stop
        )

    def forecast(self, workers: int | None) -> str | None:
        solving = [task for task in self.own_tasks() if task.about["role"] in ("plane", "line")]
        seconds = sum(
            most_seconds(self.ensembles[task.about["ensemble"]])
            * (task.usual_tasks if isinstance(task, Plan) else 1)
            for task in solving
        )
        if seconds < _WORTH_A_FORECAST:
            return None
        return f"The exact solution with λ takes up to about {timedelta(seconds=round(seconds))} of CPU time."

    def seconds_to_finish(self, rows: int, points: int) -> float:
        in_all = len(self._chains) // self.card.chains
        begun = min(max(points, 1), in_all)
        return len(OBSERVABLES) * begun * seconds_to_estimate(rows // begun) + _SECONDS_A_POINT * in_all


def _curve_tilts(beta: Floats) -> Floats:
    if np.ptp(beta) <= _LEAST_SPAN:
        return np.sort(beta)
    return np.union1d(beta, axis_values("beta", Range(start=beta.min(), stop=beta.max(), num=_CURVE_POINTS)))


class _Family(Section, kw_only=True):
    source: str
    priors: list[float] | None = None
    p: list[float] | None = None
    multiplicity: list[int] | None = None

    def defaults(self) -> dict[str, Any]:
        return EnsembleSection(**asdict(self)).defaults()


FamilySection: Any = with_axes(_Family, n_states=int, mu=float, prior=float)


class FiniteSizeCard(Card, kw_only=True):
    seed: int = 0
    n: WholeAxis
    ensembles: dict[str, FamilySection]

    GROWS = ("n",)

    def sizes(self) -> list[int]:
        return size_values("n", self.n, high=MAX_SIZE)

    def tables(self) -> Tables:
        generated = [name for name, source in SOURCES.items() if "n" in source.needs]
        for name, family in self.ensembles.items():
            checks.choice(f"ensembles.{name}.source", family.source, generated)
        return ensemble_tables(self.ensembles, n=len(self.sizes()))


class FiniteSizeJob(EnsembleJob[FiniteSizeCard]):
    card_type = FiniteSizeCard
    finish = staticmethod(finish_transitions)

    @classmethod
    def entries_of(cls, card: FiniteSizeCard, tables: Tables) -> list[Entry]:
        return [_of_size(**point) for point in sweep(family=tables.entries, n=card.sizes())]

    def plan(self) -> None:
        points = sweep(family=[family.name for family in self.tables[0].entries], n=self.card.sizes())
        for (name, ensemble), point in zip(self.ensembles.items(), points, strict=True):
            self.tasks += transition_recipe(ensemble, name, **point).tasks


def _of_size(family: Entry, n: int) -> Entry:
    names = {field: f"{getattr(family, field)} (n = {n})" for field in ("name", "label", "place")}
    return family._replace(section=EnsembleSection(n=n, **asdict(family.section)), **names)  # type: ignore[arg-type]


JOBS = {"tilted": TiltedJob, "finite_size": FiniteSizeJob}
