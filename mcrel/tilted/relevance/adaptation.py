"""Trial runs that tune worms and lay schedules. Nothing of them is a draw, so they cannot bias a chain."""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from mcrel.core.checks import Floats
from mcrel.core.streams import Stream
from mcrel.engine.threads import stop_if_abandoned
from mcrel.tilted.ensembles import Ensemble
from mcrel.tilted.mcmc.proposal.mixture import mixture_for
from mcrel.tilted.mcmc.table import COUNT, STATES
from mcrel.tilted.relevance.annealing import Annealer, AnnealingSchedule, Reference
from mcrel.tilted.relevance.cells import EXCESS, SIZE
from mcrel.tilted.relevance.table_weight import Tilts, untilted_of
from mcrel.tilted.relevance.worm import Wall, Worm, roam, wander
from mcrel.tilted.weights import slope, weights_of

# A reference makes enough tries for so many effective ones, as judged from a trial, but at most that trial's.
_EFFECTIVE_TRIES, _TRIAL_TRIES = 8, 512
_KNOT_RANGE = (3, 400)
# Steps of an iteration for each column: before it is tuned, and while worms are timed.
_GLANCE_STEPS, _TIMED_STEPS = 32, 128
# Steps for each column of the table, in a stage of annealing and in a block that adapts θ; and the least columns.
_STAGE_STEPS, _BLOCK_STEPS, _LEAST_COLUMNS = 4, 24, 24
_MOST_BLOCKS, _LEAST_BLOCK_STEPS = 40, 4000
_FIRST_NARROWINGS = (16, 4, 1)  # a wrong θ moves a narrow worm by fewer points
_CONDENSING = 4  # how much more a tilt that favours a condensate narrows a worm
_ADAPTING_ITERATIONS = 32  # that adapt θ before a trial, and that time each worm
# Iterations of a trial; the correlation time that is aimed at; and the most steps of an iteration, for each column.
_TRIAL_ITERATIONS, _AIMED_CORRELATION, _MOST_STEPS_A_COLUMN, _MOST_STEPS_AT_LEAST = 400, 2.5, 512, 2**16
_MOST_GROWTH = 3  # of the steps from one trial to the next, as the first may still be settling
_CAUTION, _MOST_CAUTION = 4, 32
_WIDE, _TIGHT = 0.7, 1 / 8  # of the largest count that may come and go, and of the usual width
SHARES_OF_WORMS = (0.05, 0.5, 0.45)  # of the steps: the tight, the usual and the wide one
# A free excess is 0 in 0.4 / width of the steps. Where packed counts prefer other totals, the worm is narrowed.
_LEAST_RETURNS = 0.15
_TIMINGS, _LONGEST_STRAY, _TIGHTEST = 12, 4, 0.02


class Tuning(NamedTuple):
    worms: tuple[Worm, ...]
    steps: int  # of an iteration: enough that draws are nearly independent
    trial: Floats  # both entropies after each iteration of the last trial


