"""MSR, subset evaluation and counting, against their plain NumPy and pandas forms.

Set MCREL_DATA to a folder with mec_spikes.npz and PF00072_test.fasta. Otherwise random data of their size is used.
"""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baselines.msr import multiscale_relevance as plain_msr
from benchmarks.common import Figure, seconds
from mcrel import Profile, analysis, readers
from mcrel.analysis.subsets import Annealing, letters_of

STOP = 1253.0


def plain_counts(columns: np.ndarray, letters: int) -> np.ndarray:
    """How often each row occurs. One number a row sorts a hundred times as fast as `numpy.unique(axis=0)` does rows."""
    keys = columns[0].astype(np.uint64)
    for column in columns[1:]:
        keys *= np.uint64(letters)
        keys += column
    keys.sort()
    return np.diff(np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]])))


def figures() -> Iterator[Figure]:
    random, folder = np.random.default_rng(0), os.environ.get("MCREL_DATA")
    trains = [np.sort(random.uniform(0, STOP, 3000)) for _ in range(65)]
    table = random.geometric(0.4, (19_810, 112))
    if folder:
        warnings.filterwarnings("ignore", ".*spikes outside")
        trains = list(readers.read_spikes(Path(folder, "mec_spikes.npz")).trains.values())
        table = readers.read_variables(Path(folder, "PF00072_test.fasta"))[0].map(ord).to_numpy(np.uint8)
    data = "real data" if folder else "random data"

    def msr(trains: list[np.ndarray], stop: float, workers: int = 1) -> float:
        return seconds(lambda: analysis.multiscale_relevance(trains, stop=stop, workers=workers), 7)

    plain = seconds(lambda: [plain_msr(train, STOP) for train in trains])
    for workers, floor in ((2, 25), (1, None)):
        ours = msr(trains, STOP, workers)
        yield Figure.ratio(f"MSR of 65 neurons, {data}, times msr.py", plain, ours, floor, f"{workers}:1")
    yield Figure(
        "cost of 100 times the duration", msr([100 * t for t in trains], 100 * STOP) / ours, ceiling=2
    )
    longer = [np.sort(np.add.outer(STOP * np.arange(10), train), axis=None) for train in trains]
    yield Figure("cost of ten times the spikes", msr(longer, 10 * STOP) / ours, ceiling=15)

    def evaluation(table: np.ndarray) -> float:
        task = Annealing(letters_of(table.T.astype(np.int64)), 10, 2000, 0, 0)
        return seconds(lambda: task.step(task.start(), task.length), 2) / task.length

    columns = np.array([np.unique(column, return_inverse=True)[1] for column in table.T[::12]], np.uint8)
    letters = int(columns.max()) + 1
    assert sorted(plain_counts(columns, letters)) == sorted(
        np.unique(columns.T, axis=0, return_counts=True)[1]
    )
    plain = seconds(lambda: plain_counts(columns, letters), 200)
    yield Figure.ratio(f"one subset of ten, {data}, times sorting packed rows", plain, evaluation(table), 1)
    copies = [random.permuted(table, axis=0) for _ in range(10)]
    yield Figure(
        "cost of ten times the rows", evaluation(np.concatenate(copies)) / evaluation(copies[0]), ceiling=20
    )

    for name, labels in (
        ("narrow", random.integers(10**5, size=10**7)),
        ("wide", random.zipf(1.3, 10**7) * 7919),
    ):
        plain = seconds(pd.Series(labels).value_counts)
        ours = seconds(lambda labels=labels: Profile.from_labels(labels))
        yield Figure.ratio(f"from_labels on 10^7 {name} integers, times value_counts", plain, ours, 1)
