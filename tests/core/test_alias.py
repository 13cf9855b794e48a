import numba
import numpy as np
import pytest

from mcrel.core.streams import stream
from mcrel.jit import variates
from mcrel.jit.alias import empty_aliases, fill_alias, next_index
from mcrel.jit.bits import bit_length, unpredictable_choice, wide_product
from tests.common import assert_follows


def table_of(probabilities, first=3):
    tables = empty_aliases(first + len(probabilities))
    fill_alias(
        tables,
        first,
        len(probabilities),
        np.array(probabilities, float),
        np.empty(len(probabilities), np.int64),
    )
    return tables


@pytest.mark.parametrize("width", [1, 2, 7, 5000])
def test_a_table_holds_its_distribution_to_rounding(width):
    probabilities = np.random.default_rng(width).random(width) ** 20
    probabilities[1:2] = 0
    coarse, thresholds = (part[3:] for part in table_of(probabilities))
    own = thresholds / 2.0**64
    held = own + np.bincount(coarse >> 9, 1 - own, width)
    np.testing.assert_allclose(held / width, probabilities / probabilities.sum(), rtol=1e-11, atol=1e-15)
    assert (coarse & 511 == thresholds >> 55).all()


def test_draws_follow_the_distribution_also_where_the_coarse_bits_do_not_decide():
    probabilities = [1, 0, 0.0003, 0.3]
    tables, words = table_of(probabilities), stream(1, "")

    @numba.njit
    def draw(tables, stream, count):
        words, drawn = variates.load(stream), np.empty(count, np.int64)
        for i in range(count):
            words, drawn[i] = next_index(words, tables, np.uint64(3), np.uint64(4))
        return drawn

    assert_follows(
        draw(tables, words, 10**6).tolist(),
        {i: probability for i, probability in enumerate(probabilities) if probability},
    )


def test_the_instructions_do_what_python_does():
    compiled = numba.njit(lambda a, b: (*wide_product(a, b), unpredictable_choice(a < b, a, b)))
    for a, b in np.random.default_rng(0).integers(2**64, size=(20, 2), dtype=np.uint64):
        assert compiled(a, b) == (*divmod(int(a) * int(b), 2**64), min(a, b))
    length = numba.njit(lambda number: bit_length(number))
    assert [length(number) for number in (0, 1, 2, 255, 2**62)] == [0, 1, 2, 8, 63]
