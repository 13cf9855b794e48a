"""The tilt of the relevance: its moves against literal sums, its means against exact ones, and its tails."""

import math
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.special import logsumexp

import mcrel
from benchmarks.truth.literal import literal_law
from benchmarks.truth.relevance import exact_entropies, judge_relevance_point
from mcrel import InputError, Profile, ReliabilityWarning, tilted
from mcrel.base.streams import stream
from mcrel.tilted.chain.moves import hop
from mcrel.tilted.chain.moves.excursion import excursion
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.law import tilts_of, untilted_of
from mcrel.tilted.relevance.phases import Phase
from mcrel.tilted.relevance.pilot import Pilot
from mcrel.tilted.relevance.ties import weighed
from mcrel.tilted.relevance.worm import Worm, wander
from tests.common import assert_follows, reference
from tests.jobs.runs import assert_same_result, carry_on, write_card
from tests.naive import tilted as naive
from tests.tilted.cases import untilted
from tests.tilted.tables import as_pairs, as_table, table_law

SEVERAL_CLASSES = tilted.Predictive(Profile.from_counts([4, 2, 1]), n_states=4, n=8)
TINY = pytest.mark.parametrize(
    ("ensemble", "beta", "relevance_tilt"),
    [
        (SEVERAL_CLASSES, -0.3, 0.4),
        (tilted.Predictive(Profile.from_counts([1, 1]), n_states=7, prior=0.3, n=5), 0.7, -0.3),
        (tilted.NML(6, 6), 0.5, 0.05),
        (SEVERAL_CLASSES, 0.3, -0.3),
    ],
)


def assert_keeps_the_law(move, ensemble, beta, relevance_tilt, tables=5000):
    law, rng = table_law(ensemble, beta, relevance_tilt), np.random.default_rng(1)
    listed, chances = list(law), np.array(list(law.values()))
    before = [listed[i] for i in rng.choice(len(listed), tables, p=chances / chances.sum())]
    after = [as_pairs(move(as_table(pairs))) for pairs in before]
    assert sum(old != new for old, new in zip(before, after, strict=True)) > tables / 10
    assert_follows(after, law)


@TINY
@pytest.mark.parametrize(("theta", "width", "visits"), [(0.1, 1.8, 0.15), (-0.4, 1.0, 1.0)])
def test_any_worm_keeps_the_exact_law(ensemble, beta, relevance_tilt, theta, width, visits):
    annealer, words = Annealer(untilted_of(ensemble), []), stream(1, "worm")
    worm = Worm(tilts_of(beta, relevance_tilt), theta, width, 3, visits)

    def move(table):
        annealer.put(table)
        wander(annealer.untilted, worm, annealer.cells, 30, annealer.scratch, words)
        return annealer.table

    assert_keeps_the_law(move, ensemble, beta, relevance_tilt)


@TINY
def test_an_excursion_between_two_paths_keeps_the_exact_law(ensemble, beta, relevance_tilt):
    pilot, words = Pilot(ensemble, [0.8, -0.4], stream(1, "pilot")), stream(1, "excursion")
    paths = [
        pilot.lay_path(anchor._replace(tries=2), tilts_of(beta, relevance_tilt)) for anchor in pilot.anchors
    ]
    ends = ([1.6, 0.8], [0.9, 0.8])
    phases = [
        Phase(None, np.array(end), None, (), 0, path, (0, 0)) for end, path in zip(ends, paths, strict=True)
    ]

    def move(table):
        for _ in range(3):
            offered = excursion(pilot, phases, table, words, None)
            table = table if offered is None else offered
        return table

    assert_keeps_the_law(move, ensemble, beta, relevance_tilt, 1200)


@TINY
def test_a_hop_keeps_the_exact_law(ensemble, beta, relevance_tilt):
    pilot, rng = Pilot(ensemble, [], stream(1, "pilot")), np.random.default_rng(2)
    listed = [as_table(pairs) for pairs in table_law(ensemble, beta, relevance_tilt)][::2]
    tilts = tilts_of(beta, relevance_tilt)
    landmarks = hop.landmarks_of([weighed(pilot, tilts, table) for table in listed + listed[:2]])

    def move(table):
        if hop.place_in(landmarks, np.ascontiguousarray(table[:, ::-1]), table.shape[1]) < 0:
            return table
        return listed[hop.pick(landmarks, rng.random())]

    assert_keeps_the_law(move, ensemble, beta, relevance_tilt)


