"""Reasons to stop before the end: a signal, or the wall time."""

import math
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mcrel.base.errors import InputError

_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


class Signals:
    """Ctrl-C and SIGTERM. They end the process at once, except while it holds work that is not committed."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._deferring = self._raises = False

    def install(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    @contextmanager
    def within_python(self) -> Iterator[None]:
        """Instead of `install`, for a caller that goes on living: Ctrl-C ends the block with a KeyboardInterrupt."""
        if threading.current_thread() is not threading.main_thread():  # only that one gets signals
            yield
            return
        self._raises, previous = True, signal.signal(signal.SIGINT, self._handle)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
        if self.received:
            raise KeyboardInterrupt

    @contextmanager
    def deferred(self, deferring: bool = True) -> Iterator[None]:
        previous, self._deferring = self._deferring, deferring
        try:
            if self.received:
                self._handle(self.received, None)
            yield
        finally:
            self._deferring = previous

    def _handle(self, number: int, _: object) -> None:
        self.received = number
        if not self._deferring:
            if self._raises:
                raise KeyboardInterrupt
            os.write(sys.stderr.fileno(), b"\nmcrel: interrupted; the same command carries on\n")
            os._exit(128 + number)


def parse_duration(text: str) -> float:
    """Seconds in "90", "45m", "1h30m", or Slurm's "MM:SS", "HH:MM:SS" and "D-HH:MM:SS".

    >>> parse_duration("1h30m"), parse_duration("1-00:00:30")
    (5400.0, 86430.0)
    """
    number = r"\d+(?:\.\d+)?"
    seconds = 0.0
    if re.fullmatch(number, text):
        seconds = float(text)
    elif re.fullmatch(rf"(?:{number}[dhms])+", text):
        seconds = sum(
            float(size) * _UNIT_SECONDS[unit] for size, unit in re.findall(rf"({number})(\w)", text)
        )
    elif clock := re.fullmatch(r"(?:(?:(\d+)-)?(\d+):)?(\d+):(\d+)", text):
        seconds = sum(
            float(size or 0) * unit for size, unit in zip(clock.groups(), _UNIT_SECONDS.values(), strict=True)
        )
    if seconds <= 0:
        raise InputError(f"the wall time must be a duration such as 90s, 45m, 2h or 1-12:00:00, got {text!r}")
    return seconds


def deadline(walltime: str | None, started: float) -> float:
    """The `time.monotonic` by which to have exited: the earlier of the wall time and Slurm's end time."""
    ends = [started + parse_duration(walltime) if walltime is not None else math.inf]
    if (slurm_end := os.environ.get("SLURM_JOB_END_TIME", "")).isdigit() and int(slurm_end):
        ends.append(time.monotonic() + int(slurm_end) - time.time())
    return min(ends)
