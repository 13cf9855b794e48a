"""The picture of the manual's first page. Usage: python ideas.py [FIGURE]"""

import sys

import numpy as np
from matplotlib import pyplot

from mcrel import Profile, partitions

N = 1000
SAMPLES = {
    "one state dominates": (Profile([1, 2, 900], [60, 20, 1]), "#009E73"),
    "Zipf's law": (Profile.zipf(N), "#0072B2"),
    "equally likely states": (Profile.uniform(N, 2 * N, rng=0), "#D55E00"),
}

pyplot.rcParams.update({"font.size": 8, "axes.spines.top": False, "axes.spines.right": False})
figure, (counts, plane) = pyplot.subplots(1, 2, figsize=(7, 2.8), layout="constrained")
for name, (sample, colour) in SAMPLES.items():
    falling = np.repeat(sample.k, sample.m)[::-1]
    counts.loglog(
        1 + np.arange(len(falling)), falling, ".-", color=colour, markersize=3, linewidth=0.7, label=name
    )
    plane.plot(sample.resolution, sample.relevance, "o", color=colour)
for curve, name, dashes in (
    (partitions.frontier(N), "frontier", "-"),
    (partitions.structureless(N, rng=0), "no structure", ":"),
):
    plane.plot(curve.resolution, curve.relevance, color="black", linestyle=dashes, linewidth=0.8, label=name)
counts.set(xlabel="states, from the commonest down", ylabel="times seen, $k$")
plane.set(xlabel="resolution $H[s]$ (nats)", ylabel="relevance $H[k]$ (nats)")
for letter, panel in zip("ab", (counts, plane), strict=True):
    panel.set_title(f"({letter})", loc="left", fontweight="bold", fontsize=8)
    panel.legend(frameon=False)
figure.savefig(sys.argv[1] if sys.argv[1:] else "ideas.png", dpi=200)
