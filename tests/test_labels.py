"""Labels are compared by value or refused, and tensors are read wherever arrays are."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from mcrel import InputError, Profile, analysis, machines


class Tensor:
    """As PyTorch's: hashed by address, compared entry by entry, and closed to NumPy with a gradient or in bfloat16."""

    def __init__(self, values, gradient=False, bfloat16=False):
        self._values, self._gradient, self._bfloat16 = np.asarray(values), gradient, bfloat16
        self.ndim, self.tolist = self._values.ndim, self._values.tolist

    def __array__(self, dtype=None, copy=None):
        if self._gradient:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")
        if self._bfloat16:
            raise TypeError("Got unsupported ScalarType BFloat16")
        return self._values

    def detach(self):
        return Tensor(self._values, False, self._bfloat16)

    def cpu(self):
        return self

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (Tensor(part, self._gradient, self._bfloat16) for part in self._values)

    def __eq__(self, other):
        return self._values == getattr(other, "_values", other)

    def __hash__(self):
        return id(self)


@dataclass(frozen=True)
class Boxed:
    value: object


Tree = Enum("Tree", "oak ash elm")
VALUES = [0.0, 1.0, 0.0, 1.0, 0.0, 2.0] * 20
ROWS = [[value, 5.0] for value in VALUES]
EXPECTED = Profile.from_counts([60, 40, 20])


@pytest.fixture(params=[{}, {"gradient": True}, {"bfloat16": True}], ids=["plain", "gradient", "bfloat16"])
def tensor(request):
    return lambda values: Tensor(values, **request.param)


def objects(items):
    return np.fromiter(items, object)


def test_tensors_are_compared_by_value(tensor):
    flat, rows = tensor(VALUES), tensor(ROWS)
    for labels in (
        flat,
        rows,
        list(flat),
        iter(flat),
        list(rows),
        zip(flat, flat, strict=True),
        [tuple(row) for row in rows],
        [list(row) for row in rows],
        [("a", (one,)) for one in flat],
        [frozenset([one]) for one in flat],
        [*list(flat)[:60], *VALUES[60:]],
        objects(flat),
        pd.Series(objects(rows)),
        pd.DataFrame({"a": objects(flat), "b": 1}),
    ):
        assert Profile.from_labels(labels) == EXPECTED
    assert Profile.from_counts(Counter(flat)) == EXPECTED
    assert (
        Profile.from_counts(tensor([60, 40, 20]))
        == Profile.from_counts(list(tensor([60, 40, 20])))
        == EXPECTED
    )


@pytest.mark.parametrize(
    "label",
    [
        Boxed,
        Decimal,
        np.array,
        lambda value: Tree(value + 1),
        lambda value: {value},
        lambda value: [[value], []],
        lambda value: (1, np.float32(value or "nan")),
        lambda value: np.array([1, value or np.nan]),
        lambda value: pd.Series([1, value]),
        lambda value: pd.Period(f"200{value:.0f}", "Y"),
    ],
)
def test_other_labels_that_have_a_value(label):
    assert Profile.from_labels(list(map(label, VALUES))) == EXPECTED


def test_records_and_masked_arrays_have_one_missing_value():
    records = np.array([(1, value or np.nan) for value in VALUES], "i4,f8")
    masked = np.ma.array([value or at for at, value in enumerate(VALUES)], mask=np.equal(VALUES, 0))
    for labels in (records, list(records), masked, list(masked)):
        assert Profile.from_labels(labels) == EXPECTED


@pytest.mark.parametrize(
    "label", [object(), (1, object()), Boxed(object()), Boxed(Tensor(1)), {"a": 1}, iter("a")]
)
def test_labels_without_a_value_are_refused(label):
    for labels in ([label] * 2, objects([label] * 2)):
        with pytest.raises(InputError, match="compared by value"):
            Profile.from_labels(labels)


@pytest.mark.parametrize(
    "chunk", [np.array, list, Tensor, pd.Series, pd.DataFrame, lambda part: (Tensor(part),)]
)
@pytest.mark.parametrize(
    "call", [Profile.from_labels, analysis.measure, lambda one: analysis.relevance_curve([one])]
)
def test_a_generator_of_chunks_is_not_three_labels(chunk, call):
    with pytest.raises(InputError, match="chunks"):
        call(chunk(part) for part in np.split(np.array(VALUES), 3))


def test_a_list_of_tables_is_not_three_labels():
    with pytest.raises(InputError, match="chunks"):
        Profile.from_labels(np.split(np.array(ROWS), 3))


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: analysis.select_variables(rows, 1),
        lambda rows: analysis.select_variables(list(rows), 1),
        lambda rows: analysis.select_variables([list(row) for row in rows], 1),
        lambda rows: analysis.relevance_curve({"rows": rows}),
        lambda rows: analysis.relevance_curve({"first": [next(iter(row)) for row in rows]}),
        lambda rows: analysis.rank_clusterings({"rows": list(rows)}),
        lambda rows: analysis.discretise(rows),
        lambda rows: machines.fit_layers([rows], 1),
        lambda rows: xr.Dataset(
            {"kept": (("row", "column"), analysis.RelevanceSelector(1).fit_transform(rows))}
        ),
    ],
)
def test_a_tensor_gives_the_result_of_its_array(tensor, call):
    rows = np.random.default_rng(0).integers(2, size=(60, 3)).astype(float)
    xr.testing.assert_identical(call(tensor(rows)), call(rows))
