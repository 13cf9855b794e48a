import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logsumexp
from sklearn.neural_network import BernoulliRBM

from mcrel import InputError, Profile, ReliabilityWarning, rem
from mcrel.machines import DBN, RBM, fit_layers
from tests.common import within
from tests.naive import machines as naive


def random_parameters(visible, hidden, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return [scale * rng.normal(size=shape) for shape in ((visible, hidden), visible, hidden)]


def all_costs(spectrum):
    return np.repeat(spectrum.energy, np.exp(spectrum.log_degeneracy).round().astype(int))


@given(st.integers(1, 7), st.integers(1, 10), st.sampled_from([0.01, 1, 30, 100, 1e4]), st.integers(0, 99))
def test_both_marginals_equal_a_sum_over_all_states(visible, hidden, scale, seed):
    parameters = random_parameters(visible, hidden, scale, seed)
    machine, joint = RBM(*parameters), naive.log_joint(*parameters)
    assert all_costs(machine.spectrum()) == within(np.sort(-logsumexp(joint, axis=0)), 1e-9)
    assert machine.log_likelihood(naive.states(visible)) == within(logsumexp(joint, axis=1), 1e-9)


def test_a_wide_machine_with_some_huge_weights():
    weights, visible_bias, hidden_bias = random_parameters(150, 16, 3)
    weights[::40] *= 300
    hidden = naive.states(16)
    logs = hidden @ hidden_bias + np.logaddexp(0, hidden @ weights.T + visible_bias).sum(axis=1)
    one, two = (RBM(weights, visible_bias, hidden_bias).spectrum(workers=workers) for workers in (1, 2))
    np.testing.assert_allclose(all_costs(one), np.sort(logsumexp(logs) - logs), rtol=1e-12, atol=1e-9)
    assert np.array_equal(one.energy, two.energy)
    with pytest.warns(ReliabilityWarning, match="bin_width"):
        assert one.curve(1).log_z.item() == within(0, 1e-12)


def test_a_machine_of_scikit_learn():
    data = np.random.default_rng(0).random((200, 9)) < 0.3
    fitted = BernoulliRBM(5, random_state=0).fit(data)
    machine = RBM.from_sklearn(fitted)
    assert expit(machine.hidden_fields(data)) == within(fitted.transform(data), 1e-12)
    assert machine.clamped(data) == Profile.from_labels(fitted.transform(data) > 0.5)


@pytest.mark.parametrize(
    ("passing", "passed"), [("probabilities", expit), ("bits", lambda fields: fields > 0)]
)
def test_clamped_states_of_a_stack(passing, passed):
    lower, upper = random_parameters(10, 8), random_parameters(8, 6, seed=1)
    data = np.random.default_rng(2).integers(2, size=(5000, 10))
    fields = data @ lower[0] + lower[2]
    expected = [fields > 0, passed(fields) @ upper[0] + upper[2] > 0]
    assert DBN([RBM(*lower), RBM(*upper)], passing=passing).clamped(data) == list(
        map(Profile.from_labels, expected)
    )


def test_fits_are_flagged_where_they_mean_little():
    rng = np.random.default_rng(0)
    layers = [rng.integers(2, size=(400, 100)), np.eye(8).repeat(50, axis=0), np.ones((400, 5))]
    with pytest.warns(ReliabilityWarning) as caught:
        fits = fit_layers(layers)
    assert len(caught) == 2 and fits.status.values.tolist() == ["saturated", "ok", "zero"]
    assert fits.saturated.values.tolist() == [True, False, False]
    assert fits.zero.values.tolist() == [False, False, True]
    ratios = fits.delta_over_critical.sel(gamma=2).values
    assert ratios[1:] == within([rem.fit(math.log(8), 8, 2) / rem.critical_delta(8, 2), math.inf], 1e-9)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: RBM(*random_parameters(3, 27)).spectrum(), "hidden units = 27 is past the limit of 26"),
        (lambda: RBM(np.zeros((2, 3)), np.zeros(3), np.zeros(2)), r"shape \(visible, hidden\)"),
        (lambda: RBM([[np.nan]], [0], [0]), "weights must be finite"),
        (lambda: RBM(*random_parameters(2, 2)).clamped([[0, 255]]), "out of range"),
        (lambda: RBM(*random_parameters(2, 2)).clamped(np.array([[0, np.nan]])), "out of range"),
        (lambda: RBM(*random_parameters(2, 2)).clamped([[0, 1, 1]]), r"shape \(rows, 2\)"),
        (lambda: RBM.from_sklearn(BernoulliRBM()), "fitted"),
        (lambda: DBN([RBM(*random_parameters(2, 3))] * 2), "do not fit"),
        (lambda: fit_layers([[[0.2, 1]]]), "threshold"),
        (lambda: fit_layers([[[0, 1]]], 0), "gamma must be positive"),
    ],
)
def test_bad_input(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_the_control_tells_units_that_work_together_from_coins():
    rng = np.random.default_rng(0)
    coins, patterns = (
        rng.random((5000, 25)) < 0.08,
        (rng.random((60, 25)) < 0.08)[rng.integers(60, size=5000)],
    )
    fits = fit_layers([coins, patterns], 1)
    ratios = (fits.delta_over_critical / fits.shuffled_delta_over_critical).values.ravel()
    assert abs(ratios[0] - 1) < 0.02 and ratios[1] > 1.1
