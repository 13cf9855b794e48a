"""Draws from a machine, and the distribution of its clamped states, against sums over every state."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, log_softmax, softmax

from mcrel import InputError, ReliabilityWarning, machines
from mcrel.machines import clamped_fit
from tests.common import assert_follows


def network(*sizes, scale=1.0):
    random = np.random.default_rng(sum(sizes))
    shapes = itertools.pairwise(sizes)
    return machines.DBN(
        [machines.RBM(*(scale * random.normal(size=s) for s in (shape, *shape))) for shape in shapes]
    )


def states(units):
    """In the order of their numbers, with unit 0 as the lowest bit."""
    return np.array([bits[::-1] for bits in itertools.product((0, 1), repeat=units)])


def plain_distributions(dbn):
    """Of each layer, from the visible one up."""
    top = dbn.layers[-1]
    v, h = states(top.n_visible), states(top.n_hidden)
    distributions = [
        softmax(v @ top.weights @ h.T + (v @ top.visible_bias)[:, None] + h @ top.hidden_bias).sum(axis=0)
    ]
    for rbm in dbn.layers[::-1]:
        on = expit(states(rbm.n_hidden) @ rbm.weights.T + rbm.visible_bias)
        distributions.insert(
            0,
            np.array(
                [distributions[0] @ np.where(v, on, 1 - on).prod(axis=1) for v in states(rbm.n_visible)]
            ),
        )
    return distributions


@pytest.mark.parametrize("sizes", [(4, 3), (2, 5), (4, 3, 2)])
@pytest.mark.parametrize("steps", [None, 60])
def test_every_layer_is_drawn_from_its_distribution(sizes, steps):
    dbn = network(*sizes)
    drawn = machines.sample(dbn if len(sizes) > 2 else dbn.layers[0], 20_000, steps=steps, rng=1)
    assert drawn.method == ("gibbs" if steps else "exact")
    for name, distribution in zip(["visible", "layer_1", "layer_2"], plain_distributions(dbn), strict=False):
        assert_follows(
            (drawn[name].values @ (1 << np.arange(drawn[name].shape[1]))).tolist(),
            dict(enumerate(distribution)),
        )
    error = drawn.image.std("draw") / np.sqrt(20_000)
    assert (abs(drawn.image.mean("draw") - plain_distributions(dbn)[0] @ states(sizes[0])) < 5 * error).all()


def test_chains_that_cannot_mix_are_told():
    stuck = machines.RBM(np.full((30, 30), 2.0), np.full(30, -30.0), np.full(30, -30.0))
    with pytest.warns(ReliabilityWarning, match="remember their start"):
        machines.sample(stuck, 5, steps=20, rng=0)
    with pytest.raises(InputError, match="RBM or a DBN"):
        machines.sample("rbm", 5)


@pytest.mark.slow
def test_chains_go_on_by_default_until_they_have_mixed():
    """Its two modes are equally likely, and a chain crosses only once in thousands of steps."""
    coupling = 0.225
    slow = machines.RBM(
        np.full((27, 27), coupling), np.full(27, -13.5 * coupling), np.full(27, -13.5 * coupling)
    )
    with pytest.warns(ReliabilityWarning, match="remember their start"):
        machines.sample(slow, 200, steps=1000, rng=0)
    is_on = machines.sample(slow, 200, rng=0).layer_1.mean("unit_1").values > 0.5
    assert abs(is_on[1::2].mean() - is_on[::2].mean()) < 4 * np.sqrt(2 * 0.25 / 100)


def test_the_distributions_of_the_layers_are_exact():
    dbn = network(3, 7, 5, 2)
    found = dict(clamped_fit.log_distributions(dbn, "network", 1))
    for depth, distribution in enumerate(plain_distributions(dbn)[1:]):
        np.testing.assert_allclose(np.exp(found[depth]), distribution, rtol=1e-10)
    own = dict(clamped_fit.log_distributions(dbn, "layer", 1))[0]
    np.testing.assert_allclose(np.exp(own), plain_distributions(machines.DBN(dbn.layers[:1]))[1], rtol=1e-10)


@pytest.mark.parametrize(("units", "size"), [(4, 2000), (11, 300)])
@pytest.mark.slow
def test_the_fit_is_honest_and_the_test_is_calibrated(units, size):
    random = np.random.default_rng(units)
    log_p = log_softmax(1.5 * random.normal(size=2**units))
    samples = [random.choice(len(log_p), size, p=softmax(0.7 * log_p)) for _ in range(200)]
    fits = [clamped_fit.tested(log_p, sample, random) for sample in samples]
    scores = np.array([(fit.exponent - 0.7) / fit.exponent_error for fit in fits])
    assert abs(scores.mean()) < 0.3 and 0.8 < scores.std() < 1.2
    assert np.mean([fit.p_value <= 0.05 for fit in fits]) <= 0.1
    assert clamped_fit.tested(log_p, random.permutation(len(log_p))[samples[0]], random).p_value == 0.005


def test_layers_that_cannot_be_tested():
    rows = np.random.default_rng(0).random((50, 6)) < 0.5
    found = machines.fit_clamped(network(6, 30, 5, 3, scale=0.3), rows)
    assert found.p_value.notnull().values.tolist() == [False, True, True]
    with pytest.warns(ReliabilityWarning, match="no layer"):
        machines.fit_clamped(network(6, 30), rows)
    assert machines.fit_clamped(machines.RBM([[0.0]], [0.0], [3.0]), [[0], [1]]).exponent.item() == np.inf
