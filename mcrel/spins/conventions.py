"""The energy functions in which spin models are published, as terms of E = -Σ J Π σ."""

from collections import defaultdict
from itertools import combinations, count

from mcrel.core import checks

ENERGIES = {"physics": "E = -Σ J Π σ", "ising": "E = +Σ J Π σ", "qubo": "E = +Σ Q Π x with x in {0, 1}"}
_HIGHEST_QUBO_ORDER = 16  # a term becomes 2^order terms of spins

Term = tuple[list[float], float]


def in_physics(terms: dict[int, Term], convention: str) -> dict[int, Term]:
    """With x = (1 + σ)/2, a product of k variables x is 2^-k times the sum over all their subsets of Π σ."""
    if convention != "qubo":
        sign = -1 if convention == "ising" else 1
        return {line: (spins, sign * strength) for line, (spins, strength) in terms.items()}
    strengths, lines = defaultdict[tuple[float, ...], float](float), {}
    for line, (spins, strength) in terms.items():
        group = tuple(sorted(set(spins)))
        order = checks.integer(
            f"the number of variables on line {line}", len(group), high=_HIGHEST_QUBO_ORDER
        )
        lines[group] = line
        for subset in (subset for size in range(order + 1) for subset in combinations(group, size)):
            strengths[subset] -= strength / 2**order
    spare = count(0, -1)
    return {
        lines[group] if group in lines else next(spare): (list(group), J) for group, J in strengths.items()
    }
