"""Monte Carlo and exact combinatorics for the theory of resolution and relevance."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

__all__ = [
    "InputError",
    "Profile",
    "ReliabilityWarning",
    "Spectrum",
    "analysis",
    "load",
    "load_machine",
    "load_spectrum",
    "machines",
    "partitions",
    "plot",
    "readers",
    "rem",
    "run",
    "save_spectrum",
    "spins",
    "tilted",
]

_HOMES = {
    "InputError": "base.errors",
    "ReliabilityWarning": "base.errors",
    "Profile": "profile",
    "Spectrum": "spectrum",
    "load": "results",
    "load_machine": "results",
    "load_spectrum": "results",
    "save_spectrum": "results",
    "plot": "plotting",
    "run": "running",
}

if TYPE_CHECKING:
    from mcrel import analysis, machines, partitions, readers, rem, spins, tilted
    from mcrel.base.errors import InputError, ReliabilityWarning
    from mcrel.plotting import plot
    from mcrel.profile import Profile
    from mcrel.results import load, load_machine, load_spectrum, save_spectrum
    from mcrel.running import run
    from mcrel.spectrum import Spectrum
else:

    def __getattr__(name: str) -> Any:
        if name in _HOMES:
            return getattr(import_module(f"mcrel.{_HOMES[name]}"), name)
        if name in __all__:
            return import_module(f"mcrel.{name}")
        raise AttributeError(f"module 'mcrel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
