"""Stopping at a signal."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from mcrel.store.lock import release_all


class Signals:
    """Ctrl-C and SIGTERM. They end the process at once, except while it holds work that is not committed."""

    def __init__(self) -> None:
        self.received: int | None = None
        self.owns_process = self._deferring = self._raises = False

    def install(self) -> None:
        self.owns_process = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._handle)

    @contextmanager
    def within_python(self) -> Iterator[None]:
        """Instead of `install`, for a caller that goes on living: Ctrl-C ends the block with a KeyboardInterrupt."""
        # Only the main thread gets signals, and a handler that was set from C could not be put back.
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is None
        ):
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
            exit_now(128 + number, "interrupted; the same command carries on")


def exit_now(status: int, why: str) -> NoReturn:
    """From any thread, and without waiting for the others."""
    try:
        os.write(sys.stderr.fileno(), f"\nmcrel: {why}\n".encode(errors="backslashreplace"))
        release_all()
    finally:
        os._exit(status)
