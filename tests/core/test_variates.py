import numpy as np
import pytest
from scipy.stats import binom

from mcrel.core.streams import stream
from mcrel.jit import variates
from tests.common import assert_follows


def xoshiro(words):
    def rotate(word, bits):
        return (word << bits | word >> (64 - bits)) % 2**64

    s = [int(word) for word in words]
    while True:
        yield (rotate((s[0] + s[3]) % 2**64, 23) + s[0]) % 2**64
        shifted = (s[1] << 17) % 2**64
        for target, source in ((2, 0), (3, 1), (1, 2), (0, 3)):
            s[target] ^= s[source]
        s[2], s[3] = s[2] ^ shifted, rotate(s[3], 45)


def test_uniforms_are_those_of_plain_xoshiro():
    words = stream(1, "test")
    plain = xoshiro(words.copy())
    assert [variates.uniform(words) for _ in range(100)] == [(next(plain) >> 11) / 2**53 for _ in range(100)]


@pytest.mark.parametrize(
    ("trials", "probability"), [(5, 0.3), (20, 0.5), (1000, 0.009), (300, 0.2), (10**11, 3e-10)]
)
def test_binomial(trials, probability):
    words, k = stream(2, "test"), np.arange(min(trials, 200) + 1)
    drawn = [variates.binomial(words, trials, probability) for _ in range(100_000)]
    assert_follows(drawn, dict(zip(k, binom.pmf(k, trials, probability), strict=True)))


@pytest.mark.parametrize(("trials", "probability"), [(3, 0.5), (23, 0.31), (64, 0.01), (64, 0.5)])
def test_the_successes_of_few_trials_are_binomial(trials, probability):
    words, k, drawn = tuple(stream(3, "test")), np.arange(trials + 1), []
    for _ in range(30_000):
        words, successes = variates.next_successes(tuple(map(np.uint64, words)), trials, probability)
        drawn.append(successes)
    assert_follows(drawn, dict(zip(k, binom.pmf(k, trials, probability), strict=True)))


@pytest.mark.parametrize(("trials", "probability"), [(0, 0.3), (64, 0.0)])
def test_no_trial_or_no_chance_gives_no_success(trials, probability):
    assert variates.next_successes(tuple(stream(3, "test")), trials, probability)[1] == 0
