"""The Walsh-Hadamard transform, which turns the couplings of a spin model into its energies."""

from typing import Any

from numpy.typing import NDArray

from mcrel.jit import hot_kernel, inline


@inline
def _butterflies(ups: NDArray[Any], downs: NDArray[Any]) -> None:
    for i in range(len(ups)):
        ups[i], downs[i] = ups[i] + downs[i], ups[i] - downs[i]


@hot_kernel
def walsh_transform(values: NDArray[Any]) -> None:
    """In place, values[s] becomes Σ_m values[m] (-1)^(bits that m and s share). The length is a power of two.

    If the bits of m name a term's spins and those of s the spins that are down, the sign is the term's product of
    spins. So couplings become minus the energies, and probabilities become the means of all products.
    """
    half = 1
    if len(values) >= 4:  # runs of one and two are too short for vector instructions
        for quartet in range(len(values) // 4):
            i = 4 * quartet
            a, b = values[i] + values[i + 1], values[i] - values[i + 1]
            c, d = values[i + 2] + values[i + 3], values[i + 2] - values[i + 3]
            values[i], values[i + 1], values[i + 2], values[i + 3] = a + c, b + d, a - c, b - d
        half = 4
    while half < len(values):
        for start in range(0, len(values), 2 * half):
            _butterflies(values[start : start + half], values[start + half : start + 2 * half])
        half *= 2