def assert_meets(summary, exact):
    assert summary.converged.all()
    for name, value in zip(("resolution", "relevance"), exact, strict=True):
        assert abs(summary[name].item() - value) <= 5 * summary[f"{name}_error"].item()


@pytest.mark.parametrize(
    "case", reference("relevance_tilt")["cases"], ids=lambda c: f"{c['law']}-{c['n_states']}"
)
def test_reference_rows(case):
    if case["law"] == "predictive":
        sizes = {key: case[key] for key in ("n", "n_states", "prior")}
        ensemble = tilted.Predictive(Profile.from_counts(case["counts"]), **sizes)
    else:
        ensemble = untilted(case)
    for row in case["rows"]:
        draws = tilted.sample(ensemble, row["beta"], relevance_tilt=row["relevance_tilt"], draws=1000, rng=0)
        assert_meets(tilted.summarize(draws), (row["resolution"], row["relevance"]))


@pytest.mark.parametrize("ensemble", [SEVERAL_CLASSES, tilted.NML(7, 4)])
def test_the_judge_and_the_papers_chain_agree_with_a_sum_over_sequences(ensemble):
    law = naive.sequence_sum(ensemble, -0.2)
    entropies = np.array([naive.entropies(counts) for counts in law])
    chances = np.array(list(law.values())) * np.exp(0.7 * ensemble.n * entropies[:, 1])
    exact = chances @ entropies / chances.sum()
    np.testing.assert_allclose(exact_entropies(ensemble, -0.2, 0.7), exact, rtol=1e-10)
    draws = tilted.sample(ensemble, -0.2, relevance_tilt=0.7, draws=4000, method="metropolis", rng=0)
    assert_meets(tilted.summarize(draws), exact)


def test_phases_that_coexist_get_their_exact_shares():
    ensemble, low, high = tilted.Multinomial(60, [1], [200]), -3.0, 0.0
    for _ in range(12):
        beta = (low + high) / 2
        exact = exact_entropies(ensemble, beta, 0.1)
        low, high = (beta, high) if exact[0] < 1.8 else (low, beta)
    draws = tilted.sample(ensemble, beta, relevance_tilt=0.1, draws=2500, rng=0)
    assert 0.3 < (draws.resolution < 1.8).mean() < 0.7
    assert_meets(tilted.summarize(draws), exact)


@pytest.mark.parametrize("beta", [-0.3, -0.8])
def test_a_rare_tie_that_no_worm_reaches_is_drawn_or_allowed_for(beta):
    ensemble = tilted.Predictive(Profile.from_counts([5, 2]), n_states=2, prior=0.011, n=18)
    draws = tilted.sample(ensemble, beta, relevance_tilt=-1.8, draws=2500, rng=0)
    assert_meets(tilted.summarize(draws), exact_entropies(ensemble, beta, -1.8))


def test_a_tie_between_classes_moves_as_a_whole():
    ensemble = tilted.Predictive(Profile.from_counts([15, 10]), n_states=3, prior=0.6, n=230)
    draws = tilted.sample(ensemble, 0, relevance_tilt=-0.16, draws=2500, rng=0)
    assert_meets(tilted.summarize(draws), exact_entropies(ensemble, 0, -0.16))


@pytest.mark.slow
def test_a_slice_of_the_truth_benchmark():
    verdicts = [judge_relevance_point(index, 60) for index in range(40)]
    assert all(verdict.converged for verdict in verdicts if verdict.family[1] > 0)
    assert max(abs(score) for v in verdicts if v.converged for score in v.scores.values()) < 5


def test_a_card_gains_the_axis_and_gives_the_bits_of_the_function(shell, monkeypatch):
    write_card(exact="true")
    shell("run card.toml -o grown.h5")
    write_card(exact="true", relevance_tilt=[0, 0.5])
    assert "λ" in shell("run card.toml -o grown.h5", figure=True).out
    while carry_on(monkeypatch, stretches=25) is None:
        pass
    assert_same_result("card.h5", "grown.h5")
    tree = mcrel.load("card.h5")
    direct = tilted.sample(
        tilted.Predictive(Profile.zipf(80)), [-0.4, 0.1], relevance_tilt=[0, 0.5], draws=300, rng=3, name="a"
    )
    np.testing.assert_array_equal(tree["posterior"].relevance[0], direct.relevance)
    assert tree["summary"].deviation.notnull().values.tolist() == [[[True, False]] * 2]
    assert "relevance_tilt" in shell("export card.h5").out.splitlines()[0]


