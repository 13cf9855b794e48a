"""The order in which a Pfaffian is reduced: small regions of spins are joined into ever larger ones.

A region is known by a skew matrix over the ends of the bonds that leave it. Joining two removes the bonds between them.
"""

import heapq
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcrel.core.checks import Integers

# Which two regions to join next, by their numbers of ends and of bonds between them. These bear only on speed.
_PREFERENCES: list[Callable[[int, int, int], float]] = [
    lambda one, other, shared: one + other - 2 * shared,
    lambda one, other, shared: (one + other) * (one + other - 2 * shared) / shared,
    lambda one, other, shared: (one + other - 2 * shared) - 0.75 * max(one, other),
]
_PRODUCTS_A_COPY, _PRODUCTS_A_BOND = 3, 150  # what moving an element costs, and a division


class Joins(NamedTuple):
    """Steps on a stack of regions. One that removes no bond puts a spin there, and any other joins the last two.

    The joined matrix has the ends that are kept first, and then the two ends of each bond, which go from the last.
    """

    kept: Integers  # by step
    removed: Integers  # bonds, by step
    places: Integers  # for each join, where the ends of its first region go, and then those of its second
    bonds: Integers  # in the order of their removal
    largest: int  # number of ends in a joined matrix
    stack: int  # most elements on the stack
    products: float  # the cost of it all


def best_joins(around: list[list[int]]) -> Joins:
    return min(
        (_listed(around, _tree(around, rule)) for rule in _PREFERENCES), key=lambda joins: joins.products
    )


def _tree(around: list[list[int]], preference: Callable[[int, int, int], float]) -> list[tuple[int, int]]:
    """The two parts of each region past the single spins, which are chosen greedily."""
    spin_of = {end: spin for spin, ends in enumerate(around) for end in ends}
    shared = {spin: Counter(spin_of[end ^ 1] for end in ends) for spin, ends in enumerate(around)}
    sizes, parts = list(map(len, around)), list[tuple[int, int]]()

    def offers(region: int) -> list[tuple[float, int, int]]:
        return [
            (preference(sizes[region], sizes[other], n), region, other) for other, n in shared[region].items()
        ]

    waiting = sorted(offer for spin in shared for offer in offers(spin))
    while waiting:
        _, one, other = heapq.heappop(waiting)
        if one in shared and other in shared:
            region, neighbours = len(sizes), shared.pop(one) + shared.pop(other)
            del neighbours[one], neighbours[other]
            for neighbour, n in neighbours.items():
                del shared[neighbour][one], shared[neighbour][other]
                shared[neighbour][region] = n
            shared[region] = neighbours
            sizes.append(neighbours.total())
            parts.append((one, other))
            for offer in offers(region):
                heapq.heappush(waiting, offer)
    return parts


def _listed(around: list[list[int]], parts: list[tuple[int, int]]) -> Joins:
    n = len(around)
    waiting, order = sorted(set(range(n + len(parts))).difference(*parts)), []
    while waiting:  # backwards, each region comes right after its two parts
        order.append(region := waiting.pop())
        waiting += parts[region - n] if region >= n else ()
    regions: list[list[int]] = []
    kept, removed, places, bonds = [], [], list[int](), list[int]()
    for region in reversed(order):
        ends = around[region] if region < n else regions.pop(-2) + regions.pop()
        present = set(ends)
        outer = [end for end in ends if end ^ 1 not in present]
        inner = sorted(present.difference(outer))
        if inner:
            place_of = {end: place for place, end in enumerate(outer + inner)}
            places += map(place_of.__getitem__, ends)
            bonds += [end // 2 for end in inner[::-2]]
        regions.append(outer)
        kept.append(len(outer))
        removed.append(len(inner) // 2)
    return _with_cost(*(np.array(values, np.int64) for values in (kept, removed, places, bonds)))


def _with_cost(kept: Integers, removed: Integers, places: Integers, bonds: Integers) -> Joins:
    sizes, held, most = kept + 2 * removed, [0], 0
    for n_kept, n_removed in zip(kept.tolist(), removed.tolist(), strict=True):
        del held[len(held) - 2 * (n_removed > 0) :]
        held.append(held[-1] + n_kept * (n_kept - 1) // 2)
        most = max(most, held[-1])
    products = (
        (sizes**3.0 - kept**3.0) / 6 + _PRODUCTS_A_COPY * sizes**2 / 2 + _PRODUCTS_A_BOND * removed
    ).sum()
    return Joins(kept, removed, places, bonds, int(sizes.max()), most, float(products))
