import numpy as np
import pytest

from mcrel import InputError, readers
from mcrel.readers import TableOptions


@pytest.mark.parametrize("read", ["array", "points", "variables", "images", "spikes"])
def test_options_for_text_are_refused_for_arrays(tmp_path, read):
    np.save(tmp_path / "a.npy", np.eye(2))
    with pytest.raises(InputError, match="columns is for tables of text"):
        getattr(readers, f"read_{read}")(tmp_path / "a.npy", TableOptions(columns=[0]))


def test_prose_has_no_columns(saved):
    with pytest.raises(InputError, match="does not apply to prose"):
        readers.read_words(saved("Call me"), TableOptions(columns=[0]))


@pytest.mark.parametrize("text", ["sepal\n5,1\n4,9\n6,3\n", "5,1\n4,05\n6,3\n"])
@pytest.mark.filterwarnings("ignore:.*row names")
def test_one_column_of_decimal_commas_is_not_two_coordinates(saved, text):
    with pytest.raises(InputError, match="one number with a decimal comma, or two"):
        readers.read_points(saved(text))
    for decimal, width in ((",", 1), (".", 2)):
        assert readers.read_points(saved(text), TableOptions(decimal=decimal))[0].shape == (3, width)


def test_a_header_says_which_column_of_positions_is_the_time(saved):
    assert readers.read_positions(saved("x,y,time\n5,6,0\n4,7,1\n"))[0].tolist() == [[0, 5, 6], [1, 4, 7]]


def test_variables_are_a_table_though_its_header_begins_like_fasta(saved, tmp_path):
    assert list(readers.read_variables(saved(">50,age\n0,31\n1,62\n"))[0]) == [">50", "age"]
    np.save(tmp_path / "a.npy", np.zeros((2, 2, 2)))
    with pytest.raises(InputError, match="rows and columns"):
        readers.read_variables(tmp_path / "a.npy")


def test_spikes_in_npz_are_grouped_by_their_units_or_refused(tmp_path):
    def read(**arrays):
        np.savez(tmp_path / "a.npz", times=[1.0, 2.0, 3.0], **arrays)
        return readers.read_spikes(tmp_path / "a.npz").trains

    assert list(read(cell_type=[0, 0, 0], units=[7, 8, 7])) == ["7", "8"]
    for arrays in ({"offsets": [1, 2, 3]}, {"offsets": 3}, {"units": [1, 1, 2], "cells": [1, 2, 2]}):
        with pytest.raises(InputError, match="offsets"):
            read(**arrays)
