"""Random streams, keyed by a seed and by what the stream is for."""

import hashlib
import json
from collections.abc import Sequence
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from mcrel.core import checks
from mcrel.core.errors import InputError

Seed: TypeAlias = (
    int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None
)
Stream = NDArray[np.uint64]
_SEED_BYTES = 16


def seed_of(rng: Seed) -> int:
    """An integer seed from anything that `numpy.random.default_rng` takes. An integer is its own seed."""
    if isinstance(rng, Integral):
        return checks.integer("the seed", rng, low=0)
    try:
        return int.from_bytes(np.random.default_rng(rng).bytes(_SEED_BYTES), "little")
    except (TypeError, ValueError):
        raise InputError(f"rng must be a seed or a NumPy generator, got {rng!r}") from None


def stream(seed: int, key: str) -> Stream:
    """The four words that start the kernels' generator."""
    return np.frombuffer(hashlib.sha256(f"{seed}/{key}".encode()).digest(), "<u8").astype(np.uint64)


def generator(seed: int, key: str) -> np.random.Generator:
    """A NumPy generator, for work outside kernels."""
    return np.random.default_rng(stream(seed, key))


def suspended(random: np.random.Generator) -> NDArray[np.bytes_]:
    """A generator as part of a task's state."""
    return np.array(json.dumps(random.bit_generator.state).encode())


def resumed(state: NDArray[np.bytes_]) -> np.random.Generator:
    random = np.random.default_rng(0)
    random.bit_generator.state = json.loads(state.item())
    return random
