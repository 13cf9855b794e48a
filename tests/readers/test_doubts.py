"""Nothing is dropped or absorbed in silence, and the option that a warning names both silences and cures it."""

import pytest

from mcrel import InputError, ReliabilityWarning, readers
from mcrel.readers import TableOptions

TREES = "oak\nash\noak\nelm\nash\noak\nelm\noak\n"
POINTS = "1.5,2.5\n3.5,1.5\n0.5,4.5\n2.5,2.25\n"


def size(found):
    if isinstance(found, readers.Recording):
        return len(found.trains)
    return found.profile.n if hasattr(found, "profile") else len(found[0])


@pytest.mark.filterwarnings("error::mcrel.ReliabilityWarning")
@pytest.mark.parametrize(
    ("read", "content", "options", "n"),
    [
        ("labels", "tree\n" + TREES, {"header": True}, 8),
        ("labels", "cluster_of_cell\n1\n2\n3\n4\n2\n", {"header": True}, 5),
        ("labels", TREES + "(8 rows)\n", {"skip_footer": 1}, 8),
        ("labels", "fir\n\n" + TREES, {"skip_rows": 0, "header": False}, 9),
        ("labels", TREES + "# second day\n" + TREES, {"comment": "#"}, 16),
        ("labels", "id,tree\n" + "".join(f"{at},oak\n" for at in range(5)), {"columns": ["tree"]}, 5),
        ("labels", "x\n1 oak\n2 oak\n3 ash\n4 oak\n", {"delimiter": "space"}, 4),
        ("labels", 'Tree survey\n""\noak\nash\nelm\noak\n', {"header": False, "skip_rows": 2}, 4),
        ("spikes", "unit,time\na,0.5\nb,0.75\na,1.25\nTotal,2.5\n", {"skip_footer": 1}, 2),
        ("variables", "site,wet\n" + "a,1\nb,0\n" * 3 + "TOTAL,3\n", {"skip_footer": 1}, 6),
        ("counts", "# 50\nthe 30\nof 20\n", {"skip_rows": 0}, 100),
        ("counts", "50 Route 66\n30 Rome\n19 Oslo\n1 Bern\n", {"delimiter": "first-space"}, 100),
        ("counts", "5\n3\n1\n1\n10\n", {"skip_footer": 1}, 10),
        ("counts", "a,5\nb,3\nc,2\nGesamt,10\n", {"skip_footer": 1}, 10),
        ("points", "1,2\n" + POINTS, {"header": True}, 4),
        ("points", "2019,2024\n" + POINTS, {"header": True}, 4),
        ("points", POINTS + "8,10.75\n", {"skip_footer": 1}, 4),
        (
            "points",
            "n,x,y\n" + "".join(f"p,{row}\n" for row in POINTS.split()) + "Mean,2,2.7\n",
            {"skip_footer": 1},
            4,
        ),
        ("count_table", "site,7,3\na,1,2\nb,0,4\nc,2,2\n", {"header": True}, 3),
    ],
)
def test_a_warning_names_the_option_that_reads_the_file(saved, read, content, options, n):
    read, path = getattr(readers, f"read_{read}"), saved(content)
    with pytest.warns(ReliabilityWarning) as caught:
        read(path)
    assert f"--{next(iter(options)).replace('_', '-')}" in str([warning.message for warning in caught])
    assert size(read(path, TableOptions(**options))) == n


@pytest.mark.parametrize("header", ["time (ms)", "t_us", "spikeTimeMs", "# times in milliseconds", "sample"])
def test_a_header_that_names_another_unit_of_time(saved, header):
    path = saved(f"{header}\n1.5\n2500\n")
    with pytest.warns(ReliabilityWarning, match="--time-unit"):
        readers.read_spikes(path)
    assert readers.read_spikes(path, time_unit="ms").trains["sample"].tolist() == [0.0015, 2.5]


@pytest.mark.filterwarnings("error::mcrel.ReliabilityWarning")
def test_a_label_that_recurs_is_no_total(saved):
    path = saved("eclipse,seen\n" + "partial,1\ntotal,0\n" * 3)
    assert size(readers.read_variables(path)) == 6


@pytest.mark.parametrize(
    "content", ["site,oak,ash,note\nx,1,2,dry\ny,3,0,wet\n", "oak,site,ash\n1,x,2\n3,y,0\n"]
)
def test_text_among_counts_is_refused_with_the_option_that_passes_it(saved, content):
    with pytest.raises(InputError, match=r"holds text.*--columns"):
        readers.read_count_table(saved(content))
    counts, _ = readers.read_count_table(saved(content), TableOptions(columns=["site", "oak", "ash"]))
    assert counts.to_dict("index") == {"x": {"oak": 1, "ash": 2}, "y": {"oak": 3, "ash": 0}}


def test_text_beside_numbers_is_refused_as_a_column(saved):
    path = saved("trial,start,stop\nwarm,0,1.5\ncold,2,3\n")
    for read in ("array", "binary", "images", "epochs", "positions"):
        remedy = f"--{read}-columns" if read in ("epochs", "positions") else "--columns"
        with pytest.raises(InputError, match=f"'trial' holds text.*{remedy}"):
            getattr(readers, f"read_{read}")(path)
    assert readers.read_array(path, TableOptions(columns=[1, 2]))[0].tolist() == [[0, 1.5], [2, 3]]


def test_r_wraps_a_long_table(saved):
    path = saved("x\nash elm oak \n  7   3  12 \nyew \n  2 \n")
    assert readers.read_counts(path, TableOptions(transpose=True)).profile.n == 24
