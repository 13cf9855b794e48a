"""The one error and the one warning that users are meant to read."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


class ReliabilityWarning(UserWarning):
    """A result was computed but may not mean what it seems to."""
