"""Learning machines: the optimal one, and Boltzmann machines."""

from mcrel.machines.optimal_machine import optimal

__all__ = ["optimal"]
