"""Random variates inside kernels, from the xoshiro256++ generator of Blackman and Vigna."""

import math
from typing import Any

import numpy as np

from mcrel.core.streams import Stream
from mcrel.jit import hot_kernel, inline
from mcrel.jit.bits import bit_count, signed, unpredictable_choice

Words = tuple[Any, Any, Any, Any]

_NEAR_MODE = 20  # it bears only on speed, while 10^12 to this power is a float
# Correctness: the generator's rotations and shift, as its authors give them.
_OUTPUT_ROTATION, _STATE_SHIFT, _STATE_ROTATION = 23, 17, 45
_WORD_BITS, _FLOAT_BITS = 64, 53
FEW_TRIALS = _WORD_BITS
# Correctness: the hat and the squeeze of algorithm BTRS, which hold from this mean on. With s the standard deviation,
# each tuple is the intercept and the slopes of the formula beside it.
_REJECTION_FROM = 10
_B = 1.15, 2.53  # b, in s
_A = -0.0873, 0.0248, 0.01  # a, in b and the probability
_SQUEEZE = 0.92, -4.2  # v_r, in 1/b
_HAT = 2.83, 5.1  # α / s, in 1/b
_SQUEEZE_MARGIN = 0.07
_SMALL_FACTORIALS = 16  # correctness: from here on, three terms of Stirling's series are enough
_STIRLING_ERRORS = np.array(
    [
        math.lgamma(k + 1) - (k + 0.5) * math.log(k + 1) + k + 1 - 0.5 * math.log(2 * math.pi)
        for k in range(_SMALL_FACTORIALS)
    ]
)


@inline
def _rotate(word: Any, bits: int) -> Any:
    return (word << np.uint64(bits)) | (word >> np.uint64(_WORD_BITS - bits))


@inline
def load(stream: Stream) -> Words:
    """Take the generator into registers, for a tight loop of `next_word` or `next_uniform`."""
    return stream[0], stream[1], stream[2], stream[3]


@inline
def store(stream: Stream, words: Words) -> None:
    stream[0], stream[1], stream[2], stream[3] = words


@inline
def next_word(words: Words) -> tuple[Words, Any]:
    a, b, c, d = words
    word = _rotate(a + d, _OUTPUT_ROTATION) + a
    c, d = c ^ a, d ^ b
    return (a ^ d, b ^ c, c ^ (b << np.uint64(_STATE_SHIFT)), _rotate(d, _STATE_ROTATION)), word


@inline
def next_uniform(words: Words) -> tuple[Words, float]:
    words, word = next_word(words)
    return words, float(np.int64(word >> np.uint64(_WORD_BITS - _FLOAT_BITS))) * 2.0**-_FLOAT_BITS


@inline
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    words, value = next_uniform(load(stream))
    store(stream, words)
    return value


@inline
def below(stream: Stream, limit: int) -> int:
    """An integer in [0, limit)."""
    return int(uniform(stream) * limit)


@inline
def next_successes(words: Words, trials: int, probability: float) -> tuple[Words, int]:
    """A binomial of at most `FEW_TRIALS`, for a probability of at most one half.

    A trial succeeds if its uniform number is below the probability. The two are compared digit by digit in binary,
    and one random word has the next digit of every trial that is still tied.
    """
    digits, top = np.uint64(probability * 2.0**_WORD_BITS), np.uint64(_WORD_BITS - 1)
    tied, successes = np.uint64(trials), np.uint64(0)
    while tied:
        words, word = next_word(words)
        zeros = bit_count(word >> (np.uint64(_WORD_BITS) - tied))
        digit = digits >> top
        successes += zeros * digit
        tied = unpredictable_choice(digit == 1, tied - zeros, zeros)
        digits <<= np.uint64(1)
    return words, signed(successes)


@hot_kernel
def any_binomial(stream: Stream, trials: int, probability: float) -> int:
    """For any probability, even one that rounding has put past 1."""
    rarer = binomial(stream, trials, max(min(probability, 1 - probability), 0.0))
    return rarer if probability < 1 - probability else trials - rarer


@hot_kernel
def binomial(stream: Stream, trials: int, probability: float) -> int:
    """The number of successes, for a probability of at most one half."""
    if trials * probability >= _REJECTION_FROM:
        return _binomial_by_rejection(stream, trials, probability)
    odds = probability / (1 - probability)
    none = math.exp(trials * math.log1p(-probability))
    while True:
        left, mass, successes = uniform(stream), none, 0
        while left >= mass > 0:
            left -= mass
            mass *= odds * (trials - successes) / (successes + 1)
            successes += 1
        if mass > 0:
            return successes


@inline
def _stirling_error(k: float) -> float:
    if k < _SMALL_FACTORIALS:
        return _STIRLING_ERRORS[int(k)]
    inverse = 1 / (k + 1)
    return (1 / 12 - (1 / 360 - inverse**2 / 1260) * inverse**2) * inverse


@inline
def _binomial_by_rejection(stream: Stream, trials: int, probability: float) -> int:
    """Transformed rejection with a squeeze: algorithm BTRS of Hörmann (1993), in its notation."""
    spread = math.sqrt(trials * probability * (1 - probability))
    b = _B[0] + _B[1] * spread
    a = _A[0] + _A[1] * b + _A[2] * probability
    squeeze = _SQUEEZE[0] + _SQUEEZE[1] / b
    while True:
        u, v = uniform(stream) - 0.5, uniform(stream)
        margin = 0.5 - abs(u)
        k = np.floor((2 * a / margin + b) * u + trials * probability + 0.5)
        if margin >= _SQUEEZE_MARGIN and v <= squeeze:
            return int(k)
        if not 0 <= k <= trials:
            continue
        mode = np.floor((trials + 1) * probability)
        height = v * (_HAT[0] + _HAT[1] / b) * spread / (a / margin**2 + b)
        if abs(k - mode) <= _NEAR_MODE:
            # P(i) / P(i - 1) is a simple fraction, and a few of them cost less than the logarithms below.
            rising = falling = 1.0
            for i in range(int(min(k, mode)) + 1, int(max(k, mode)) + 1):
                rising *= (trials + 1 - i) * probability
                falling *= i * (1 - probability)
            if height * falling <= rising if k > mode else height * rising <= falling:
                return int(k)
            continue
        log_ratio_to_mode = (
            (mode + 0.5) * math.log((mode + 1) / (k + 1))
            + (trials - mode + 0.5) * math.log1p((k - mode) / (trials - k + 1))
            + (k - mode) * math.log(probability * (trials - k + 1) / ((1 - probability) * (k + 1)))
            + (_stirling_error(mode) + _stirling_error(trials - mode))
            - (_stirling_error(k) + _stirling_error(trials - k))
        )
        if math.log(height) <= log_ratio_to_mode:
            return int(k)