class Adaptation(Annealer):
    """It keeps the worm that suits its table."""

    def __init__(
        self, ensemble: Ensemble, betas: list[float], stream: Stream, can_collapse: bool = False
    ) -> None:
        """Each of the `betas` gives a reference. If the point `can_collapse`, the last one is collapsed."""
        all_weights = (weights_of(ensemble, beta) for beta in betas)
        references = [
            Reference(weights, mixture_for(weights, may_bundle=False), 1) for weights in all_weights
        ]
        super().__init__(untilted_of(ensemble), references)
        self.no_wall, self.can_collapse = Wall(2 * self.n, False), can_collapse
        self.stream, self.worm = stream, Worm(Tilts(0.0, 0.0), 0.0, 1.0, 1, 1.0, self.no_wall)
        self.references = [reference._replace(tries=self._tries_for(reference)) for reference in references]

    @property
    def columns(self) -> int:
        return max(int(self.cells.totals[SIZE]), _LEAST_COLUMNS)

    def usual_largest(self, reference: Reference) -> float:
        counts = []
        for _ in range(_TIMINGS):
            self.draw_surely(reference, self.stream)
            counts.append(self.largest)
        return float(np.median(counts))

    def lay_schedule(self, reference: Reference, target: Tilts, wall: Wall) -> AnnealingSchedule:
        """Go from the reference to the target. Fluctuations narrow as the root of the tilt, so knots are spaced so."""
        start = np.array([reference.beta, 0.0])
        count = np.clip(math.ceil(math.sqrt(self.n * abs(target - start).sum())), *_KNOT_RANGE)
        tilts = start + np.linspace(0, 1, count)[:, None] ** 2 * (target - start)
        schedule = AnnealingSchedule(reference, np.array(list(self.knots(reference, tilts, wall))), 1, wall)
        self.close()
        return schedule

    def knots(self, reference: Reference, tilts: Floats, wall: Wall) -> Iterator[tuple[float, ...]]:
        """Draw at the reference, and then give a schedule's knot for each of these tilts, once it is there."""
        self.draw_behind(AnnealingSchedule(reference, tilts, 1, wall), self.stream)
        self.worm = self.worm._replace(wall=wall)
        self.settle(Tilts(*tilts[0].tolist()))
        distances, drift = abs(np.diff(tilts, axis=0, prepend=tilts[:1])).sum(axis=1), 0.0
        for there, distance in zip(tilts.tolist(), distances.tolist(), strict=True):
            before = self.worm.theta
            self._adapt_theta(self.worm_for(Tilts(*there), before + drift * distance))
            drift = (self.worm.theta - before) / distance if distance else 0.0
            yield *self.worm.tilts, *self.worm[1:-1], _STAGE_STEPS * self.columns

    def settle(self, tilts: Tilts) -> None:
        """Find θ for the table, from nothing."""
        worm = self.worm_for(tilts, self._theta_of_table(tilts))
        for narrowing in _FIRST_NARROWINGS:
            self._adapt_theta(worm._replace(width=worm.width / narrowing))
            worm = self.worm_for(tilts, self.worm.theta)

    def close(self) -> None:
        """Come back to n points."""
        worm = self.worm
        while self.cells.totals[EXCESS]:
            roam(self.untilted, worm, self.cells, _BLOCK_STEPS * self.columns, 1, self.stream)
            worm = worm._replace(width=worm.width / math.sqrt(2))

    def worms(self) -> tuple[Worm, ...]:
        """For the phase that the table is in.

        A tight one always finds its way back, and a wide one lets a whole state come or go. One that strays for far
        longer than its share gives way to the next narrower.
        """
        table, steps = self.table, _TIMED_STEPS * self.columns
        self._adapt_theta(self.worm, _ADAPTING_ITERATIONS * _GLANCE_STEPS * self.columns)
        self.put(table)  # adapting is not in balance, and may have left the phase
        usual, largest = self.worm, float(self.largest)
        wide = _WIDE * max(math.sqrt(2 * self.n), largest * (usual.tilts.concentration >= 0))
        tight = usual._replace(width=max(_TIGHT * usual.width, min(usual.width, 1)))
        tight, cost = self._timed(tight._replace(wall=self.no_wall) if usual.wall.is_floor else tight, steps)
        while cost > _LONGEST_STRAY * steps and tight.width > _TIGHTEST:
            tight, cost = self._timed(tight._replace(width=_TIGHT * tight.width), steps)
        if usual.wall.is_floor:  # the tight one lets the condensate change its class
            return tight, *[usual._replace(wall=Wall(0, True))] * 2
        found = [tight]
        for width in (usual.width, max(wide, usual.width)):
            worm, cost = self._timed(usual._replace(width=width), steps)
            found.append(found[-1] if cost > _LONGEST_STRAY * steps else worm)
        return tuple(found)

    def _timed(self, worm: Worm, steps: int) -> tuple[Worm, float]:
        """With its share of visits, and the steps that it really takes when it is given so many."""
        table, timed_steps = self.table, _ADAPTING_ITERATIONS * steps
        share = roam(self.untilted, worm, self.cells, timed_steps, timed_steps, self.stream).visits_a_step
        worm = worm._replace(visits_a_step=max(share, 1 / timed_steps))
        self.put(table)
        costs = [
            wander(self.untilted, worm, self.cells, steps, self.scratch, self.stream)[0]
            for _ in range(_TIMINGS)
        ]
        return worm, max(float(np.mean(costs)), 1 / share) if share else math.inf

    def trial(self, worms: tuple[Worm, ...], steps: int, iterations: int) -> Floats:
        """Both entropies after each iteration of so many steps."""
        entropies = np.empty((iterations, 2))
        for row in entropies:
            stop_if_abandoned()
            for worm, share in zip(worms, cycle(SHARES_OF_WORMS)):
                wander(self.untilted, worm, self.cells, int(share * steps), self.scratch, self.stream)
            row[:] = self.entropies
        return entropies

    def glance(self, worms: tuple[Worm, ...], iterations: int) -> None:
        self.trial(worms, _GLANCE_STEPS * self.columns, iterations)

    def tune(self, worms: tuple[Worm, ...], *, has_barriers: bool) -> Tuning:
        """No number of steps crosses a barrier, so few are spent where the trial could meet one."""
        most = (
            _TIMED_STEPS * self.columns
            if has_barriers
            else max(_MOST_STEPS_A_COLUMN * self.columns, _MOST_STEPS_AT_LEAST)
        )
        # A strong tilt leaves long waits between changes, which a short trial would take for standing still.
        steps = _STAGE_STEPS * self.columns * min(1 + _CAUTION * abs(worms[0].tilts.crowding), _MOST_CAUTION)
        while True:
            trial = self.trial(worms, int(steps), _TRIAL_ITERATIONS)[_TRIAL_ITERATIONS // 4 :]
            excess = max(map(_correlation_time, trial.T)) / _AIMED_CORRELATION
            is_dear = steps * excess > _TIMED_STEPS * self.columns  # then twice the correlation is let pass
            steps = min(steps * np.clip(excess / (1 + is_dear), 1, _MOST_GROWTH), most)
            if excess < 2 * (1 + is_dear) or steps == most:
                return Tuning(worms, int(steps), trial)

    def _tries_for(self, reference: Reference) -> int:
        logs = np.array([self.draw_at(reference, self.stream) for _ in range(_TRIAL_TRIES)])
        effective = math.exp(2 * logsumexp(logs) - logsumexp(2 * logs)) if np.isfinite(logs).any() else 0.0
        return math.ceil(_EFFECTIVE_TRIES * _TRIAL_TRIES / max(effective, _EFFECTIVE_TRIES))

    def worm_for(self, tilts: Tilts, theta: float) -> Worm:
        stiffness = 1 + abs(tilts.crowding) + max(tilts.concentration, -_CONDENSING * tilts.concentration)
        counts, wall = self.table[COUNT], self.worm.wall
        moving = counts[counts < counts.max()] if wall.is_floor else counts
        reach = max(int(moving.max(initial=0)), math.isqrt(self.n))
        return Worm(tilts, theta, math.sqrt(self.n / stiffness), reach.bit_length() + 1, 1.0, wall)

    def _theta_of_table(self, tilts: Tilts) -> float:
        """A rough one: that at which a typical point's count is as ready to grow as to fall."""
        table = self.table
        points = table[COUNT] if self.worm.wall.is_floor else table[COUNT] * table[STATES]
        group, count, _ = table[:, np.argmax(points)].tolist()
        rise = sum(slope(self.untilted.weights, group, below) for below in (count - 1, count)) / 2
        held = table[STATES, table[COUNT] == count].sum()
        return float(tilts.concentration * (math.log(count) + 1) + tilts.crowding * math.log(held) - rise)

    def _adapt_theta(self, worm: Worm, least_steps: int = _LEAST_BLOCK_STEPS) -> None:
        """Newton's steps on θ, until the mean excess is within its own scatter. A condensate needs none."""
        if worm.wall.is_floor:
            wander(self.untilted, worm, self.cells, least_steps, self.scratch, self.stream)
            self.worm = worm._replace(theta=self._theta_of_table(worm.tilts))
            return
        for block in range(_MOST_BLOCKS):
            stop_if_abandoned()
            steps = max(_BLOCK_STEPS * self.columns, least_steps)
            mean, variance, share = roam(self.untilted, worm, self.cells, steps, steps, self.stream)
            response = min(worm.width**2, variance + mean**2 / 4 + 1)
            worm = worm._replace(theta=worm.theta - mean / response / 2, visits_a_step=max(share, 1 / steps))
            if block and mean**2 <= variance + 1 / 4:
                if share * worm.width >= _LEAST_RETURNS or worm.width < 1:
                    break
                worm = worm._replace(width=worm.width / 2)
        self.worm = worm


def _correlation_time(series: Floats) -> float:
    """The sum of the autocorrelations, up to the first that is negative. It is 1 for a constant."""
    centred = series - series.mean()
    if np.ptp(series) < 1e-12:
        return 1.0
    correlations = np.correlate(centred, centred, "full")[len(series) :] / (centred @ centred)
    return float(1 + 2 * correlations[: np.argmax(correlations < 0)].sum())
