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
    fraction: float | None = None
    seconds_left: float | None = None
    doing: str = ""  # said where no fraction is known


Show = Callable[[Progress], None]


def is_watched() -> bool:
    """In a terminal or a notebook, where a line can be drawn again."""
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


@contextmanager
def display(doing: str = "starting", *, also_in_logs: bool = False) -> Iterator[Show]:
    """A function to call with the progress. It draws a bar if someone watches, or may write ever rarer lines.

    The last news is repeated with the time spent, so that there is a sign of life while none comes.
    """
    latest = Progress(doing=doing)
    with _showing(lambda: latest, also_in_logs) as show_now:

        def show(progress: Progress) -> None:
            nonlocal latest
            latest = progress
            show_now(progress)

        yield show


@contextmanager
def following(fraction_done: Callable[[], float]) -> Iterator[None]:
    """Draw the bar while the block runs. The time left assumes that the pace so far will hold."""
    moving_since, first = time.monotonic(), 0.0

    def progress() -> Progress:
        nonlocal moving_since, first
        fraction, now = fraction_done(), time.monotonic()
        if not first:  # compiling says nothing about the pace
            moving_since, first = now, fraction
        left = (now - moving_since) * (1 - fraction) / (fraction - first) if fraction > first else None
        return Progress(fraction, left)

    with _showing(progress, also_in_logs=False):
        yield


@contextmanager
def _showing(progress: Callable[[], Progress], also_in_logs: bool) -> Iterator[Show]:
    """Keep asking for the progress on a thread, and show it."""
    if not (is_watched() or also_in_logs) or not _in_use.acquire(blocking=False):
        yield lambda progress: None
        return
    outlet = _Bar() if is_watched() else _Lines()
    ended, writing = threading.Event(), threading.Lock()

    furthest = 0.0

    def show(news: Progress) -> None:
        """A task may find that it needs more work than it thought. The time left then grows, and the bar waits."""
        nonlocal furthest
        with writing:
            furthest = max(furthest, news.fraction or 0)
            outlet.show(news if news.fraction is None else news._replace(fraction=furthest))

    def repeat() -> None:
        while not ended.wait(_REDRAW_SECONDS):
            show(progress())

    repeater = threading.Thread(target=repeat, daemon=True)
    repeater.start()
    try:
        yield show
    finally:
        ended.set()
        repeater.join()
        _in_use.release()
        outlet.erase()


def _sentence(progress: Progress, spent: float) -> str:
    stage = progress.doing if progress.fraction is None else f"{progress.fraction:4.0%} done"
    text = f"{stage}, {timedelta(seconds=round(spent))} spent"
    if progress.seconds_left is None or progress.fraction == 1:
        return text
    return f"{text}, about {timedelta(seconds=round(min(progress.seconds_left, _LONGEST_FORECAST)))} left"


class _Bar:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due, self._is_drawn = self._began + _QUIET_SECONDS, False

    def show(self, progress: Progress) -> None:
        if (now := time.monotonic()) >= self._due:
            line = _sentence(progress, now - self._began)
            if progress.fraction is not None:
                line = f"[{'#' * round(_BAR_WIDTH * progress.fraction):<{_BAR_WIDTH}}] {line}"
            print(f"\r{line:<{_LINE_WIDTH}}", end="", file=sys.stderr, flush=True)
            self._due, self._is_drawn = now + _REDRAW_SECONDS, True

    def erase(self) -> None:
        if self._is_drawn:
            print(f"\r{'':<{_LINE_WIDTH}}\r", end="", file=sys.stderr, flush=True)


class _Lines:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._due, self._has_ended = self._began + _QUIET_SECONDS, False

    def show(self, progress: Progress) -> None:
        ends = progress.fraction == 1 and not self._has_ended
        if (now := time.monotonic()) >= self._due or ends:
            print(_sentence(progress, now - self._began), file=sys.stderr, flush=True)
            self._due = now + min(_LONGEST_SILENCE, _QUIET_SECONDS + (now - self._began) / 4)
            self._has_ended |= ends

    def erase(self) -> None:
        """A log keeps its lines."""
