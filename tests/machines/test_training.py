import pickle
from functools import partial

import numpy as np
import pytest
from scipy.special import expit, logsumexp
from threadpoolctl import threadpool_info

from mcrel import InputError, Profile
from mcrel.core.streams import stream
from mcrel.machines import Schedule, contrastive, shuffle_pixels, train_dbn, train_rbm, training, units
from mcrel.machines.training import Training
from tests.common import assert_follows, within
from tests.naive import machines as naive

DATA = np.random.default_rng(0).random((130, 12)) < 0.3


@pytest.mark.parametrize("steps", [1, 3])
def test_an_update_equals_the_textbook_one(steps):
    layer = contrastive.initial_layer(12, 5, 7, np.random.default_rng(1))
    contrastive.update(layer, DATA, 0.5, 1, contrastive.UpdateBuffers.of(layer, len(DATA)))
    words = layer.stream.copy()

    def draw(probabilities):
        states = np.empty(probabilities.shape, np.float32)
        units.draw(probabilities.astype(np.float32), states, words)
        return states.astype(float)

    expected = naive.update(*(array.astype(float) for array in layer[:4]), DATA[:20], 0.1, steps, draw)
    contrastive.update(layer, DATA[:20], 0.1, steps, contrastive.UpdateBuffers.of(layer, 100))
    for found, value in zip(layer, expected, strict=False):
        assert found == within(value, 1e-6)


def test_units_are_on_with_their_probability():
    probabilities = np.tile(np.float32([0.001, 0.3, 0.9]), (10**5, 1))
    states = np.empty_like(probabilities)
    units.draw(probabilities, states, stream(0, ""))
    errors = np.sqrt(probabilities[0] * (1 - probabilities[0]) / len(states))
    assert np.abs((states.mean(axis=0, dtype=float) - probabilities[0]) / errors).max() < 4


def test_units_that_share_a_random_word_are_independent():
    states = np.full((20_000, 5), 0.5, np.float32)
    units.draw(states, states, stream(1, ""))
    assert_follows(map(tuple, states.tolist()), dict.fromkeys(map(tuple, naive.states(5).tolist()), 1))


def test_the_sigmoid_is_right_to_single_precision():
    fields = np.float32([[-1e30, -1e3, *np.linspace(-25, 25, 10_001), 1e3, 1e30]])
    bias = np.full(fields.size, 0.25, np.float32)
    exact = expit((fields + bias).astype(float))
    np.testing.assert_allclose(units.sigmoid(fields, bias), exact, rtol=2e-6, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_training_comes_near_the_best_likelihood(seed):
    """No model can beat the entropy of the sample, and here a machine can nearly reach it."""
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, 3, (6, 2))
    distribution = np.exp(
        logsumexp(naive.log_joint(weights, -weights.sum(axis=1) / 2, -weights.sum(axis=0) / 2), axis=1)
    )
    data = rng.choice(naive.states(6), 4000, p=distribution)
    best = -Profile.from_labels(data).resolution
    before, after = (
        train_rbm(data, 4, rng=seed, **schedule).log_likelihood(data).mean()
        for schedule in ({"epochs": 0}, {"epochs": 600, "refine_epochs": 30})
    )
    assert before < best - 1
    assert best - 0.03 < after <= best


def test_the_bits_do_not_depend_on_the_cuts():
    schedule = Schedule(epochs=3, batch=32, chains=9, refine_epochs=2)
    task = Training("", partial(np.asarray, DATA), DATA.shape, [7, 4, 3], schedule, 5)
    state = task.start()
    whole, left = task.step(state, task.length)[0], task.length
    while left:
        task, budget = pickle.loads(pickle.dumps(task)), min(left, 7)
        state, left = task.step(state, budget)[0], left - budget
    np.testing.assert_equal(state, whole)
    assert not np.array_equal(whole.layers[2].weights, task.start().layers[2].weights)


@pytest.mark.parametrize("draw_inputs", [True, False])
def test_what_an_upper_layer_learns_from(monkeypatch, draw_inputs):
    batches = []
    monkeypatch.setattr(training, "update", lambda layer, batch, *_: batches.append(batch))
    network = train_dbn(DATA[[0] * 100], [5, 2], epochs=20, draw_inputs=draw_inputs, rng=0)
    seen, probabilities = np.concatenate(batches[20:]), expit(network.layers[0].hidden_fields(DATA[:1]))[0]
    assert np.isin(seen, (0, 1)).all() == draw_inputs
    assert (
        np.abs(seen.mean(axis=0) - probabilities) / np.sqrt(probabilities * (1 - probabilities) / len(seen))
    ).max() < 4


def test_blas_gets_its_threads_back():
    before = threadpool_info()
    train_rbm(DATA, 3, epochs=1, rng=0)
    assert threadpool_info() == before


def test_shuffling_keeps_each_image_s_ink():
    shuffled = shuffle_pixels(DATA, rng=0)
    assert np.array_equal(shuffled.sum(axis=1), DATA.sum(axis=1))
    assert Profile.from_labels(shuffle_pixels(DATA[[0] * 50], rng=0)).n_observed > 30


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": DATA * 255}, "out of range"),
        ({"layers": []}, "non-empty"),
        ({"layers": [3, 0]}, "size of a layer must be at least 1"),
        ({"epochs": -1}, "epochs must be at least 0"),
        ({"rate": 0}, "rate must be positive"),
        ({"epoch": 1}, "unknown setting epoch"),
    ],
)
def test_bad_input(changes, cause):
    with pytest.raises(InputError, match=cause):
        train_dbn(**{"data": DATA, "layers": [3]} | changes)
