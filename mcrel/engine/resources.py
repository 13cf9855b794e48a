"""What this process runs on: its libraries, and the memory and CPUs it may use under Slurm or in a container."""

import math
import os
import platform
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_OWN_CGROUPS, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_SLURM_MEMORY_UNIT = 2**20


def machine_memory() -> float:
    """In bytes: the machine's, or less if this process, its container or its Slurm job has a limit."""
    if sys.platform == "win32":
        return math.inf
    import resource

    limits = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
        _SLURM_MEMORY_UNIT * _from_slurm("SLURM_MEM_PER_NODE"),
        _SLURM_MEMORY_UNIT * _from_slurm("SLURM_MEM_PER_CPU") * _slurm_cpus(),
    ]
    for folder in _cgroups("memory"):
        limits += map(_limit, _read(folder / "memory.max").split())
        limits += map(_limit, _read(folder / "memory.limit_in_bytes").split())
    return min(limit for limit in limits if limit > 0)


def usable_cpus() -> int:
    """Slurm often sets no affinity, and a container has only a quota of time, which is rounded up."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limits = [allowed, _slurm_cpus()]
    for folder in _cgroups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            match [_limit(word) for name in names for word in _read(folder / name).split()]:
                case [quota, period] if period:
                    limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


def _slurm_cpus() -> int:
    return _from_slurm("SLURM_CPUS_PER_TASK") or _from_slurm("SLURM_CPUS_ON_NODE")


def _from_slurm(variable: str) -> int:
    return _limit(os.environ.get(variable, ""))


def _limit(word: str) -> int:
    """0 if there is none, for which Slurm writes 0, and cgroups "max" or -1."""
    return int(word) if word.isdecimal() else 0


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's own, and all above it. A container may have its own at the root, whatever path it is told."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):  # version 2 names none
            mount = _CGROUP_ROOT / controller if controllers else _CGROUP_ROOT
            own = PurePosixPath(path.lstrip("/"))
            yield from (mount / group for group in (own, *own.parents))


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except (FileNotFoundError, PermissionError):  # a sandbox that hides its limits must not stop every import
        return ""


@cache
def library_versions() -> dict[str, str]:
    from importlib.metadata import version  # slow to import, and `mcrel --help` imports this module

    libraries = ("numpy", "scipy", "numba", "h5py", "xarray")
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}
