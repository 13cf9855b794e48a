"""Does relevance pick the clustering that is nearest the truth? After Fig. 5 of Marsili & Roudi (2022).

Usage: python clusterings_and_truth.py [FIGURE]. It uses the 1,797 handwritten digits that come with scikit-learn.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib import pyplot
from scipy.cluster import hierarchy
from scipy.stats import kendalltau
from sklearn import metrics
from sklearn.datasets import load_digits

from mcrel import analysis

ALGORITHMS = [
    *(
        (method, metric)
        for method in ("single", "average", "complete", "weighted")
        for metric in ("euclidean", "cityblock")
    ),
    ("ward", "euclidean"),
]
NUMBERS_OF_CLUSTERS = (10, 20, 50, 100, 200, 300, 400, 600, 800, 1000, 1200, 1500)


def purity(truth, labels):
    return metrics.cluster.contingency_matrix(truth, labels).max(axis=0).sum() / len(truth)


def nearness(truth, clusterings):
    """The mean rank by three scores, as the paper takes their majority. Higher is nearer the truth."""
    scores = (purity, metrics.adjusted_rand_score, metrics.normalized_mutual_info_score)
    return (
        pd.DataFrame([[score(truth, labels) for score in scores] for labels in clusterings])
        .rank()
        .mean(axis=1)
    )


def compare(points, truth):
    """A table of Kendall's τ by number of clusters, and one of each algorithm at its own best number."""
    trees = {
        f"{method}, {metric}": hierarchy.linkage(points, method, metric) for method, metric in ALGORITHMS
    }
    curves = {name: analysis.clustering_curve(tree) for name, tree in trees.items()}
    numbers = [number for number in NUMBERS_OF_CLUSTERS if number < len(points)]
    agreement, at_best = {}, {}
    for number in numbers:
        clusterings = {name: hierarchy.fcluster(tree, number, "maxclust") for name, tree in trees.items()}
        ranked, near = analysis.rank_clusterings(clusterings), nearness(truth, clusterings.values())
        agreement[number] = {
            "INFOMAX": kendalltau(ranked.resolution, near).statistic,
            "RELEMAX": kendalltau(ranked.resolution + ranked.relevance, near).statistic,
        }
    for name, curve in curves.items():
        labels = hierarchy.fcluster(trees[name], int(curve.best_n_clusters), "maxclust")
        at_best[name] = {
            "best K": int(curve.best_n_clusters),
            "peak": float(curve.peak),
            "adjusted Rand index": metrics.adjusted_rand_score(truth, labels),
        }
    return curves, pd.DataFrame(agreement).T, pd.DataFrame(at_best).T


def draw(curves, agreement, at_best):
    pyplot.rcParams.update({"font.size": 8, "legend.fontsize": 7, "pdf.fonttype": 42})
    figure, (sums, ranks, peaks) = pyplot.subplots(1, 3, figsize=(7, 2.9), layout="constrained")
    for name, curve in curves.items():
        [line] = sums.plot(curve.n_clusters, curve.resolution + curve.relevance, linewidth=0.8, label=name)
        peaks.plot(
            *at_best.loc[name, ["peak", "adjusted Rand index"]], "o", color=line.get_color(), markersize=4
        )
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    for name, style in (("INFOMAX", "ks--"), ("RELEMAX", "ko-")):
        ranks.plot(agreement[name], style, markersize=3, linewidth=0.8, label=name)
    ranks.legend(frameon=False)
    sums.set(xlabel="number of clusters $K$", ylabel="$H[s] + H[k]$ (nats)")
    ranks.set(xlabel="number of clusters $K$", ylabel=r"Kendall's $\tau$ with the truth", xscale="log")
    peaks.set(xlabel="peak of $H[s] + H[k]$ (nats)", ylabel="adjusted Rand index there")
    for letter, panel in zip("abc", (sums, ranks, peaks), strict=True):
        panel.set_title(f"({letter})", loc="left", fontweight="bold", fontsize=8)
    return figure


if __name__ == "__main__":
    curves, agreement, at_best = compare(*load_digits(return_X_y=True))
    print(agreement.round(2), at_best.round(3), sep="\n\n")
    print("\nτ of the peak with the index:", np.round(kendalltau(*at_best.iloc[:, 1:].T.values).statistic, 2))
    draw(curves, agreement, at_best).savefig(
        sys.argv[1] if sys.argv[1:] else "clusterings_and_truth.png", dpi=200
    )
