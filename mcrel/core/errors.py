"""The one error and the one warning that users are meant to read."""

import functools
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

_Reader = TypeVar("_Reader", bound=Callable[..., Any])
_records: list[list[str]] = []


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


class ReliabilityWarning(UserWarning):
    """A result was computed but may not mean what it seems to."""


def warn(message: str, stacklevel: int = 2) -> None:
    """Give a `ReliabilityWarning`. It is recorded even if Python's filters hide it."""
    message = printable(message)
    for record in _records:
        if message not in record:
            record.append(message)
    warnings.warn(message, ReliabilityWarning, stacklevel=stacklevel + 1)


@contextmanager
def recorded_warnings() -> Iterator[list[str]]:
    """The messages of `warn` from within, so that they can be stored with a result."""
    record: list[str] = []
    _records.append(record)
    try:
        yield record
    finally:
        _records[:] = [other for other in _records if other is not record]


def printable(text: object) -> str:
    """A file's name need not be UTF-8. Bytes that are not become escapes, so that it can be stored and drawn."""
    return str(text).encode(errors="surrogateescape").decode(errors="backslashreplace")


def warnings_attribute(messages: list[str]) -> dict[str, str]:
    """For the group /inputs of a result: one message a line."""
    return {"warnings": "\n".join(" ".join(message.splitlines()) for message in messages)} if messages else {}


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put a file's name, or a card's section, before the message of any `InputError` that lacks it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {str(error).removeprefix(f'{place}: ')}") from None


def naming_its_file(read: _Reader) -> _Reader:
    """`naming` for a function whose first parameter is the `path` of a file."""

    @functools.wraps(read)
    def named(path: object, *args: Any, **keywords: Any) -> Any:
        with naming(path):
            return read(path, *args, **keywords)

    return cast(_Reader, named)
