"""A task's state is a named tuple of arrays, which may hold further ones. It is stored as arrays by name.

An array is named by its own field. In a plain tuple, such as the layers of a network, its position follows: weights/0.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
State = TypeVar("State")


def arrays_of(state: Any) -> Arrays:
    arrays: Arrays = {}
    _with_each_array(state, lambda name, array: arrays.setdefault(name, np.asarray(array)))
    return arrays


def filled(blank: State, arrays: Arrays) -> State:
    """A state like `blank`, from stored arrays. One that was not stored keeps its blank value."""
    return _with_each_array(blank, arrays.get)


def copied(state: State) -> State:
    return _with_each_array(state, lambda _, array: array.copy())


def join_rows(outputs: list[Arrays]) -> Arrays:
    return {
        name: np.concatenate([rows[name] for rows in outputs]) for name in (outputs[0] if outputs else ())
    }


def _with_each_array(part: Any, change: Callable[[str, Any], Any], name: str = "", ending: str = "") -> Any:
    if isinstance(part, dict):
        return {field: _with_each_array(value, change, field, ending) for field, value in part.items()}
    if hasattr(part, "_fields"):
        return type(part)(**_with_each_array(part._asdict(), change, name, ending))
    if isinstance(part, tuple):
        return tuple(_with_each_array(value, change, name, f"{ending}/{i}") for i, value in enumerate(part))
    return change(name + ending, part)
