"""Labels as whole numbers, and rows of them as states. Labels are compared by value, and text in the form NFC."""

import copy
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from datetime import date, timedelta
from enum import Enum
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.core import checks
from mcrel.core.checks import Integers
from mcrel.core.errors import InputError

# Types that are compared by value, unless they are missing.
_PLAIN = (
    int,
    float,
    str,
    bytes,
    type(None),
    type(pd.NA),
    np.bool_,
    np.datetime64,
    date,
    timedelta,
    Enum,
    Number,
)
_WORD_BYTES = 8
_USUAL_DISTINCT = 2**10  # speed: a small table of hashes stays in the cache, and grows if it must
# Speed: any odd number is right, since rows with equal hashes are compared.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def normalised(label: Any) -> Any:
    """A label that equals another exactly if their values are equal. One that has no such form is refused.

    An é may be stored as one character or as two, and is the same letter. Tensors and NaN are hashed by their
    address, so rows become tuples of numbers, and missing values None.
    """
    if isinstance(label, str):
        return unicodedata.normalize("NFC", label)
    if isinstance(label, tuple | list):
        return tuple(map(normalised, label))
    if isinstance(label, _PLAIN):
        return label if label is not pd.NA and label == label else None
    if isinstance(label, set | frozenset):
        return frozenset(map(normalised, label))
    if _is_array(label):
        array = checks.native(label)
        if array.ndim > 1:
            raise InputError(
                f"a label must be one value or one row, got shape {array.shape}; "
                "join chunks with numpy.concatenate, or flatten each observation"
            )
        return normalised(array.tolist())
    if not _equals_its_copy(label):
        raise InputError(
            f"labels of type {type(label).__name__} cannot be compared by value; "
            "give numbers, text, or tuples of those"
        )
    return label


def _is_array(label: Any) -> bool:
    return hasattr(type(label), "__array__") or checks.is_tensor(label)


def _equals_its_copy(label: Any) -> bool:
    """It fails for an object that is compared by identity, or that holds one."""
    try:
        return copy.deepcopy(label) in {label}
    except (TypeError, ValueError, RuntimeError):
        return False


def _are_plain(labels: Collection[Any]) -> bool:
    """Whether pandas can be left to find most of the equal ones, which is faster than to normalise each."""
    kinds = set(map(type, labels))
    if kinds == {tuple}:
        kinds = set(map(type, chain.from_iterable(labels)))
    return all(issubclass(kind, _PLAIN) for kind in kinds)


def listed_labels(labels: Iterable[Any]) -> Any:
    """A user's labels as a list of values, unless they are an array or belong to pandas."""
    if isinstance(labels, pd.Series | pd.DataFrame):
        return labels
    if hasattr(labels, "ndim") or checks.is_tensor(labels):
        return checks.native(labels)
    if not isinstance(labels, Iterable):
        raise InputError(f"labels must be a sequence, got {labels!r}")
    if isinstance(labels, Mapping):
        raise InputError(
            "labels must be a sequence, got a mapping; if it holds counts, use Profile.from_counts"
        )
    listed = list(labels)
    if _are_plain(listed):
        return listed
    if not isinstance(labels, Collection) and any(map(_may_be_chunk, listed)):
        raise InputError(
            f"this {type(labels).__name__} yields sequences, which may be chunks of labels or rows; "
            "join chunks with numpy.concatenate(list(chunks)), or pass list(rows) if each is one observation"
        )
    return list(map(normalised, listed))


def label_keys(labels: Iterable[Any]) -> NDArray[Any]:
    """A key for each of a user's observations, which NumPy can sort. Keys are equal exactly where the states are."""
    labels = listed_labels(labels)
    if isinstance(labels, list):
        return label_codes(labels)[0]
    array = checks.native(labels)
    if array.ndim not in (1, 2):
        raise InputError(f"labels must have one or two dimensions, got shape {array.shape}")
    if array.size == 0:
        return np.zeros(0, np.intp)
    if array.dtype.names:  # records, whose fields may be text or NaN
        return label_keys(array.tolist())
    if array.ndim == 2:
        if isinstance(labels, pd.DataFrame) or array.dtype.kind not in "biu":
            columns = labels.items() if isinstance(labels, pd.DataFrame) else enumerate(array.T)
            array = np.column_stack([label_codes(column)[0] for _, column in columns])
        return row_keys(array)
    return array if array.dtype.kind in "iuSV" else label_codes(pd.Series(array, copy=False))[0]


