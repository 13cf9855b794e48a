"""Relevance of data: samples, spike trains, subsets of variables and clusterings (Sections 3.2-3.7)."""

from mcrel.analysis.clustering import clustering_curve, compare_linkages, rank_clusterings
from mcrel.analysis.measurement import measure
from mcrel.analysis.selection import compare_subsets, select_variables
from mcrel.analysis.spatial import spatial_information
from mcrel.analysis.spikes import multiscale_relevance, rank_units

__all__ = [
    "clustering_curve",
    "compare_linkages",
    "compare_subsets",
    "measure",
    "multiscale_relevance",
    "rank_clusterings",
    "rank_units",
    "select_variables",
    "spatial_information",
]
