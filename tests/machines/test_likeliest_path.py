"""Exact clamped states, and the figure of a network's layers."""

import itertools

import numpy as np
import pytest
from scipy.special import log_expit, log_softmax, logsumexp

import mcrel
from mcrel import InputError, machines


def states_of(n):
    return [np.array(state) for state in itertools.product((0, 1), repeat=n)]


def log_down(rbm, lower, upper):
    return log_expit((2 * lower - 1) * (rbm.weights @ upper + rbm.visible_bias)).sum()


def by_all_paths(network, row):
    top = network.layers[-1]
    states = [states_of(layer.n_hidden) for layer in network.layers]
    log_p = [
        log_softmax(
            [
                s @ top.hidden_bias + np.logaddexp(0, top.weights @ s + top.visible_bias).sum()
                for s in states[-1]
            ]
        )
    ]
    for rbm, lower, upper in zip(network.layers[:0:-1], states[-2::-1], states[:0:-1], strict=True):
        log_p.insert(0, [logsumexp(log_p[0] + np.array([log_down(rbm, t, s) for s in upper])) for t in lower])
    for depth, listed in enumerate(states):
        heights = [
            max(
                sum(map(log_down, network.layers, (row, *path), (*path, s)))
                for path in itertools.product(*states[:depth])
            )
            for s in listed
        ]
        yield listed[np.argmax(np.add(heights, log_p[depth]))].tolist()


@pytest.mark.parametrize("sizes", [(5, 3), (4, 3, 2, 3), (3, 2, 4, 2)])
def test_the_recursion_equals_a_search_over_all_paths(sizes):
    random = np.random.default_rng(sizes)
    layers = [
        machines.RBM(2 * random.normal(size=pair), *map(random.standard_normal, pair))
        for pair in itertools.pairwise(sizes)
    ]
    network, rows = machines.DBN(layers), random.integers(2, size=(6, sizes[0]))
    found = machines.exact_activations(network, rows)
    for at, row in enumerate(rows):
        assert [layer[at].astype(int).tolist() for layer in found] == list(by_all_paths(network, row))
    assert (machines.exact_activations(network, rows, law="layer")[0] == network.activations(rows)[0]).all()


def test_wide_layers_are_refused():
    with pytest.raises(InputError, match="activations"):
        machines.exact_activations(machines.RBM(np.zeros((2, 30)), [0, 0], np.zeros(30)), [[0, 1]])


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_the_figure_of_layers_has_their_control_and_the_saturated_ones():
    random = np.random.default_rng(0)
    fits = machines.fit_layers(
        [random.integers(2, size=(200, 40)), random.integers(2, size=(200, 3)).repeat(3, 1)], 1
    )
    figure = mcrel.plot(fits, panel="delta_over_critical")
    drawn = [np.ravel(line.get_ydata()).tolist() for line in figure.axes[0].lines]
    for values in fits.shuffled_delta_over_critical, fits.delta_over_critical, fits.delta_over_critical[0]:
        assert values.values.ravel().tolist() in drawn
    assert {"saturated", "each unit shuffled on its own"} <= {
        text.get_text() for text in figure.legends[0].texts
    }