def _may_be_chunk(item: Any) -> bool:
    if isinstance(item, tuple):  # a loader's batch of inputs and targets
        return any(_is_array(part) and np.ndim(part) for part in item)
    if _is_array(item):
        return bool(np.ndim(item))
    return isinstance(item, Iterable) and not isinstance(item, (*_PLAIN, set, frozenset))


def label_codes(labels: Any) -> tuple[Integers, Any]:
    """Numbers from 0 that are equal where the labels are, and the distinct labels. All missing values are one label."""
    if isinstance(labels, list):  # NumPy would make one label of 1 and "1"
        labels = np.fromiter(labels, object, len(labels))
    if labels.dtype == object and not _are_plain(np.asarray(labels)):
        return _normalised_codes(labels)
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    if distinct.dtype.kind not in "OU" or _are_plain_text(distinct):
        return codes, distinct
    merged, distinct = _normalised_codes(distinct)
    return merged[codes], distinct


def _normalised_codes(labels: Collection[Any]) -> tuple[Integers, Any]:
    return pd.factorize(np.fromiter(map(normalised, labels), object, len(labels)), use_na_sentinel=False)


def _are_plain_text(labels: Iterable[Any]) -> bool:
    try:
        return "".join(np.asarray(labels, object).tolist()).isascii()
    except TypeError:
        return False


def row_keys(rows: NDArray[Any]) -> NDArray[np.uint64]:
    """One number for each row of whole numbers or bytes. Rows are equal exactly where their numbers are."""
    if rows.dtype.kind in "iu" and rows.shape[1] > 1:
        least, span = rows.min(), int(rows.max()) - int(rows.min())
        # If the differences wrap around, equal ones do so alike.
        rows = (rows - least).astype(bool if span <= 1 else np.min_scalar_type(span))
    if rows.dtype.kind == "b":
        rows = np.packbits(rows, axis=1)
    words = _words_of(rows)
    return words[0] if len(words) == 1 else _hashed(words)[0]


def byte_codes(texts: NDArray[np.bytes_]) -> tuple[NDArray[np.intp], NDArray[np.bytes_]]:
    """A code for each, and the distinct ones. Speed: as words of 64 bits they are compared several times as fast."""
    _, codes, examples = _hashed(_words_of(texts[:, None]))
    return codes, texts[examples]


def _words_of(rows: NDArray[Any]) -> list[NDArray[np.uint64]]:
    data = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1)
    if missing := -data.shape[1] % _WORD_BYTES:
        data = np.pad(data, ((0, 0), (0, missing)))
    first, *others = data.view(np.uint64).T
    return [first, *(word for word in others if word.any())]


def _hashed(words: list[NDArray[np.uint64]]) -> tuple[NDArray[np.uint64], NDArray[np.intp], NDArray[np.intp]]:
    """A key for each row, its code in the order of first appearance, and a row that has each code."""
    keys = words[0]
    for word in words[1:]:
        keys = keys * _MIXER
        keys ^= keys >> np.uint64(32)
        keys += word
    codes, distinct = pd.factorize(keys, size_hint=_USUAL_DISTINCT)
    examples = np.empty(len(distinct), np.intp)
    examples[codes] = np.arange(len(codes))
    # Given all words but the last, the hash determines that too.
    if len(distinct) == len(codes) or all((word[examples][codes] == word).all() for word in words[:-1]):
        return keys, codes, examples
    return _hashed(
        [np.unique(np.column_stack(words), axis=0, return_inverse=True)[1].ravel().astype(np.uint64)]
    )
