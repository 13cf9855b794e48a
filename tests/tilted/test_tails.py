import math

import numpy as np
import pytest
from scipy.special import entr, logsumexp
from scipy.stats import binom

from benchmarks.truth.literal import literal_distribution
from benchmarks.truth.tails import judge_tail
from mcrel import InputError, ReliabilityWarning, tilted
from tests.common import reference
from tests.naive import tilted as naive
from tests.tilted.cases import counted, untilted

NULL = tilted.Multinomial(100, [1], [200])


def assert_agrees(found, exact, tolerance=1e-9):
    assert found.converged.all() and (found.log_probability_error <= 0.1).all()
    assert (abs(found.log_probability - exact) <= 5 * found.log_probability_error + tolerance).all()


@pytest.mark.parametrize("case", reference("tails")["cases"], ids=lambda c: f"{c['law']}-{c['n_states']}")
def test_reference_rows(case):
    for side in ("below", "above"):
        if rows := case.get(f"resolution_{side}"):
            thresholds, exact = np.transpose(rows)
            found = tilted.tail(untilted(case), resolution=thresholds, side=side, rng=0)
            assert_agrees(found, exact, case.get("tolerance", 1e-9))


@pytest.mark.parametrize(
    "ensemble", [counted([4, 2, 1], n_states=4), tilted.NML(7, 3), tilted.Multinomial(7, [9, 2, 1])]
)
@pytest.mark.parametrize(("side", "sign"), [("below", -1), ("above", 1)])
def test_every_possible_threshold_counts_as_reached(ensemble, side, sign):
    distribution = naive.sequence_sum(ensemble, 0)
    values = np.array([naive.entropies(counts)[0] for counts in distribution])
    probabilities, thresholds = np.array(list(distribution.values())), np.unique(values)
    exact = [
        math.log(probabilities[sign * (values - h) > -1e-12].sum() / probabilities.sum()) for h in thresholds
    ]
    assert_agrees(tilted.tail(ensemble, resolution=thresholds, side=side, rng=0), exact)


@pytest.mark.parametrize(
    ("ensemble", "side", "threshold"),
    [
        (tilted.NML(34, 2 * 10**11), "below", 2.9093),
        (tilted.Multinomial(25, [1], [5 * 10**11]), "below", 0.9641),
        (tilted.Multinomial(12, [3, 1], [10**9, 10**10]), "below", 1.1),
        (tilted.Dirichlet(12, 4, 2e-26), "above", 1.38),
        (tilted.Dirichlet(40, 2, [0.7, 1e-21]), "above", 0.45),
    ],
)
def test_an_event_that_no_tilt_makes_typical_even_at_a_fixed_largest_count(ensemble, side, threshold):
    counts, log_probabilities = literal_distribution(ensemble, 0)
    is_below = entr(counts / ensemble.n).sum(axis=1) <= threshold
    exact = logsumexp(log_probabilities[is_below == (side == "below")])
    assert_agrees(tilted.tail(ensemble, resolution=threshold, side=side, rng=0), exact)


def test_a_coin_that_is_thrown_a_hundred_million_times():
    n, fewest = 10**8, 2 * 10**7
    threshold = entr(fewest / n) + entr(1 - fewest / n)
    exact = logsumexp(binom.logpmf(fewest - np.arange(1000), n, 0.3))
    assert_agrees(
        tilted.tail(tilted.Multinomial(n, [3, 7]), resolution=threshold, side="below", rng=0), exact
    )


@pytest.mark.slow
def test_stopping_at_the_target_leaves_the_errors_honest():
    runs = [tilted.tail(NULL, resolution=3.6841361487904734, side="below", rng=seed) for seed in range(60)]
    scores = np.array(
        [((run.log_probability + 44.9030878727597) / run.log_probability_error).item() for run in runs]
    )
    assert abs(scores.mean()) < 4 / math.sqrt(len(runs))
    assert 0.6 < scores.std() < 1.3


@pytest.mark.slow
def test_a_slice_of_the_truth_benchmark():
    assert np.abs([judge_tail(index, largest=100) for index in range(21)]).max() < 5


def test_a_tail_that_falls_short_says_so():
    with pytest.warns(ReliabilityWarning, match="raise draws"):
        found = tilted.tail(NULL, resolution=3.68, side="below", rng=0, target_error=1e-4, draws=50_000)
    assert not found.converged.item() and found.draws.item() < 55_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"resolution": 4.7}, "outside the possible range, 0 to 4.605"),
        ({"resolution": -0.1}, "outside the possible range"),
        ({"resolution": math.nan}, "resolution"),
        ({}, "neither"),
        ({"resolution": 1, "relevance": 1}, "both"),
        ({"resolution": 1, "side": "left"}, "below"),
        ({"resolution": 1, "target_error": 0}, "target_error"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        tilted.tail(NULL, **{"side": "below"} | options)