def test_a_chain_can_be_cut_anywhere():
    options = {"seed": 1, "draws": 300, "chains": 1, "thin": 1, "warmup": 40, "method": "auto"}
    [chain] = tilted.chain.sampling.sampling_recipe(
        {"": SEVERAL_CLASSES}, [0.0], relevance_tilt=[1.0], **options
    ).tasks
    state, parts = chain.start(), []
    for budget in (1, 38, 100, 201):
        state, rows = chain.step(state, budget)
        parts.append(rows["relevance"])
    np.testing.assert_array_equal(np.concatenate(parts), chain.step(chain.start(), 340)[1]["relevance"])
    assert state.offers.offered[-1] > 0


def test_no_tilt_is_the_plain_sampler():
    plain = tilted.sample(SEVERAL_CLASSES, 0.1, draws=50, rng=1)
    xr.testing.assert_identical(tilted.sample(SEVERAL_CLASSES, 0.1, relevance_tilt=0, draws=50, rng=1), plain)


@pytest.mark.parametrize(
    ("ensemble", "tilt", "cause"),
    [
        (SEVERAL_CLASSES, math.nan, "relevance_tilt"),
        (SEVERAL_CLASSES, 101, "100"),
        (tilted.NML(10**8, 5), 1, "10,000,000"),
    ],
)
def test_bad_tilts(ensemble, tilt, cause):
    with pytest.raises(InputError, match=cause):
        tilted.sample(ensemble, 0, relevance_tilt=tilt, draws=10)


def assert_agrees(found, exact):
    assert found.converged.all() and (found.log_probability_error <= 0.1).all()
    assert (abs(found.log_probability - exact) <= 5 * found.log_probability_error).all()


@pytest.mark.parametrize("case", reference("tails")["cases"][:4], ids=lambda c: f"{c['law']}-{c['n_states']}")
def test_reference_tails(case):
    thresholds, exact = np.transpose(case["relevance_above"])
    assert_agrees(tilted.tail(untilted(case), relevance=thresholds, side="above", rng=0), exact)


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.parametrize(
    ("side", "sign", "thresholds"), [("below", -1, [0, 0.6, 1.0]), ("above", 1, [0, 1.5, 1.7])]
)
def test_tails_with_several_classes_are_right_or_marked(side, sign, thresholds):
    ensemble = tilted.Predictive(Profile.from_counts([5, 2, 1, 1]), n_states=8, n=24)
    counts, logs = literal_law(ensemble, 0)
    ties = (counts[:, :, None] == counts[:, None, :]).sum(axis=2)
    relevances = (counts * np.log(24 / np.maximum(counts * ties, 1))).sum(axis=1) / 24
    exact = np.array([logsumexp(logs[sign * (relevances - h) > -1e-12]) for h in thresholds])
    found = tilted.tail(ensemble, relevance=thresholds, side=side, draws=10**6, rng=0)
    assert found.converged.sum() >= (3 if side == "above" else 1)
    assert_agrees(found.isel(threshold=found.converged), exact[found.converged])


def test_a_relevance_that_no_sample_has():
    with pytest.raises(InputError, match="outside the possible range"):
        tilted.tail(tilted.NML(100, 200), relevance=3, side="above")
    with pytest.warns(ReliabilityWarning, match="no tilt makes"):
        found = tilted.tail(tilted.NML(12, 3), relevance=1.095, side="above", rng=0)
    assert found.log_probability.isnull().all() and not found.converged.any()


def test_a_card_of_tails_gives_the_bits_of_the_function(shell):
    Path("card.toml").write_text(
        'kind = "tail"\nrelevance = [1.2, 1.5]\nside = "above"\n[ensembles.a]\nsource = "nml"\nn = 30\nn_states = 40'
    )
    assert "H[k] ≥ 1.5" in shell("run card.toml", figure=True).out
    direct = tilted.tail(tilted.NML(30, 40), relevance=[1.2, 1.5], side="above", rng=0, name="a")
    np.testing.assert_array_equal(
        mcrel.load("card.h5")["summary"].log_probability[0, 0], direct.log_probability
    )
