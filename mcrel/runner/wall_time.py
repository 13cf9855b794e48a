"""The time by which a run must have exited, and what it then says."""

import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mcrel.core.errors import InputError
from mcrel.engine import clock
from mcrel.runner.signals import exit_now

OUT_OF_TIME, TOO_SHORT = 75, 2  # exit statuses
SLURM_END = "SLURM_JOB_END_TIME"
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"\d+(?:\.\d+)?"
# The process ends this share of the wall time early, within these seconds, and never by more than the last share.
_MARGIN, _MARGIN_SECONDS, _LARGEST_MARGIN = 0.02, (0.6, 60.0), 0.15
# What a run that got nowhere is advised to take: so many times as much, and at least these seconds.
_ADVISED_GROWTH, _ADVISED_SECONDS, _ADVISED_TO_COMPILE = 4, 30, 300


@dataclass
class WallTime:
    """Times are those of `time.monotonic`."""

    started: float = 0.0
    seconds: float = math.inf
    source: str = ""
    # The run keeps these up to date.
    has_progressed: bool = False
    is_finished: bool = False
    busy_with: str = "starting"
    seconds_needed: float = 0.0  # by what it is busy with, if that is known

    @classmethod
    def of(cls, walltime: str | None, started: float, tell: Callable[[str], None]) -> "WallTime":
        """The shorter of the one given and Slurm's."""
        limits = [(math.inf, "")]
        if walltime is not None:
            limits.append((parse_duration(walltime), f"--walltime {walltime}"))
            if re.fullmatch(_NUMBER, walltime):
                tell(f"--walltime {walltime} means seconds; for minutes, as in Slurm, write {walltime}m")
        if (end := os.environ.get(SLURM_END, "")).isdecimal() and int(end):
            if (left := int(end) - time.time()) > 0:
                limits.append((left, f"{SLURM_END}={end}"))
            else:
                tell(f"{SLURM_END}={end} passed {-left:,.0f} s ago, so it is another job's, and is ignored")
        return cls(started, *min(limits))

    @property
    def exit_by(self) -> float:
        least, most = _MARGIN_SECONDS
        margin = min(max(_MARGIN * self.seconds, least), most)
        return self.started + self.seconds - min(margin, _LARGEST_MARGIN * self.seconds)

    def verdict(self, output: object) -> tuple[int, str]:
        """The exit status of a run whose time is up, and why. Only progress earns it another try."""
        if self.is_finished:
            return (
                0,
                f"{output} is finished, but no time was left to report on it; use `mcrel show` and `mcrel plot`",
            )
        if self.has_progressed:
            kept = f"{output} has the work so far, and the same command carries on"
            return OUT_OF_TIME, f"out of wall time ({self.source}); {kept}"
        compiling = clock.has_compiled.is_set()
        advised = max(
            _ADVISED_GROWTH * self.seconds,
            self.seconds + self.seconds_needed,
            _ADVISED_TO_COMPILE if compiling else _ADVISED_SECONDS,
        )
        return TOO_SHORT, (
            f"no progress in a wall time of {self.seconds:,.1f} s ({self.source}), as it was still "
            f"{'compiling its kernels' if compiling else self.busy_with}; "
            f"it needs a wall time of about {math.ceil(advised)}s or more"
        )

    @contextmanager
    def enforced(self, output: object) -> Iterator[None]:
        """End the process in time, whatever it is doing. All that is written can be cut at any moment."""

        def end() -> None:
            status, why = self.verdict(output)
            exit_now(status, f"error: {why}" if status == TOO_SHORT else why)

        timer = threading.Timer(min(self.exit_by - time.monotonic(), threading.TIMEOUT_MAX), end)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def parse_duration(text: str) -> float:
    """Seconds in "90", "45m", "1h30m", or Slurm's "MM:SS", "HH:MM:SS", "D-HH", "D-HH:MM" and "D-HH:MM:SS".

    >>> parse_duration("1h30m"), parse_duration("1-00:00:30"), parse_duration("1-12")
    (5400.0, 86430.0, 129600.0)
    """
    seconds = 0.0
    if re.fullmatch(_NUMBER, text):
        seconds = float(text)
    elif re.fullmatch(rf"(?:{_NUMBER}[dhms])+", text):
        seconds = sum(
            float(size) * _UNIT_SECONDS[unit] for size, unit in re.findall(rf"({_NUMBER})(\w)", text)
        )
    elif fields := (
        re.fullmatch(r"(\d+)-(\d+)(?::(\d+)(?::(\d+))?)?", text)
        or re.fullmatch(r"()(?:(\d+):)?(\d+):(\d+)", text)
    ):
        units = _UNIT_SECONDS.values()
        seconds = sum(float(size or 0) * unit for size, unit in zip(fields.groups(), units, strict=True))
    if seconds <= 0:
        raise InputError(f"the wall time must be a duration such as 90s, 45m, 2h or 1-12:00:00, got {text!r}")
    return seconds
