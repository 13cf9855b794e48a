"""The tasks of a tilted card, and the results made from them."""

from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from mcrel.base import checks
from mcrel.base.datasets import described
from mcrel.base.diagnostics import seconds_to_estimate
from mcrel.base.tasks import Task, worker_count
from mcrel.jobs.ledger import Slot
from mcrel.jobs.work import Work
from mcrel.kinds.cards import Axis, Card, axis_values
from mcrel.kinds.study import Sources, Study
from mcrel.kinds.tilted.ensembles import EnsembleSection, read_ensembles, stored_ensembles
from mcrel.kinds.tilted.solution import Solution, compared
from mcrel.kinds.tilted.spins import SpinSamples, SpinSection
from mcrel.store.rows import RowLayout
from mcrel.tilted.chain import Chain
from mcrel.tilted.ensembles import check_beta
from mcrel.tilted.occupancy import mean_profile
from mcrel.tilted.sampling import count_coordinates, make_chains
from mcrel.tilted.summary import over_points, summarize_point
from mcrel.tilted.table import OBSERVABLES
from mcrel.tilted.unseen import variance_floors

MAX_CHAINS_IN_ALL = 10**6
_POINT = ("ensemble", "beta")
_MOST_SUMMARY_THREADS = 4


class TiltedCard(Card, kw_only=True):
    seed: int = 0
    beta: Axis
    chains: int = 4
    draws: int = 2500
    thin: int = 1
    warmup: int | None = None
    method: str = "auto"
    exact: bool | None = None
    spins: dict[str, SpinSection] | None = None
    ensembles: dict[str, EnsembleSection]


class TiltedStudy(Study[TiltedCard]):
    card_type = TiltedCard

    @classmethod
    def read_inputs(cls, card: TiltedCard, sources: Sources) -> xr.Dataset:
        return read_ensembles(card.ensembles, checks.integer("seed", card.seed, low=0), sources)

    def prepare(self) -> None:
        card = self.card
        self.beta = check_beta(axis_values("beta", card.beta))
        self.ensembles = stored_ensembles(self.inputs)
        in_all = len(self.ensembles) * len(self.beta) * max(card.chains, 1)
        checks.integer("ensembles × values of beta × chains", in_all, high=MAX_CHAINS_IN_ALL)
        options = {key: getattr(card, key) for key in ("seed", "draws", "chains", "thin", "warmup", "method")}
        self.points = [
            point
            for name, ensemble in self.ensembles.items()
            for point in make_chains(ensemble, self.beta, name=name, **options)
        ]
        self.shape = (len(self.ensembles), len(self.beta), card.chains)
        chains = [chain for point in self.points for chain in point]
        self._slots = {
            chain.key: Slot(index) for chain, index in zip(chains, np.ndindex(self.shape), strict=True)
        }
        self.solution = Solution(self.ensembles, self.beta, card.exact)
        self.spins = SpinSamples(card.spins or {}, card.seed)
        self.tasks = [*chains, *self.solution.tasks, *self.spins.tasks]
        self.coordinates = {"ensemble": list(self.ensembles), "beta": self.beta}
        self.layout = RowLayout(
            "posterior",
            dict(zip((*_POINT, "chain", "draw"), (*self.shape, card.draws), strict=True)),
            OBSERVABLES,
        )

    def growing(self) -> dict[str, Any]:
        return {"draws": self.card.draws, "beta": self.beta.tolist()}

    def slot(self, task: Task) -> Slot:
        return self._slots.get(task.key, Slot())

    def seconds_for_results(self, rows: int) -> float:
        begun = min(len(self.points), 2 + rows // (self.card.draws * self.card.chains))
        return len(OBSERVABLES) * begun * seconds_to_estimate(rows // begun) + 1e-3 * len(self.points)

    def results(self, work: Work) -> dict[str, xr.Dataset]:
        groups = self.solution.groups(work) | self.spins.groups(work)
        floors = [_floors(chains, work) for chains in self.points]
        groups |= {
            "summary": compared(self._summary(work, floors), groups["exact"]),
            "occupancy": self._occupancy(work),
            "progress": self._progress(work),
            "posterior": self._posterior(floors),
        }
        return {name: described(group) for name, group in groups.items()}

    def _posterior(self, floors: list[dict[str, float]]) -> xr.Dataset:
        """Beside the draws, what `summarize` needs. As coordinates they follow a selection, and ArviZ skips them."""
        needed: dict[str, Any] = {
            f"{name}_variance_floor": (_POINT, np.reshape([point[name] for point in floors], self.shape[:2]))
            for name in OBSERVABLES
        }
        needed["n"] = "ensemble", [ensemble.n for ensemble in self.ensembles.values()]
        return xr.Dataset(coords=self.coordinates | {"chain": np.arange(self.card.chains)} | needed)

    def _summary(self, work: Work, floors: list[dict[str, float]]) -> xr.Dataset:
        def summarize(point: int) -> dict[str, Any]:
            chains = self.points[point]
            readers = {name: [partial(work.rows, chain, name) for chain in chains] for name in OBSERVABLES}
            return summarize_point(
                chains[0].ensemble.n, readers, min(map(work.row_count, chains)), floors[point]
            )

        threads = min(worker_count(None), _MOST_SUMMARY_THREADS)
        found = over_points(summarize, range(len(self.points)), threads)
        columns = {name: (_POINT, values.reshape(self.shape[:2])) for name, values in found.items()}
        return xr.Dataset(columns, coords=self.coordinates)

    def _occupancy(self, work: Work) -> xr.Dataset:
        coordinates = count_coordinates(max(ensemble.n for ensemble in self.ensembles.values()))
        means = np.zeros((2, len(self.points), len(coordinates["k"])))
        for row, chains in enumerate(self.points):
            begun = [chain for chain in chains if work.done(chain)]
            states = [work.records[chain.key].state for chain in begun]
            mean = np.array(mean_profile(chains[0].ensemble.n, states, list(map(work.row_count, begun))))
            means[:, row, : mean.shape[1]] = mean
        m_k, error = (((*_POINT, "k"), values.reshape(*self.shape[:2], -1)) for values in means)
        return xr.Dataset({"m_k": m_k, "m_k_error": error}, coords=self.coordinates | coordinates)

    def _progress(self, work: Work) -> xr.Dataset:
        chains = [chain for point in self.points for chain in point]
        joins = [work.records[chain.key].joins if work.done(chain) else [] for chain in chains]
        dimensions = (*_POINT, "chain")
        return xr.Dataset(
            {
                "draws_done": (dimensions, np.reshape(list(map(work.row_count, chains)), self.shape)),
                "joined_at": (
                    dimensions,
                    np.reshape([[-1, *rows][-1] for rows in joins], self.shape),
                    {"long_name": "draw at which a newer kernel last took over, or -1"},
                ),
            },
            coords=self.coordinates | {"chain": np.arange(self.card.chains)},
        )


def _floors(chains: list[Chain], work: Work) -> dict[str, float]:
    states = [state for chain in chains if (state := work.state(chain))]
    floors = variance_floors(states, len(chains) * min(map(work.row_count, chains)))
    return dict(zip(OBSERVABLES, floors.tolist(), strict=True))
