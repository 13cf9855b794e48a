"""The worm: states change their counts one cell at a time, while the number of points strays from n and comes back.

A table with the excess e has its own weight times exp(θ e - e² / 2w²). That factor is 1 at e = 0, so the tables at
which the walk has n points follow the target, whatever θ and the width w are. They, and all the constants here, bear
only on speed.

A condensate would run away with the excess. So a worm in the fluid has a ceiling on its counts. One with a floor takes
the largest state out of the table, and that state then holds the -e points that the others leave, so that every step
has n points.

Each step is accepted with the probability min(1, R). The kernels give their Hastings ratios R in these symbols:

    e, θ, w     the excess, and the worm's fugacity and width     totals[EXCESS], worm.theta, worm.width
    β + λ, λ    the tilts                                         worm.tilts.concentration, worm.tilts.crowding
    w_c(k)      the untilted weight of a state of class c         log_untilted_weight
    m_k         the states of all classes that hold k points      cells.pooled
    L, L'       the columns of the table, before and after        totals[SIZE]
    f(x)        x ln x                                            x_log_x
"""

import math
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline, variates
from mcrel.jit.entropy import x_log_x
from mcrel.tilted.mcmc.table import COUNT, GROUP, STATES, largest_count
from mcrel.tilted.relevance.cells import (
    CONDENSATE,
    EXCESS,
    SIZE,
    HashedTable,
    add_states,
    copy_out,
    fill,
    states_at,
)
from mcrel.tilted.relevance.table_weight import (
    Tilts,
    Untilted,
    added_crowding,
    log_untilted_weight,
    log_ways_to_pick,
)

# With several classes, the probabilities of an exchange and of a slide. All other steps are shifts.
_EXCHANGE, _SLIDE = 0.1, 0.1
_NEARBY = 0.7  # the probability that a shift's new count is chosen near the old one
_STATES_A_SPREAD = 2.5  # a shift takes at most so many standard deviations of its cells' numbers
_HOPELESS = -80.0  # a probability of this logarithm is below every uniform number but 0
# A walk is given up once it has taken this many times its usual steps, and so many more for each way back.
_PATIENCE, _STEPS_BACK, _LONGEST_WAY_BACK = 4, 40, 10**5


class Wall(NamedTuple):
    """A worm does nothing on the wrong side of it."""

    largest: int
    is_floor: bool  # whether the largest count stays above that, or at most that


class Worm(NamedTuple):
    tilts: Tilts
    theta: float
    width: float
    octaves: int  # shifts reach up to 2 to this power
    visits_a_step: float  # the usual share of steps that end with n points
    wall: Wall


class Roaming(NamedTuple):
    mean_excess: float
    variance: float
    visits_a_step: float


@inline
def _accepts(log_ratio: float, factor: float, stream: Stream) -> bool:
    return log_ratio > _HOPELESS and variates.uniform(stream) < factor * math.exp(log_ratio)


@inline
def _octave_width(count: int) -> int:
    """The octaves are 0, 1, 2-3, 4-7 and so on."""
    width = 1
    while 2 * width <= count:
        width *= 2
    return width


