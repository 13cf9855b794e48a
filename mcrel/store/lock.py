"""Being the only writer of a folder, also where `flock` is missing or holds for one node only.

The writer keeps a numbered lease, a file that it rewrites twice a second. A lease that has stood still for some seconds
is a dead writer's, and whoever creates the next number takes over. A writer that was only frozen finds that out before
it commits. Where `flock` works it is held too, which often gives the answer at once. But the lease decides, as NFS
can keep a dead node's lock for ever. No time stamp is read, as the clocks of two nodes need not agree.

filelock's lease would not serve: it lets a suspended writer be overtaken, and a running release would not see it.
"""

import errno
import os
import re
import socket
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

from mcrel.core.faults import listing, naming_path

BEAT_SECONDS, DEAD_AFTER_SECONDS = 0.5, 6.0
_LOCK, _LEASE = "lock", "lease."

_held: set["Lock"] = set()


class InUseError(Exception):
    """Another process is writing. The text, if any, says which."""


class Lock:
    def __init__(self, folder: Path) -> None:
        self._folder, self._token = folder, uuid.uuid4().hex
        self._released = threading.Event()
        self._is_flock_taken = False  # by another
        with naming_path(folder):
            folder.mkdir(exist_ok=True)
            self._file = (folder / _LOCK).open("a")
            try:
                self._flock = self._take_flock()
                self._lease = self._take_lease()
            except BaseException:
                self._file.close()
                raise
        _held.add(self)
        threading.Thread(target=self._beat, daemon=True).start()

    @classmethod
    def on(cls, folder: Path) -> "Lock":
        with suppress(FileNotFoundError):  # the last writer has just left, and taken the folder along
            return cls(folder)
        return cls(folder)

    def is_held(self) -> bool:
        with naming_path(self._lease), suppress(FileNotFoundError):
            return self._leases()[-1:] == [self._lease] and self._lease.read_text().startswith(self._token)
        return False

    def release(self) -> None:
        """The folder goes too, if nothing else is in it."""
        self._released.set()
        _held.discard(self)
        self._file.close()
        with suppress(OSError):
            if self.is_held():
                self._lease.unlink()
                (self._folder / _LOCK).unlink()
                self._folder.rmdir()

    def _take_flock(self) -> str:
        """Names the lock that is held, or is empty. Clusters have many ways to say that they have none."""
        if sys.platform == "win32":
            return ""
        import fcntl

        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            self._is_flock_taken = error.errno == errno.EWOULDBLOCK
            return ""
        return f"{socket.gethostname()} {os.fstat(self._file.fileno()).st_ino}"

    def _take_lease(self) -> Path:
        earlier = self._leases()
        if earlier and self._is_alive(earlier[-1]):
            raise InUseError
        lease = self._folder / f"{_LEASE}{_number(earlier[-1]) + 1 if earlier else 1}"
        try:
            with lease.open("x") as file:
                file.write(self._text(0))
        except FileExistsError:
            raise InUseError from None
        for dead in earlier:
            dead.unlink(missing_ok=True)
        return lease

    def _is_alive(self, lease: Path) -> bool:
        with suppress(FileNotFoundError):
            text = lease.read_text()
            if self._flock and self._flock in text.splitlines():  # its owner held the flock that we now hold
                return False
            if self._is_flock_taken and (process := _living_process(text)):  # it may be suspended
                raise InUseError(f" (number {process} on this machine)")
            dead_at = time.monotonic() + DEAD_AFTER_SECONDS
            while time.monotonic() < dead_at:
                time.sleep(BEAT_SECONDS / 5)
                if lease.read_text() != text:
                    return True
        return False

    def _leases(self) -> list[Path]:
        return sorted(listing(self._folder, f"{_LEASE}[0-9]*"), key=_number)

    def _text(self, beats: int) -> str:
        return f"{self._token}\n{self._flock}\nprocess {os.getpid()} on {socket.gethostname()}\n{beats}\n"

    def _beat(self) -> None:
        beats = 0
        while not self._released.wait(BEAT_SECONDS):
            beats += 1
            # It is opened anew each time, as NFS shows a change to other nodes only once the file is closed.
            with suppress(OSError), self._lease.open("r+") as file:
                if file.readline().strip() == self._token:
                    file.seek(0)
                    file.write(self._text(beats))


def release_all() -> None:
    """Before a sudden exit, so that the next writer need not wait."""
    for lock in list(_held):
        lock.release()


def _living_process(lease_text: str) -> int | None:
    """The number of the lease's owner, if that is on this machine and has not ended."""
    if owner := re.search(rf"^process (\d+) on {re.escape(socket.gethostname())}$", lease_text, re.MULTILINE):
        with suppress(ProcessLookupError):
            os.getpgid(int(owner[1]))
            return int(owner[1])
    return None


def _number(lease: Path) -> int:
    return int(lease.suffix[1:])
