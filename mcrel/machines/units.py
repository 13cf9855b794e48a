"""The probabilities and states of binary units in float32, written so that they compile to vector instructions."""

import math

import numpy as np
from numpy.typing import NDArray

from mcrel.core.streams import Stream
from mcrel.jit import inline, kernel, variates, vector_kernel

Singles = NDArray[np.float32]

# Speed: probabilities stay above 2^-30, so that their products are never subnormal numbers, which slow BLAS down.
_MOST_OCTAVES = np.float32(30)
_OCTAVES_A_NAT = np.float32(1 / math.log(2))
_TAYLOR = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(6, -1, -1))
_ONE = np.float32(1)
_EXPONENT_BIAS, _FRACTION_BITS = 127, 23  # of a float32
_DRAWN_BITS, _HALF_WORD = 24, 32


@inline
def _power_of_two(octaves: np.float32) -> np.float32:
    whole, series = np.rint(octaves), _TAYLOR[0]
    for coefficient in _TAYLOR[1:]:
        series = series * (octaves - whole) + coefficient
    return series * np.int32((np.int32(whole) + _EXPONENT_BIAS) << _FRACTION_BITS).view(np.float32)


@vector_kernel
def sigmoid(fields: Singles, bias: Singles) -> Singles:
    """1 / (1 + exp(-field - bias)), in place."""
    for row in range(fields.shape[0]):
        for unit in range(fields.shape[1]):
            octaves = -(fields[row, unit] + bias[unit]) * _OCTAVES_A_NAT
            fields[row, unit] = _ONE / (
                _ONE + _power_of_two(min(max(octaves, -_MOST_OCTAVES), _MOST_OCTAVES))
            )
    return fields


@kernel
def draw(probabilities: Singles, states: Singles, stream: Stream) -> None:
    """Each state becomes 1 with its probability, by 24 bits from half a random word. The two arrays may be one."""
    words, random = variates.load(stream), np.empty((probabilities.shape[1] + 1) // 2, np.uint64)
    halves, drawn = random.view(np.uint32), np.empty(probabilities.shape[1], np.float32)
    for row in range(probabilities.shape[0]):
        for pair in range(len(random)):
            words, random[pair] = variates.next_word(words)
        for unit in range(len(drawn)):
            number = np.float32(np.int32(halves[unit] >> (_HALF_WORD - _DRAWN_BITS)))
            drawn[unit] = number < probabilities[row, unit] * np.float32(2**_DRAWN_BITS)
        for unit in range(len(drawn)):
            states[row, unit] = drawn[unit]
    variates.store(stream, words)
