"""The random energy model and Boltzmann machines against NumPy and scikit-learn."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp
from sklearn.neural_network import BernoulliRBM
from threadpoolctl import threadpool_limits

from benchmarks.common import Figure, seconds
from mcrel import machines, rem


def explicit_realisations(n: int, count: int) -> None:
    """At γ = 1 and Δ = 1, where NumPy needs no powers."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        u = rng.standard_exponential(2**n)
        u -= u.max()
        weights = np.exp(u)
        weights @ u, weights @ (u * u), weights.sum()


def blocked_spectrum(machine: machines.RBM) -> np.ndarray:
    logs = []
    for block in np.arange(2**machine.n_hidden).reshape(-1, 128):
        hidden = (block[:, None] >> np.arange(machine.n_hidden) & 1).astype(float)
        fields = hidden @ machine.weights.T + machine.visible_bias
        # Several times faster than np.logaddexp, which is not vectorised.
        softplus = np.maximum(fields, 0) + np.log1p(np.exp(-np.abs(fields)))
        logs.append(hidden @ machine.hidden_bias + softplus.sum(axis=1))
    return np.sort(logsumexp(logs) - np.ravel(logs))


def figures() -> Iterator[Figure]:
    plain, ours = (
        seconds(threadpool_limits.wrap(limits=1)(lambda: explicit_realisations(25, 20)), 1),
        seconds(lambda: rem.quenched(25, 1, 1.0, workers=1), 9),
    )
    yield Figure.ratio("quenched point at n = 25, times 20 NumPy realisations", plain, ours, 100)

    images = (np.random.default_rng(0).random((30_000, 784)) < 0.13).astype(np.float32)
    for threads in (1, 2):
        with threadpool_limits(threads):
            plain = seconds(lambda: BernoulliRBM(500, batch_size=100, n_iter=1, random_state=0).fit(images))
        ours = seconds(
            lambda threads=threads: machines.train_rbm(images, 500, epochs=1, threads=threads, rng=0)
        )
        yield Figure.ratio("epoch at 784 × 500, times scikit-learn", plain, ours, 1.3, f"{threads}:{threads}")

    machine = machines.train_rbm(images, 20, epochs=3, rng=0)
    assert np.allclose(machine.spectrum().energy[:100], blocked_spectrum(machine)[:100])
    with threadpool_limits(1):
        plain, ours = (
            seconds(lambda: blocked_spectrum(machine), 1),
            seconds(lambda: machine.spectrum(workers=1)),
        )
    yield Figure.ratio("spectrum at 784 × 20, times blocked NumPy", plain, ours, 10)
