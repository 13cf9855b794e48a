"""Labels as whole numbers, and rows of them as states. Text is compared in the Unicode normal form NFC."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mcrel.base.checks import Integers

_WORD_BYTES = 8
# Speed: any odd number is right, since rows with equal hashes are compared.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def normalised(label: Any) -> Any:
    """An é may be stored as one character or as two, and is the same letter."""
    if isinstance(label, tuple):
        return tuple(map(normalised, label))
    return unicodedata.normalize("NFC", label) if isinstance(label, str) else label


def label_codes(labels: Any) -> tuple[Integers, Any]:
    """Numbers from 0 that are equal where the labels are, and the distinct labels. All missing values are one label."""
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    if distinct.dtype.kind not in "OU" or _are_plain_text(distinct):
        return codes, distinct
    merged, distinct = pd.factorize(
        np.fromiter(map(normalised, distinct), object, len(distinct)), use_na_sentinel=False
    )
    return merged[codes], distinct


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
    data = np.ascontiguousarray(rows).view(np.uint8).reshape(len(rows), -1)
    if missing := -data.shape[1] % _WORD_BYTES:
        data = np.pad(data, ((0, 0), (0, missing)))
    return word_keys(list(data.view(np.uint64).T))


def word_keys(words: list[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    """As `row_keys`, for rows that are given as columns of 64 bits."""
    words = words[:1] + [word for word in words[1:] if word.any()]
    if len(words) == 1:
        return words[0]
    hashes = words[0].copy()
    for word in words[1:]:
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(32)
        hashes += word
    codes, distinct = pd.factorize(hashes)
    examples = np.empty(len(distinct), np.intp)
    examples[codes] = np.arange(len(codes))
    # Given all words but the last, the hash determines that too.
    if len(distinct) == len(codes) or all((word[examples][codes] == word).all() for word in words[:-1]):
        return hashes
    return np.unique(np.column_stack(words), axis=0, return_inverse=True)[1].ravel().astype(np.uint64)
