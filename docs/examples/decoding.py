"""Do the most relevant neurons tell where a rat is? After Fig. 9B of Marsili & Roudi (2022).

Usage: python decoding.py SPIKES POSITIONS [FIGURE], with files that `mcrel msr` reads. It needs pynapple.

Blocks of half a minute are assigned to five folds. The neurons are chosen, and their tuning curves measured,
on four folds, and the position is decoded on the fifth.
"""

import sys
import warnings

import numpy as np
import pynapple as nap
from matplotlib import pyplot
from scipy.ndimage import gaussian_filter

import mcrel
from mcrel import analysis, readers

CHOSEN, FOLDS, SPACE_BINS = 20, 5, 20
BLOCK_SECONDS, WINDOW_SECONDS = 30.0, 1.0
LEAST_RATE = 0.01  # spikes a second; with a rate of 0, one spike would rule a place out


def choices(trains, track, training, random):
    """Lists of positions among the trains, from the training time alone."""
    with warnings.catch_warnings(
        action="ignore", category=mcrel.ReliabilityWarning
    ):  # of the spikes left out
        msr = analysis.multiscale_relevance(trains, epochs=training.values).msr.fillna(0).values
        seen = track[np.isfinite(training.in_interval(nap.Ts(track[:, 0])))]
        spatial = analysis.spatial_information(trains, seen, bins=SPACE_BINS, rng=random)
    by_msr, by_space = np.argsort(-msr), np.argsort(-spatial.corrected_information.fillna(0).values)
    return {
        f"{CHOSEN} of highest MSR": by_msr[:CHOSEN],
        f"{CHOSEN} most spatial": by_space[:CHOSEN],
        f"{CHOSEN} of lowest MSR": by_msr[-CHOSEN:],
        f"{CHOSEN} least spatial": by_space[-CHOSEN:],
        f"{CHOSEN} at random": random.permutation(len(trains))[:CHOSEN],
        f"all {len(trains)}": by_msr,
    }


def tuning_curves(group, position, training):
    """Smoothed over a bin. Raw rates in seldom visited bins are often 0, and a silent window would be put there."""
    raw = nap.compute_tuning_curves(group, position, SPACE_BINS, epochs=training)
    visits = raw.attrs["occupancy"]
    spikes = gaussian_filter(raw.fillna(0).values * visits, 1, axes=(1, 2))
    return raw.copy(data=np.maximum(spikes / gaussian_filter(visits, 1).clip(1e-9), LEAST_RATE))


@np.errstate(divide="ignore")  # places that were never visited have no prior probability
def decoding_errors(trains, track):
    """By choice of neurons, a list with the errors of each fold. `track` has rows of (time, x, y)."""
    position = nap.TsdFrame(t=track[:, 0], d=track[:, 1:3], columns=["x", "y"])
    group = nap.TsGroup(dict(enumerate(map(nap.Ts, trains))), time_support=position.time_support)
    starts = np.arange(track[0, 0], track[-1, 0] - BLOCK_SECONDS, BLOCK_SECONDS)
    random, errors = np.random.default_rng(0), {}
    for fold in range(FOLDS):
        testing = nap.IntervalSet(starts[fold::FOLDS], starts[fold::FOLDS] + BLOCK_SECONDS)
        training = position.time_support.set_diff(testing)
        tuning = tuning_curves(group, position, training)
        for name, units in choices(trains, track, training, random).items():
            units = sorted(units.tolist())
            decoded, _ = nap.decode_bayes(
                tuning.sel(unit=units), group[units], testing, WINDOW_SECONDS, uniform_prior=False
            )
            true = position.bin_average(WINDOW_SECONDS, testing)
            errors.setdefault(name, []).append(np.linalg.norm(decoded.values - true.values, axis=1))
    return errors


def draw(errors):
    pyplot.rcParams.update({"font.size": 8, "legend.fontsize": 7, "pdf.fonttype": 42})
    figure, panel = pyplot.subplots(figsize=(3.4, 2.8), layout="constrained")
    styles = (
        ("-", "#D55E00"),
        ("-", "#0072B2"),
        (":", "#D55E00"),
        (":", "#0072B2"),
        ("--", "grey"),
        ("-", "black"),
    )
    for (name, folds), (dashes, colour) in zip(errors.items(), styles, strict=True):
        pooled = np.concatenate(folds)
        panel.ecdf(pooled[np.isfinite(pooled)], label=name, linestyle=dashes, color=colour, linewidth=1)
    panel.set(xlabel="decoding error (units of the positions)", ylabel="share of the time with less")
    panel.legend(frameon=False)
    return figure


if __name__ == "__main__":
    trains = list(readers.read_spikes(sys.argv[1]).trains.values())
    errors = decoding_errors(trains, readers.read_positions(sys.argv[2])[0])
    for name, folds in errors.items():
        medians = [np.nanmedian(fold) for fold in folds]
        print(f"{name:20} median error {np.mean(medians):5.1f} ± {np.std(medians, ddof=1) / FOLDS**0.5:.1f}")
    draw(errors).savefig(sys.argv[3] if sys.argv[3:] else "decoding.png", dpi=200)
