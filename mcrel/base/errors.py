"""The one error and the one warning that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


class ReliabilityWarning(UserWarning):
    """A result was computed but may not mean what it seems to."""


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Put a file's name, or a card's section, before the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
