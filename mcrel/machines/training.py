"""Greedy training of a stack of RBMs, as a task that can be cut between any two updates."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import ThreadpoolController

from mcrel.core import checks
from mcrel.core.checks import Integers
from mcrel.core.errors import InputError
from mcrel.core.streams import Seed, generator, seed_of
from mcrel.engine.recipe import Recipe
from mcrel.engine.states import Arrays, copied
from mcrel.engine.tasks import FLOAT_BYTES, SMALL_MEMORY, STATES_AT_ONCE, Task
from mcrel.engine.work import Work
from mcrel.machines.boltzmann import BLOCK_ROWS, DBN, PASSING, RBM, check_units
from mcrel.machines.contrastive import Layer, UpdateBuffers, initial_layer, update
from mcrel.machines.units import draw

MAX_UNITS = 20_000
MAX_LAYERS = 100
MAX_WEIGHTS = 10**8
MAX_EPOCHS = 10**6
MAX_RATE = 100
_PARAMETERS = ("weights", "visible_bias", "hidden_bias")
# These make the progress bar even, and set the iterations of stored tasks. An update costs its matrix products, as if
# each layer had so many more units, and an iteration is so many multiplications. Measuring costs so many a batch.
_UNITS_OF_OVERHEAD, _PRODUCTS_BESIDE_GIBBS, _MULTIPLICATIONS, _MEASURING = 60, 3, 20_000, 10
# Memory, in bytes. Rows are held as bytes, and shuffled or measured in a copy. A layer's inputs are joined from blocks.
_SINGLE_BYTES, _BYTES_A_UNIT, _BYTES_AN_INPUT = 4, 2, 8

_blas_changed = threading.Condition()
_blas_holders: list[int] = []
_blas_limit = ExitStack()
_blas_controller = cache(ThreadpoolController)


@dataclass(frozen=True)
class Schedule:
    """How each layer is trained. The defaults are the protocol of Xie and Marsili.

    Refinement follows the `epochs`, with more Gibbs steps and a rate that falls to 0. It brings the model's own
    distribution nearer the data's, which matters to `RBM.spectrum`.

    An upper layer learns from states drawn from the one below, as its units are binary. Without `draw_inputs` it
    learns from their probabilities, which vary less, and deep layers then collapse.

    Parameters
    ----------
    epochs
        Passes over the data.
    batch
        Rows for each update.
    rate
        The learning rate.
    chains
        Persistent chains.
    gibbs_steps
        Steps that they make for each update.
    refine_epochs
        Passes of the refinement.
    refine_rate
        Its first rate.
    refine_gibbs_steps
        Its steps for each update.
    passing
        As for `DBN`.
    draw_inputs
        Whether upper layers learn from drawn states.
    threads
        Threads of BLAS. Another number rounds differently.

    Examples
    --------
    >>> from mcrel import machines
    >>> machines.Schedule(epochs=8).batch
    100
    """

    epochs: int = 64
    batch: int = 100
    rate: float = 0.1
    chains: int = 100
    gibbs_steps: int = 1
    refine_epochs: int = 0
    refine_rate: float = 0.02
    refine_gibbs_steps: int = 10
    passing: str = "probabilities"
    draw_inputs: bool = True
    threads: int = 1  # of BLAS; another number rounds differently

    def __post_init__(self) -> None:
        for name in (
            "epochs",
            "refine_epochs",
            "batch",
            "chains",
            "gibbs_steps",
            "refine_gibbs_steps",
            "threads",
        ):
            whole = checks.integer(name, getattr(self, name), low=int("epochs" not in name), high=MAX_EPOCHS)
            object.__setattr__(self, name, whole)
        for name in ("rate", "refine_rate"):
            checks.real(name, getattr(self, name), positive=True, high=MAX_RATE)
        checks.choice("passing", self.passing, PASSING)
        if self.draw_inputs not in (True, False):
            raise InputError(f"draw_inputs must be true or false, got {self.draw_inputs!r}")


class _TrainingPhase(NamedTuple):
    """An iteration is a unit of cost, not an update, so that progress is even across layers of any size."""

    depth: int
    refining: bool
    updates: int
    gibbs_steps: int
    cost: int  # iterations an update
    start: int

    def updates_within(self, iterations: int) -> int:
        return min(max(iterations - self.start, 0) // self.cost, self.updates)


class TrainingState(NamedTuple):
    done: Integers  # one number: iterations
    layers: tuple[Layer, ...]
    concluded: Arrays  # what `conclude` found


class Training(Task[TrainingState]):
    """`data` gives an array of `shape`. It is called only while the task runs, so that tasks stay small."""

    def __init__(
        self,
        key: str,
        data: Callable[[], NDArray[Any]],
        shape: tuple[int, ...],
        layers: Sequence[int],
        schedule: Schedule,
        seed: int,
        stream_key: str = "",
    ) -> None:
        hidden = [
            checks.integer("the size of a layer", size, high=MAX_UNITS)
            for size in checks.axis("layers", layers)
        ]
        checks.integer("the number of layers", len(hidden), high=MAX_LAYERS)
        self._shapes = list(pairwise([shape[1], *hidden]))
        checks.integer("the number of weights", sum(v * h for v, h in self._shapes), high=MAX_WEIGHTS)
        self._key, self.data, self.schedule, self.layers = key, data, schedule, hidden
        self._seed, self._stream_key, self._batches = seed, stream_key, -(-shape[0] // schedule.batch)
        self._rows = shape[0]
        self._phases: list[_TrainingPhase] = []
        self._inputs: dict[int, NDArray[Any]] = {}
        self._length = 1  # the last iteration concludes
        for depth, (n_visible, n_hidden) in enumerate(self._shapes):
            for refining, epochs, steps in (
                (False, schedule.epochs, schedule.gibbs_steps),
                (True, schedule.refine_epochs, schedule.refine_gibbs_steps),
            ):
                size = (n_visible + _UNITS_OF_OVERHEAD) * (n_hidden + _UNITS_OF_OVERHEAD)
                cost = 1 + size * (2 * steps + _PRODUCTS_BESIDE_GIBBS) // _MULTIPLICATIONS
                self._phases.append(
                    _TrainingPhase(depth, refining, epochs * self._batches, steps, cost, self._length - 1)
                )
                self._length += epochs * self._batches * cost
        self.weight = float(self._length + _MEASURING * self._batches)

    @property
    def key(self) -> str:
        return self._key

    @property
    def about(self) -> dict[str, Any]:
        return {"role": "training", "layers": self.layers, "passing": self.schedule.passing}

    @property
    def length(self) -> int:
        return self._length

    @property
    def _state_bytes(self) -> int:
        return _SINGLE_BYTES * sum(
            (visible + self.schedule.chains) * hidden for visible, hidden in self._shapes
        )

    @property
    def kept_memory(self) -> int:
        """It remembers the inputs of one layer: bytes for the first, and floats for the others."""
        pixels, upper = self._shapes[0][0], max(self.layers[:-1], default=0)
        return self._state_bytes + self._rows * max(pixels, _SINGLE_BYTES * upper)

    @property
    def memory(self) -> int:
        units = self._shapes[0][0] + sum(self.layers)
        data = self._rows * (_BYTES_A_UNIT * units + _BYTES_AN_INPUT * max(self.layers[:-1], default=0))
        rows_at_once = min(max(self.schedule.batch, BLOCK_ROWS), self._rows) + self.schedule.chains
        fields = 2 * FLOAT_BYTES * rows_at_once * units  # of this block of rows and the last
        return SMALL_MEMORY + STATES_AT_ONCE * self._state_bytes + data + fields

    def start(self) -> TrainingState:
        layers = (
            initial_layer(*shape, self.schedule.chains, self._generator(depth, "start"))
            for depth, shape in enumerate(self._shapes)
        )
        return TrainingState(np.array(0), tuple(layers), {})

    def step(self, state: TrainingState, budget: int) -> tuple[TrainingState, Arrays]:
        done, layers, concluded = int(state.done), list(state.layers), {}
        with _blas_threads(self.schedule.threads):
            for phase in self._phases:
                if updates := range(phase.updates_within(done), phase.updates_within(done + budget)):
                    layers[phase.depth] = self._train(layers, phase, updates)
            if done + budget >= self.length:
                self._inputs = {}
                concluded = self.conclude(self._network(layers))
        return TrainingState(np.array(min(done + budget, self.length)), tuple(layers), concluded), {}

    def conclude(self, network: DBN) -> Arrays:
        """What to add to the final state."""
        return {}

    def _network(self, layers: Sequence[Layer]) -> DBN:
        machines = [RBM(layer.weights, layer.visible_bias, layer.hidden_bias) for layer in layers]
        return DBN(machines, passing=self.schedule.passing)

    def _train(self, layers: Sequence[Layer], phase: _TrainingPhase, updates: range) -> Layer:
        schedule, depth, epoch = self.schedule, phase.depth, None
        if (data := self._inputs.get(depth)) is None:
            data = self._network(layers[:depth]).output(self.data()) if depth else self.data()
            self._inputs = {depth: data}
        layer = copied(layers[depth])
        buffers = UpdateBuffers.of(layer, min(schedule.batch, len(data)))
        for count in updates:
            if epoch != count // self._batches:
                epoch = count // self._batches
                order = self._generator(depth, f"order/{phase.refining}/{epoch}").permutation(len(data))
            first = count % self._batches * schedule.batch
            rate = schedule.refine_rate * (1 - count / phase.updates) if phase.refining else schedule.rate
            batch = data[order[first : first + schedule.batch]]
            if depth and schedule.draw_inputs:
                draw(batch, batch, layer.stream)
            update(layer, batch, rate, phase.gibbs_steps, buffers)
        return layer

    def _generator(self, depth: int, purpose: str) -> np.random.Generator:
        return generator(self._seed, f"machine/{self._stream_key}/{depth}/{purpose}")

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_inputs": {}}


def trained_network(training: Work) -> DBN:
    state, depths = next(training.states()), range(len(training.shared("layers")))
    machines = [RBM(*(state[f"{name}/{depth}"] for name in _PARAMETERS)) for depth in depths]
    return DBN(machines, passing=training.shared("passing"))


def train_dbn(data: ArrayLike, layers: Sequence[int], *, rng: Seed = None, **schedule: Any) -> DBN:
    """Train a deep belief network, one layer after another.

    Parameters
    ----------
    data
        Rows of values in [0, 1].
    layers
        The number of units in each hidden layer.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    **schedule
        Any fields of `Schedule`.

    Returns
    -------
    DBN
        The trained network.

    Notes
    -----
    There may be 100 layers of up to 20,000 units, and 10^8 weights in all.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel.machines import train_dbn
    >>> train_dbn(np.eye(6), [4, 2], epochs=3, rng=0)
    <DBN: 6 → 4 → 2>
    """
    if unknown := schedule.keys() - Schedule.__dataclass_fields__.keys():
        raise InputError(
            f"unknown setting {min(unknown)}; there are {', '.join(Schedule.__dataclass_fields__)}"
        )
    data = check_units("data", data)
    task = Training("", partial(np.asarray, data), data.shape, layers, Schedule(**schedule), seed_of(rng))
    return Recipe([task], trained_network).run(1)


def train_rbm(data: ArrayLike, n_hidden: int, *, rng: Seed = None, **schedule: Any) -> RBM:
    """Train one restricted Boltzmann machine.

    Parameters
    ----------
    data
        Rows of values in [0, 1].
    n_hidden
        The number of hidden units.
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.
    **schedule
        Any fields of `Schedule`.

    Returns
    -------
    RBM
        The trained machine.

    Notes
    -----
    It may have 20,000 hidden units, and 10^8 weights.

    Examples
    --------
    >>> import numpy as np
    >>> from mcrel import machines
    >>> machines.train_rbm(np.eye(6), 3, epochs=2, rng=0)
    <RBM: 6 visible and 3 hidden units>
    """
    return train_dbn(data, [n_hidden], rng=rng, **schedule).layers[0]


def shuffle_pixels(images: ArrayLike, *, rng: Seed = None) -> NDArray[Any]:
    """The control without structure: each row's pixels in an order of its own.

    Parameters
    ----------
    images
        Rows of values in [0, 1].
    rng
        A seed, or anything else that `numpy.random.default_rng` takes.

    Returns
    -------
    numpy.ndarray
        Of the same shape.

    Examples
    --------
    >>> from mcrel import machines
    >>> machines.shuffle_pixels([[1, 1, 0, 0]], rng=0).sum().item()
    2.0
    """
    return generator(seed_of(rng), "shuffled pixels").permuted(check_units("images", images), axis=1)


@contextmanager
def _blas_threads(count: int) -> Iterator[None]:
    """Hold BLAS to a number of threads, which decides how its float32 sums round.

    The setting is the whole process's, so callers that want the same number share it, and others wait.
    """
    with _blas_changed:
        _blas_changed.wait_for(lambda: not _blas_holders or _blas_holders[0] == count)
        if not _blas_holders:
            _blas_limit.enter_context(_blas_controller().limit(limits=count, user_api="blas"))
        _blas_holders.append(count)
    try:
        yield
    finally:
        with _blas_changed:
            _blas_holders.pop()
            if not _blas_holders:
                _blas_limit.close()
                _blas_changed.notify_all()
