import numpy as np
import pytest
import xarray as xr

import mcrel
from mcrel import InputError, ReliabilityWarning, tilted
from tests.common import ROOT
from tests.jobs.runs import write_card


@pytest.fixture(scope="module")
def draws():
    return tilted.sample(tilted.NML(20, 5), [0, 1], draws=400, rng=0)


def test_a_results_own_posterior_gives_its_summary(shell):
    write_card(beta=[-50, -0.4, 0.1])
    shell("run card.toml")
    tree = mcrel.load("card.h5")
    not_from_draws = ["jump_acceptance", "transfer_acceptance"]
    stored = tree["summary"].to_dataset().drop_vars(not_from_draws)
    with xr.open_datatree("card.h5") as lazy:
        for given in (tree, tree["posterior"], tree["posterior"].to_dataset(), lazy["posterior"]):
            xr.testing.assert_equal(tilted.summarize(given).drop_vars("n_drawn"), stored)
    one = tilted.summarize(tree["posterior"].sel(ensemble="a", beta=0.1))
    assert one.relevance_error.item() == stored.relevance_error.sel(beta=0.1).item()


@pytest.mark.parametrize("name", ["finished", "interrupted"])
@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_the_posterior_of_an_earlier_release_is_summarised_with_a_warning(name):
    tree = mcrel.load(ROOT / "tests" / "fixtures" / "format_1" / f"{name}.h5")
    with pytest.warns(ReliabilityWarning, match="rare events"):
        found = tilted.summarize(tree["posterior"].to_dataset().reset_coords(drop=True))
    np.testing.assert_array_equal(found.draws, tree["summary"].draws)
    np.testing.assert_allclose(found.resolution, tree["summary"].resolution, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_added_variables_are_summarised_or_passed_on(draws):
    powers = draws.resolution ** xr.DataArray([1, 2], dims="power")
    added = draws.assign(
        twice=2 * draws.largest, big=draws.largest > 10, powers=powers, label=("beta", ["a", "b"])
    )
    found = tilted.summarize(added)
    np.testing.assert_allclose(found.twice, 2 * found.largest)
    np.testing.assert_allclose(found.twice_error, 2 * found.largest_error, rtol=0.05)
    np.testing.assert_allclose(found.big, added.big.mean(("chain", "draw")))
    np.testing.assert_allclose(found.powers, powers.mean(("chain", "draw")))
    assert found.powers_ess.dims == ("beta", "power") and found.label.values.tolist() == ["a", "b"]
    assert set(tilted.summarize(draws).dims) == {"beta"}


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
def test_a_constant_that_was_added_has_no_error_of_zero(draws):
    assert tilted.summarize(draws.assign(never=draws.largest > 20)).never_error.isnull().all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.assign(word=d.largest.astype(str)), "word has no mean"),
        (lambda d: d.assign(first=d.largest.isel(chain=0, drop=True)), "both chain and draw"),
        (lambda d: d.assign(ess=("beta", [1, 2])), "needs the name ess"),
        (lambda d: d.assign(largest_error=d.largest), "needs the name largest_error"),
        (lambda d: d.isel(beta=[]), "nothing to summarize"),
    ],
)
def test_what_cannot_be_summarised_is_named(draws, change, cause):
    with pytest.raises(InputError, match=cause):
        tilted.summarize(change(draws))
