import gzip
from pathlib import Path

import numpy as np
import pytest

import mcrel
from mcrel import machines
from tests.jobs.runs import assert_same_result, kill, wait_for_commit

CARD = """
kind = "machines"
seed = 2
repeats = 2
checkpoint_seconds = 0.02
[images]
path = "images.npy"
[training]
batch = 20
chains = 10
[networks.'=$a^[red]']
layers = [40, 6]
epochs = [0, 5]
"""


@pytest.fixture
def images(shell):
    rng = np.random.default_rng(0)
    drawn = (rng.random((5, 36)) < 0.5)[rng.integers(5, size=200)] ^ (rng.random((200, 36)) < 0.1)
    np.save("images.npy", drawn)
    return drawn


def write(*changes):
    text = CARD
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    Path("card.toml").write_text(text)


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.slow
def test_the_stored_fits_are_those_of_the_stored_networks(shell, images):
    write()
    out = shell("run card.toml").out
    assert "=$a^[red]" in out and "SATURATED" in out
    tree = mcrel.load("card.h5")
    fits = [
        machines.fit_layers(mcrel.load_machine("card.h5", repeat=repeat).activations(images))
        for repeat in range(2)
    ]
    ratios = np.array([fit.delta_over_critical for fit in fits])
    np.testing.assert_array_equal(tree["repeats"].delta_over_critical.sel(epochs=5)[0], ratios)
    summary = tree["summary"].to_dataset().sel(epochs=5).isel(network=0)
    np.testing.assert_allclose(summary.delta_over_critical, ratios.mean(axis=0))
    np.testing.assert_allclose(summary.delta_over_critical_error, np.ptp(ratios, axis=0) / 2)
    assert not mcrel.load_machine("card.h5", epochs=0).layers[0].hidden_bias.any()
    assert "\n'=$a^[red]," in shell("export card.h5").out


def test_curves_are_those_of_the_top_layers_spectrum(shell, images):
    write(("seed = 2", "beta = [0.5, 1, 2]"), ("[40, 6]", "[6]"))
    assert "H of p(h)" in shell("run card.toml").out
    curve = mcrel.load_machine("card.h5").layers[0].spectrum().curve([0.5, 1, 2], bin_width=0.1)
    stored = mcrel.load("card.h5")["curves"].to_dataset().sel(epochs=5, repeat=0).isel(network=0)
    for name in ("resolution", "relevance", "specific_heat"):
        np.testing.assert_allclose(stored[name], curve[name], rtol=1e-12)


@pytest.mark.slow
def test_a_killed_and_extended_run_has_the_same_bits(shell, images):
    long = ("[0, 5]", "300")
    write(long)
    shell("run card.toml -o whole.h5")
    write(long, ("repeats = 2", "repeats = 1"))
    process = shell.start("run card.toml")
    assert wait_for_commit(process, count=2)
    kill(process)
    assert "unfinished" in shell("show card.h5").out
    shell("plot card.h5")
    write(long)
    shell("run card.toml")
    assert_same_result("card.h5", "whole.h5")


@pytest.mark.slow
def test_a_run_that_has_not_begun_can_be_inspected(shell, images):
    write()
    shell("run card.toml --walltime 0.001s", 2)
    assert "0.0% done" in shell("show card.h5").out
    shell("plot card.h5")
    with pytest.raises(mcrel.InputError, match="unfinished"):
        mcrel.load_machine("card.h5")


@pytest.mark.slow
def test_a_named_data_set_is_found_beside_the_card(shell, images):
    write(('path = "images.npy"', 'dataset = "mnist"\ncount = 50'))
    if not Path("/usr/share/datasets/mnist").exists():
        shell.refuses("run card.toml", "train-images-idx3-ubyte.gz", "torchvision")
    Path("mnist").mkdir()
    header = bytes([0, 0, 8, 3]) + np.array([200, 6, 6], ">u4").tobytes()
    Path("mnist/train-images-idx3-ubyte.gz").write_bytes(
        gzip.compress(header + (images * np.uint8(255)).tobytes())
    )
    shell("run card.toml")
    np.testing.assert_array_equal(mcrel.load("card.h5")["inputs"].images, np.packbits(images[::4], axis=1))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seed = 2", "gamma = [0]", "gamma must be positive"),
        ("batch = 20", "batch = 0", "training: batch"),
        ("batch = 20", "bach = 20", "bach"),
        ("[40, 6]", "[]", "layers"),
        ("[0, 5]", "[5, 5]", "more than once"),
        ('path = "images.npy"', "", "path or a dataset"),
        ('path = "images.npy"', 'dataset = "cifar"', "cifar"),
        ('path = "images.npy"', 'path = "images.npy"\ncount = 201', "no more images"),
    ],
)
def test_a_bad_card_is_refused_before_any_work(shell, images, old, new, cause):
    write((old, new))
    shell.refuses("run card.toml", cause)
    assert not Path("card.h5").exists()


def test_too_many_units_to_enumerate(shell, images):
    write(("seed = 2", "beta = [1]"), ("[40, 6]", "[27]"))
    shell.refuses("run card.toml", "hidden units = 27", "limit of 26")
