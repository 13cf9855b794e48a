"""Updates of one layer by persistent contrastive divergence (Tieleman 2008), in float32."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mcrel.core.streams import Stream
from mcrel.machines.units import Singles, draw, sigmoid


class Layer(NamedTuple):
    weights: Singles
    visible_bias: Singles
    hidden_bias: Singles
    chains: Singles  # the hidden state of each persistent chain
    stream: Stream


def initial_layer(n_visible: int, n_hidden: int, chains: int, rng: np.random.Generator) -> Layer:
    """As Xie and Marsili start: no biases, and normal weights of deviation 4 √(6 / (visible + hidden))."""
    weights = rng.standard_normal((n_visible, n_hidden), np.float32)
    weights *= 4 * (6 / (n_visible + n_hidden)) ** 0.5
    biases = np.zeros(n_visible, np.float32), np.zeros(n_hidden, np.float32)
    states = rng.integers(2, size=(chains, n_hidden)).astype(np.float32)
    return Layer(weights, *biases, states, rng.integers(1, 2**64, 4, np.uint64))


class UpdateBuffers(NamedTuple):
    """Arrays that updates share. New ones would cost page faults, which add a third to the time on a Dask worker."""

    visible: NDArray[np.float32]
    hidden: NDArray[np.float32]
    change: NDArray[np.float32]

    @classmethod
    def of(cls, layer: Layer, batch_size: int) -> "UpdateBuffers":
        rows, (n_visible, n_hidden) = batch_size + len(layer.chains), layer.weights.shape
        shapes = (rows, n_visible), (rows, n_hidden), (n_visible, n_hidden)
        return cls(*(np.empty(shape, np.float32) for shape in shapes))


def update(layer: Layer, batch: NDArray[Any], rate: float, gibbs_steps: int, buffers: UpdateBuffers) -> None:
    """In place. The data and the chains share their matrix products, which BLAS does faster than two."""
    weights, visible_bias, hidden_bias, chains, stream = layer
    size = len(batch)
    visible, hidden = buffers.visible[: size + len(chains)], buffers.hidden[: size + len(chains)]
    visible[:size], fantasies = batch, visible[size:]
    for step in range(gibbs_steps):
        if step:
            draw(sigmoid(np.matmul(fantasies, weights, out=chains), hidden_bias), chains, stream)
        draw(sigmoid(np.matmul(chains, weights.T, out=fantasies), visible_bias), fantasies, stream)
    sigmoid(np.matmul(visible, weights, out=hidden), hidden_bias)
    draw(hidden[size:], chains, stream)
    shares = np.full(len(visible), -rate / len(chains), np.float32)
    shares[:size] = rate / size
    visible_bias += shares @ visible
    hidden_bias += shares @ hidden
    hidden *= shares[:, None]
    weights += np.matmul(visible.T, hidden, out=buffers.change)
