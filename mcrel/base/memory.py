"""How much memory a computation may count on."""

import math
import os
import sys
from pathlib import Path

_LIMIT_OF_CONTAINER = Path("/sys/fs/cgroup/memory.max")


def machine_memory() -> float:
    """In bytes: the machine's, or less if this process or its container has a limit."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    if _LIMIT_OF_CONTAINER.exists() and (text := _LIMIT_OF_CONTAINER.read_text().strip()).isdecimal():
        limits.append(int(text))
    return min(limit for limit in limits if limit > 0)
