"""Relevance of data: samples, spike trains, subsets of variables and clusterings (Sections 3.2-3.7)."""

from typing import Any

from mcrel.analysis.clustering import clustering_curve, compare_linkages, rank_clusterings
from mcrel.analysis.comparison import compare, measure_table
from mcrel.analysis.measurement import measure
from mcrel.analysis.representations import discretise, relevance_curve, relevance_scorer
from mcrel.analysis.selection import compare_subsets, select_variables
from mcrel.analysis.spatial import spatial_information
from mcrel.analysis.spikes import multiscale_relevance, rank_units

# RelevanceSelector is not listed, so that importing everything does not need scikit-learn.
__all__ = [
    "clustering_curve",
    "compare",
    "compare_linkages",
    "compare_subsets",
    "discretise",
    "measure",
    "measure_table",
    "multiscale_relevance",
    "rank_clusterings",
    "rank_units",
    "relevance_curve",
    "relevance_scorer",
    "select_variables",
    "spatial_information",
]


def __getattr__(name: str) -> Any:
    if name != "RelevanceSelector":
        raise AttributeError(f"module 'mcrel.analysis' has no attribute {name!r}")
    try:
        from mcrel.analysis.estimators import RelevanceSelector
    except ImportError as error:
        raise ImportError(
            "RelevanceSelector needs scikit-learn 1.6 or later: pip install scikit-learn"
        ) from error
    return RelevanceSelector
