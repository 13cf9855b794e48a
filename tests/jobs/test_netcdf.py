"""mcrel writes and reads its groups itself. xarray, through h5netcdf, is the judge of both."""

import h5py
import numpy as np
import pytest
import xarray as xr

from mcrel.store import netcdf
from tests.common import ROOT

STORED = sorted((ROOT / "tests" / "fixtures").glob("format_*/kinds/*.h5"))
EVERY_SORT = xr.Dataset(
    {
        "mean": (("name", "k"), [[1.0, np.nan], [3.0, 4.0]], {"units": "nats", "long_name": "β, or H/2"}),
        "flag": ("name", [True, False]),
        "words": ("bare", np.array(["", "a/b", "ünï"], object)),
        "one_number": 3,
        "one_word": "text",
        "one_flag": True,
        "nothing": ("empty", np.zeros(0, np.uint8)),
    },
    {"name": ["a", "β"], "k": [1, 2], "prior": ("name", [0.5, 1.0]), "alone": ("apart", [7])},
    {"n": 12, "range": [0.5, 2.0], "method": "auto", "note": ""},
)


def assert_alike(found, expected):
    xr.testing.assert_identical(found, expected)
    assert all(found[name].dtype.kind == expected[name].dtype.kind for name in expected.variables)


def test_xarray_reads_what_is_written(tmp_path):
    with h5py.File(tmp_path / "file.h5", "w", track_order=True) as file:
        netcdf.write_group(file, "group", EVERY_SORT)
        read = netcdf.read_group(file["group"])
    xr.testing.assert_identical(read, EVERY_SORT)
    assert list(read.data_vars) == list(EVERY_SORT.data_vars)
    assert_alike(read, xr.load_dataset(tmp_path / "file.h5", group="group", engine="h5netcdf"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
@pytest.mark.slow_past(3)
def test_a_stored_result_is_read_as_xarray_reads_it(path):
    with h5py.File(path) as file, xr.open_datatree(path, engine="h5netcdf", decode_timedelta=False) as tree:
        for name, group in file.items():
            assert_alike(netcdf.read_group(group), tree[name].to_dataset())