@inline
def _new_count(worm: Worm, count: int, stream: Stream) -> tuple[int, float]:
    """A count b for a state that holds a, and q(a|b) / q(b|a) for the way in which it was chosen.

    A distance from a is symmetric, so that ratio is 1. A count that is uniform in a uniform octave has the ratio
    (width of the octave of b) / (width of the octave of a), or 0 if a is past the last octave.
    """
    if variates.uniform(stream) < _NEARBY:
        octave = variates.below(stream, 2 * worm.octaves)
        width = 1 << (octave // 2)
        distance = width + variates.below(stream, width)
        return count + (distance if octave % 2 else -distance), 1.0
    start = (1 << variates.below(stream, worm.octaves + 1)) // 2
    width = max(start, 1)
    is_within_reach = count < 1 << worm.octaves
    return start + variates.below(stream, width), is_within_reach * width / _octave_width(count)


@inline
def _most_shifted(worm: Worm, old: int, new: int, fewer_states: int) -> int:
    """It is the same function on the way back, but of other numbers of states."""
    if fewer_states < 2:
        return 1
    spread = math.sqrt(fewer_states / (1 + abs(worm.tilts.crowding) * max(old, new)))
    return max(1, int(_STATES_A_SPREAD * min(spread, worm.width / abs(new - old))))


@inline
def _log_pooled_ratio(
    untilted: Untilted, worm: Worm, cells: HashedTable, old: int, new: int, moved: int
) -> float:
    """ln P(a, b, j): what both tilts and the excess add, if j states go from the count a to the count b.

        ln P = g (θ - (e + g/2) / w²) - (β + λ) j [f(b) - f(a)] - λ ΔC,        g = j (b - a)
        ΔC   = b [f(m_b + j) - f(m_b)] + a [f(m_a - j) - f(m_a)]

    a, b, j and g are `old`, `new`, `moved` and `gain`. The first term is `by_excess`. Beside a condensate of class c,
    which goes from K = -e points (`before`) to K - g (`after`), it is instead

        ln w_c(K - g) - ln w_c(K) - (β + λ) [f(K - g) - f(K)]

    P is 0 if the step would pass the wall, or if the condensate would no longer be the largest.
    """
    excess, gain = cells.totals[EXCESS], moved * (new - old)
    if worm.wall.is_floor:
        group, before, after = cells.totals[CONDENSATE], -excess, -excess - gain
        if after <= max(new, worm.wall.largest):
            return -math.inf
        for count in range(after, before):  # it must stay the largest
            if cells.pooled[np.uint64(count)]:
                return -math.inf
        by_excess = log_untilted_weight(untilted, group, after) - log_untilted_weight(untilted, group, before)
        by_excess -= worm.tilts.concentration * (x_log_x(after) - x_log_x(before))
    elif new > worm.wall.largest or excess + gain > untilted.weights.n:
        return -math.inf
    else:
        by_excess = gain * (worm.theta - (excess + gain / 2) / worm.width**2)
    return (
        by_excess
        - worm.tilts.concentration * moved * (x_log_x(new) - x_log_x(old))
        - worm.tilts.crowding * (added_crowding(cells, new, moved) + added_crowding(cells, old, -moved))
    )


@hot_kernel
def _move(cells: HashedTable, group: int, old: int, new: int, moved: int) -> None:
    for count, states in ((new, moved), (old, -moved)):
        add_states(cells, group, count, states)


@inline
def _shift(untilted: Untilted, worm: Worm, cells: HashedTable, column: np.uint64, stream: Stream) -> bool:
    """Of the h states of class c that hold the count a, j take the count b, which t states of that class hold.

        R = h! / (h - j)! · t! / (t + j)! · [w_c(b) / w_c(a)]^j · P(a, b, j)        exp(log_ratio)
            · q(a|b) / q(b|a) · J / J' · L / L'                                     way_back

    h, t, a, b and j are `here`, `there`, `old`, `new` and `moved`. The column is one of L, q is the proposal of
    `_new_count`, and j is uniform in 1..J. J is `most`, and J' is `most_back`; R is 0 if j > J'.
    L' = L + [t = 0] - [j = h].
    """
    group, old, here = cells.table[GROUP, column], cells.table[COUNT, column], cells.table[STATES, column]
    new, way_back = _new_count(worm, old, stream)
    if new < 0 or new == old or new >= len(cells.pooled):
        return False
    there = states_at(cells, group, new)
    most = _most_shifted(worm, old, new, min(here, there + 1))
    moved = 1 + variates.below(stream, most) if most > 1 else 1
    if moved > here:
        return False
    most_back = _most_shifted(worm, old, new, min(there + moved, here - moved + 1))
    way_back *= (moved <= most_back) * most / most_back
    size = cells.totals[SIZE]
    way_back *= size / (size + (there == 0) - (moved == here))
    log_ratio = (
        log_ways_to_pick(here, moved)
        - log_ways_to_pick(there + moved, moved)
        + moved * (log_untilted_weight(untilted, group, new) - log_untilted_weight(untilted, group, old))
        + _log_pooled_ratio(untilted, worm, cells, old, new, moved)
    )
    if not _accepts(log_ratio, way_back, stream):
        return False
    _move(cells, group, old, new, moved)
    return True


@inline
def _exchange(untilted: Untilted, cells: HashedTable, column: np.uint64, stream: Stream) -> bool:
    """Two states of different classes trade their counts. It lets them pass each other where λ forbids a tie.

        R = (L / L')² · Π_i h_i / (t_i + 1) · w_i(b_i) / w_i(a_i)

    On `side` i, one of h_i states (`here`) leaves the count a_i (`old`) for b_i (`new`), which t_i states of its class
    hold (`there`). Each column is one of L, and L' is `new_size`. No m_k changes, so the tilts drop out.
    """
    table, size = cells.table, cells.totals[SIZE]
    other = np.uint64(variates.below(stream, size))
    groups, counts = (table[GROUP, column], table[GROUP, other]), (table[COUNT, column], table[COUNT, other])
    if groups[0] == groups[1] or counts[0] == counts[1]:
        return False
    log_ratio, ways, new_size = 0.0, 1.0, size
    for side, here in enumerate((table[STATES, column], table[STATES, other])):
        group, old, new = groups[side], counts[side], counts[1 - side]
        there = states_at(cells, group, new)
        log_ratio += log_untilted_weight(untilted, group, new) - log_untilted_weight(untilted, group, old)
        ways *= here / (there + 1)
        new_size += (there == 0) - (here == 1)
    if not _accepts(log_ratio, ways * (size / new_size) ** 2, stream):
        return False
    for side in range(2):
        _move(cells, groups[side], counts[side], counts[1 - side], 1)
    return True


@inline
def _slide(untilted: Untilted, worm: Worm, cells: HashedTable, stream: Stream) -> bool:
    """At each count of a range, one state takes the next count.

    The pooled profile changes as if one state had crossed the whole range. No single state could, where λ has packed
    the counts and each class holds its own place among them.

        R = m_a / (m_b + 1) · P(a, b, 1) · Π_k w_c(k + s) / w_c(k)        over k = a, a + s, ..., b - s

    a, b and s = ±1 are `old`, `new` and `way`, and c is the class of the state that is picked at k (`groups`). That is
    one of m_k, as it is on the way back, so the picks cancel but for the two ends.
    """
    reach = 1 << (worm.octaves - 1)
    old, new = 1 + variates.below(stream, reach), 1 + variates.below(stream, reach)
    way, length, picks, groups = 1 if new > old else -1, abs(new - old), cells.picks[0], cells.picks[1]
    if not 1 < length < len(picks) or max(old, new) >= len(cells.pooled):
        return False
    for count in range(old, new, way):
        if cells.pooled[np.uint64(count)] == 0:
            return False
    for place in range(length):
        picks[place] = variates.below(stream, cells.pooled[np.uint64(old + way * place)])
    # The states of each count are numbered column by column.
    log_ratio = _log_pooled_ratio(untilted, worm, cells, old, new, 1)
    for column in range(cells.totals[SIZE]):
        group, count = cells.table[GROUP, column], cells.table[COUNT, column]
        place = way * (count - old)
        if 0 <= place < length and picks[place] >= 0:
            picks[place] -= cells.table[STATES, column]
            if picks[place] < 0:
                groups[place] = group
                log_ratio += log_untilted_weight(untilted, group, count + way) - log_untilted_weight(
                    untilted, group, count
                )
    if not _accepts(log_ratio, cells.pooled[old] / (cells.pooled[new] + 1), stream):
        return False
    for place in range(length):
        _move(cells, groups[place], old + way * place, old + way * (place + 1), 1)
    return True


@hot_kernel
def _run_worm(
    untilted: Untilted, worm: Worm, cells: HashedTable, most_steps: int, most_visits: int, stream: Stream
) -> tuple[int, int, int, float, float]:
    """Step until either limit. Gives the steps, those accepted, the visits to n points, Σ e and Σ e²."""
    steps = accepted = visits = 0
    total = squares = 0.0
    has_classes = len(untilted.weights.sizes) > 1
    while steps < most_steps and visits < most_visits:
        column = np.uint64(variates.below(stream, cells.totals[SIZE]))
        kind = variates.uniform(stream) if has_classes else 1.0
        if kind < _EXCHANGE:
            accepted += _exchange(untilted, cells, column, stream)
        elif kind < _EXCHANGE + _SLIDE:
            accepted += _slide(untilted, worm, cells, stream)
        else:
            accepted += _shift(untilted, worm, cells, column, stream)
        excess = float(cells.totals[EXCESS])
        steps, visits = steps + 1, visits + (excess == 0)
        total, squares = total + excess, squares + excess * excess
    return steps, accepted, visits, total, squares


def roam(
    untilted: Untilted, worm: Worm, cells: HashedTable, steps: int, visits: int, stream: Stream
) -> Roaming:
    """For tuning. It may end with any excess, unless it has made so many `visits` before its `steps` are over."""
    steps, _, visits, total, squares = _run_worm(untilted, worm, cells, steps, visits, stream)
    return Roaming(total / steps, max(squares / steps - (total / steps) ** 2, 0.0), visits / steps)


@hot_kernel
def _beside_condensate(untilted: Untilted, worm: Worm, cells: HashedTable, steps: int, stream: Stream) -> int:
    """Gives the steps that were accepted. If the largest count is tied, it does nothing."""
    group = count = 0
    for column in range(cells.totals[SIZE]):
        if cells.table[COUNT, column] > count:
            group, count = cells.table[GROUP, column], cells.table[COUNT, column]
    if cells.pooled[count] > 1 or cells.totals[SIZE] == 1:
        return 0
    cells.totals[CONDENSATE] = group
    add_states(cells, group, count, -1)
    accepted = _run_worm(untilted, worm, cells, steps, steps, stream)[1]
    add_states(cells, group, -cells.totals[EXCESS], 1)
    return accepted


@hot_kernel
def wander(
    untilted: Untilted, worm: Worm, cells: HashedTable, usual_steps: int, backup: Integers, stream: Stream
) -> tuple[int, int]:
    """From n points to n points, by a move that is reversible for the target. Gives the steps, and those accepted.

    It makes a fixed number of visits. If that takes too long it is undone, as would be its reverse, which is as long.
    """
    if (largest_count(cells.table, cells.totals[SIZE]) > worm.wall.largest) != worm.wall.is_floor:
        return 0, 0
    if worm.wall.is_floor:
        return usual_steps, _beside_condensate(untilted, worm, cells, usual_steps, stream)
    size, wanted = copy_out(cells, backup), max(1, round(usual_steps * worm.visits_a_step))
    most_steps = _PATIENCE * usual_steps + int(min(_STEPS_BACK / worm.visits_a_step, _LONGEST_WAY_BACK))
    steps, accepted, visits, _, _ = _run_worm(untilted, worm, cells, most_steps, wanted, stream)
    if visits == wanted:
        return steps, accepted
    fill(cells, untilted.weights.n, backup, size)
    return steps, 0
