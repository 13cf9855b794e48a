"""How far a long call or a run has come, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

_QUIET_SECONDS = 2.0  # a call that ends sooner shows nothing
_REDRAW_SECONDS, _LONGEST_SILENCE = 0.25, 600.0
_BAR_WIDTH, _LINE_WIDTH = 20, 78
_LONGEST_FORECAST = 1e10  # seconds

_in_use = threading.Lock()  # by the outermost call


class Progress(NamedTuple):
    fraction: float
    seconds_left: float | None = None


Show = Callable[[Progress], None]


def is_watched() -> bool:
    """In a terminal or a notebook, where a line can be drawn again."""
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def display(*, also_in_logs: bool = False) -> Iterator[Show]:
    """A function to call with the progress. It draws a bar if someone watches, or may write ever rarer lines."""
    if not _in_use.acquire(blocking=False):
        yield lambda progress: None
        return
    bar = _Bar()
    try:
        yield bar.draw if is_watched() else _Lines().write if also_in_logs else lambda progress: None
    finally:
        bar.erase()
        _in_use.release()


@contextmanager
def following(fraction_done: Callable[[], float]) -> Iterator[None]:
    """Draw the bar while the block runs. The time left assumes that the pace so far will hold."""
    if _in_use.locked() or not is_watched():
        yield
        return
    ended = threading.Event()

    def follow(show: Show) -> None:
        moving_since, first = time.monotonic(), 0.0
        while not ended.wait(_REDRAW_SECONDS):
            fraction, now = fraction_done(), time.monotonic()
            if not first:  # compiling says nothing about the pace
                moving_since, first = now, fraction
            left = (now - moving_since) * (1 - fraction) / (fraction - first) if fraction > first else None
            show(Progress(fraction, left))

    with display() as show:
        follower = threading.Thread(target=follow, args=(show,), daemon=True)
        follower.start()
        try:
            yield
        finally:
            ended.set()
            follower.join()


def _sentence(progress: Progress, spent: float) -> str:
    text = f"{progress.fraction:4.0%} done, {timedelta(seconds=round(spent))} spent"
    if progress.seconds_left is None or progress.fraction == 1:
        return text
    return f"{text}, about {timedelta(seconds=round(min(progress.seconds_left, _LONGEST_FORECAST)))} left"


class _Bar:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due, self._is_drawn = self._began + _QUIET_SECONDS, False

    def draw(self, progress: Progress) -> None:
        if (now := time.monotonic()) >= self._due:
            filled = "#" * round(_BAR_WIDTH * progress.fraction)
            line = f"[{filled:<{_BAR_WIDTH}}] {_sentence(progress, now - self._began)}"
            print(f"\r{line:<{_LINE_WIDTH}}", end="", file=sys.stderr, flush=True)
            self._due, self._is_drawn = now + _REDRAW_SECONDS, True

    def erase(self) -> None:
        if self._is_drawn:
            print(f"\r{'':<{_LINE_WIDTH}}\r", end="", file=sys.stderr, flush=True)


class _Lines:
    def __init__(self) -> None:
        self._began = self._due = time.monotonic()

    def write(self, progress: Progress) -> None:
        if (now := time.monotonic()) >= self._due or progress.fraction == 1:
            print(_sentence(progress, now - self._began), file=sys.stderr, flush=True)
            self._due = now + min(_LONGEST_SILENCE, _QUIET_SECONDS + (now - self._began) / 4)
