"""Integer partitions: how many samples have a profile, and which profiles are most relevant (Eqs. 21-27)."""

from mcrel.partitions.counting import Counts, LogCounts, counts, log_counts, number_of_partitions
from mcrel.partitions.curves import poisson_estimate, structureless
from mcrel.partitions.density_map import density
from mcrel.partitions.envelope import frontier
from mcrel.partitions.estimated_map import estimate_density
from mcrel.partitions.knapsack import most_relevant
from mcrel.partitions.listing import profiles, table
from mcrel.partitions.placement import Placement, place
from mcrel.partitions.power_law import Exponent, exponent

__all__ = [
    "Counts",
    "Exponent",
    "LogCounts",
    "Placement",
    "counts",
    "density",
    "estimate_density",
    "exponent",
    "frontier",
    "log_counts",
    "most_relevant",
    "number_of_partitions",
    "place",
    "poisson_estimate",
    "profiles",
    "structureless",
    "table",
]
