"""Argument checks. Each returns the value in the type that kernels expect, or names what is wrong."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mcrel.core.errors import InputError

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LARGEST_EXACT_INTEGER = 2**53


def integer(name: str, value: Any, *, low: int = 1, high: int | None = None, advice: str = "") -> int:
    """A whole number in [low, high]. `advice` ends the message about a value past `high`."""
    value = _scalar(value)
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if isinstance(value, bool) or not whole:
        raise InputError(f"{name} must be a whole number, got {value!r}")
    value = int(value)
    if value < low:
        raise InputError(f"{name} must be at least {low}, got {value}")
    if high is not None and value > high:
        raise InputError(f"{name} = {value} is past the limit of {high:,}{'; ' if advice else ''}{advice}")
    return value


def real(
    name: str, value: Any, *, low: float = -math.inf, high: float = math.inf, positive: bool = False
) -> float:
    """A finite number in [low, high]."""
    value = _scalar(value)
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not abs(cast(float, value)) <= sys.float_info.max
    ):
        raise InputError(f"{name} must be a finite number, got {value!r}")
    number = float(value)
    if positive and number <= 0:
        raise InputError(f"{name} must be positive, got {value!r}")
    if number < low:
        raise InputError(f"{name} must be at least {low:g}, got {value!r}")
    if number > high:
        raise InputError(f"{name} must be at most {high:g}, got {value!r}")
    return number


def numbers(name: str, values: ArrayLike) -> Floats:
    """An array of any shape whose entries are all finite."""
    try:
        if (given := native(values)).dtype.kind in "cmM":
            raise TypeError(f"they are {given.dtype}")
        array = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be real numbers: {error}") from None
    finite = np.isfinite(array)
    if not finite.all():
        raise InputError(f"{name} must be finite, got {array[~finite].flat[0]}")
    return array


def native(values: Any) -> NDArray[Any]:
    """An array of one of NumPy's own types, in the byte order that pandas needs. Masked entries become None."""
    try:
        array = _array_of(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"this {type(values).__name__} cannot be read as an array: {error}") from None
    if array.dtype.kind == "V" and not array.dtype.names and np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32)  # the bfloat16 of JAX and TensorFlow
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def is_tensor(values: Any) -> bool:
    """Of PyTorch, which is known by its methods as it is no dependency."""
    return hasattr(type(values), "detach") and hasattr(type(values), "cpu")


def _array_of(values: Any) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and not values.dtype.names and values.mask.any():
        return np.where(values.mask, np.array(None), values.data)
    try:
        return np.asarray(values.detach().cpu() if is_tensor(values) else values)
    except (TypeError, RuntimeError):
        if isinstance(values, list | tuple):  # of tensors
            return np.asarray(list(map(_array_of, values)))
        if hasattr(values, "tolist"):  # NumPy has no bfloat16
            return np.asarray(values.tolist())
        raise


def axis(name: str, values: ArrayLike, *, low: float = -math.inf, high: float = math.inf) -> Floats:
    """One number or a list of them, as the coordinate of a result."""
    array = np.atleast_1d(numbers(name, values))
    if array.ndim != 1 or array.size == 0:
        raise InputError(f"{name} must be a number or a non-empty list, got shape {array.shape}")
    for extreme in (array.min(), array.max()):
        real(name, extreme, low=low, high=high)
    return array + 0.0  # -0.0 becomes 0.0, so that equal values have equal bits


def counts(name: str, values: ArrayLike) -> Integers:
    """A one-dimensional array of whole numbers that are not negative."""
    array = numbers(name, values)
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, got shape {array.shape}")
    for wrong, demand in (
        (array < 0, "must not be negative"),
        (array != np.floor(array), "must be whole numbers"),
        (array >= LARGEST_EXACT_INTEGER, "must be below the limit of 2^53"),
    ):
        if wrong.any():
            position = int(wrong.argmax())
            raise InputError(f"{name} {demand}, got {array[position]:.15g} at index {position}")
    return array.astype(np.int64)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    """One of a few words."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(options)}, got {value!r}")
    return value


def _scalar(value: Any) -> Any:
    return native(value).item() if getattr(value, "ndim", None) == 0 else value
