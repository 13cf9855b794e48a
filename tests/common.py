"""What tests of several subjects share."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chisquare

ROOT = Path(__file__).parent.parent


def reference(name):
    return json.loads((ROOT / "tests" / "reference" / f"{name}.json").read_text())


def real_data(name):
    """A file of another project, which is not part of this one."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the data set {name} is not here")
    return path


def within(value, tolerance):
    """Relative for large values and absolute for small ones."""
    return pytest.approx(value, rel=tolerance, abs=tolerance)


def assert_follows(outcomes, weights):
    """A chi-square test of independent outcomes against a law. Rare outcomes are pooled."""
    seen = Counter(outcomes)
    assert set(seen) <= {outcome for outcome, weight in weights.items() if weight > 0}
    observed = np.array([seen[outcome] for outcome in weights])
    expected = np.array(list(weights.values()), float)
    expected *= observed.sum() / expected.sum()
    order = np.argsort(expected)
    first_alone = max(np.searchsorted(expected[order], 10), 1)
    cells = [0, *range(first_alone + 1, len(order))]
    assert len(cells) > 1
    assert (
        chisquare(*(np.add.reduceat(values[order], cells) for values in (observed, expected))).pvalue > 1e-4
    )
