"""The first-order line in the plane of β and λ."""

import pytest

from benchmarks.truth.profile_sums import plain_recursion
from mcrel import tilted

pytestmark = pytest.mark.transitions

FLAT_PRIOR = tilted.Dirichlet(600, 1200)


@pytest.mark.parametrize(("relevance_tilt", "beta"), [(0.05, -0.2774), (0.2, -0.3433), (0.5, -0.6023)])
@pytest.mark.slow
def test_the_line_of_a_flat_prior(relevance_tilt, beta):
    found = tilted.transition(FLAT_PRIOR, relevance_tilt=relevance_tilt)
    assert found.first_order and found.beta == pytest.approx(beta, abs=1e-4)
    # By the sum with nothing pruned, the resolution rises fastest there.
    step = 5e-4
    means = [plain_recursion(FLAT_PRIOR, found.beta + i * step, relevance_tilt)[1] for i in (-3, -1, 1, 3)]
    assert means[2] - means[1] > max(means[1] - means[0], means[3] - means[2])


@pytest.mark.slow
def test_the_line_does_not_end_but_follows_the_jump_of_the_most_relevant_profile():
    near, far = (tilted.transition(FLAT_PRIOR, relevance_tilt=tilt) for tilt in (3, 10))
    assert near.first_order and far.first_order
    assert near.beta + 3 == pytest.approx(far.beta + 10, abs=1e-3)
    assert far.beta / 10 == pytest.approx(-1, abs=0.01)
