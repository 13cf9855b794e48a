"""Orders in which to sum out variables. Any order gives the same result, so all here bears only on speed and memory.

The *boundary* is the variables that are left and share a term with one that is gone. A good order keeps it narrow.
"""

import heapq
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from mcrel.core.checks import Integers
from mcrel.core.streams import Stream, stream
from mcrel.jit import kernel, variates

WIDEST = 40  # no wider boundary could be held
PLAIN_ORDERS = 3  # that come first
_TREELIKE = 6  # the widest cut of a graph that is ordered as a tree
_UNSEEN, _BESIDE_BOUNDARY, _IN_BOUNDARY, _GONE = range(4)


def orders_for(members: sparse.csr_array) -> Iterator[Integers]:
    """Endless candidates, which depend on the terms alone."""
    links = sparse.triu(members.T @ members, 1, "csr")
    graph = sparse.csr_array(links + links.T)
    yield np.arange(graph.shape[0])
    yield reverse_cuthill_mckee(graph, symmetric_mode=True).astype(np.int64)
    yield _branch_by_branch(graph)
    starts = graph.indptr.astype(np.int64)
    neighbours = graph.indices.astype(np.int64)
    words = stream(0, "order")
    while True:
        for is_oldest_first in (True, False):
            yield _greedy(starts, neighbours, is_oldest_first, words)


def _branch_by_branch(graph: sparse.csr_array) -> Integers:
    """For a graph like a tree: finish the largest branch before the next begins. Other graphs get no order.

    The branches are those of the elimination tree that removing a variable of least degree, again and again, gives.
    """
    n = graph.shape[0]
    if graph.nnz > 2 * _TREELIKE * n:
        return np.empty(0, np.int64)
    around = [set(row.tolist()) for row in np.split(graph.indices, graph.indptr[1:-1])]
    waiting = sorted((len(others), variable) for variable, others in enumerate(around))
    removed_at = dict[int, int]()
    while waiting:
        degree, variable = heapq.heappop(waiting)
        if variable in removed_at or degree != len(around[variable]):
            continue
        if degree > _TREELIKE:
            return np.empty(0, np.int64)
        removed_at[variable] = len(removed_at)
        for other in around[variable]:
            around[other] |= around[variable]
            around[other] -= {variable, other}
            heapq.heappush(waiting, (len(around[other]), other))
    root, sizes, children = n, [1] * (n + 1), [list[int]() for _ in range(n + 1)]
    for variable in removed_at:
        parent = min(around[variable], key=removed_at.__getitem__, default=root)
        sizes[parent] += sizes[variable]
        children[parent].append(variable)
    backwards, stack = [], [root]
    while stack:
        backwards.append(stack.pop())
        stack += sorted(children[backwards[-1]], key=sizes.__getitem__, reverse=True)
    return np.array(backwards[:0:-1])


@kernel
def _greedy(starts: Integers, neighbours: Integers, is_oldest_first: bool, words: Stream) -> Integers:
    """Always take the variable that widens the boundary least. It gives no order if that passes `WIDEST`.

    Ties go to the boundary's oldest variable, which sweeps a lattice along its diagonals, or else to a random one.
    """
    n = len(starts) - 1
    outside = starts[1:] - starts[:-1]  # neighbours that are neither gone nor in the boundary
    status, priority, order = np.full(n, _UNSEEN), np.empty(n), np.empty(n, np.int64)
    for variable in range(n):
        priority[variable] = variates.uniform(words)
    seeds, candidates = np.argsort(outside + priority), np.empty(n, np.int64)
    next_seed = listed = width = 0
    for step in range(n):
        if listed == 0:  # a new component begins at a variable of least degree
            while status[seeds[next_seed]] != _UNSEEN:
                next_seed += 1
            candidates[0], listed = seeds[next_seed], 1
        best, least = 0, np.inf
        for place in range(listed):
            variable = candidates[place]
            growth = outside[variable] - (status[variable] == _IN_BOUNDARY) + priority[variable]
            if growth < least:
                best, least = place, growth
        chosen = order[step] = candidates[best]
        listed -= 1
        candidates[best] = candidates[listed]
        for variable in np.append(chosen, neighbours[starts[chosen] : starts[chosen + 1]]):
            if status[variable] >= _IN_BOUNDARY:
                continue
            if status[variable] == _UNSEEN and variable != chosen:
                candidates[listed], listed = variable, listed + 1
            status[variable], width = _IN_BOUNDARY, width + 1
            if is_oldest_first:
                priority[variable] = (step + priority[variable]) / (2 * n)
            for other in neighbours[starts[variable] : starts[variable + 1]]:
                outside[other] -= 1
                if status[other] == _UNSEEN:
                    candidates[listed], listed, status[other] = other, listed + 1, _BESIDE_BOUNDARY
        status[chosen], width = _GONE, width - 1
        if width > WIDEST:
            return order[:0]
    return order
