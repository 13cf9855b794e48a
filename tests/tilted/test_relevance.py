"""The tilt of the relevance: its moves against literal sums, its means against exact ones, and its tails."""

import math
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.special import logsumexp

import mcrel
from benchmarks.truth.literal import literal_distribution
from benchmarks.truth.profile_sums import exact_values
from benchmarks.truth.relevance import NEGATIVE, Split, judge_relevance_point
from mcrel import InputError, Profile, ReliabilityWarning, tilted
from mcrel.core import status
from mcrel.core.streams import stream
from mcrel.tilted.mcmc.sampling import sampling_recipe
from mcrel.tilted.mcmc.table import table_of_profile
from mcrel.tilted.relevance import chain as relevance_chain
from mcrel.tilted.relevance import evidence
from mcrel.tilted.relevance.adaptation import Adaptation
from mcrel.tilted.relevance.annealing import Annealer
from mcrel.tilted.relevance.phases import Phases
from mcrel.tilted.relevance.table_weight import tilts_of, untilted_of
from mcrel.tilted.relevance.tempered_transition import tempered_transition
from mcrel.tilted.relevance.worm import Wall, Worm, wander
from tests.common import ROOT, assert_follows, reference
from tests.jobs.runs import assert_same_result, carry_on, write_card
from tests.naive import tilted as naive
from tests.tilted.cases import EVERY_ROW, NAMES, untilted
from tests.tilted.tables import as_pairs, as_table, table_distribution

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


def assert_keeps_the_distribution(move, ensemble, beta, relevance_tilt, tables=5000):
    distribution, rng = table_distribution(ensemble, beta, relevance_tilt), np.random.default_rng(1)
    listed, probabilities = list(distribution), np.array(list(distribution.values()))
    before = [listed[i] for i in rng.choice(len(listed), tables, p=probabilities / probabilities.sum())]
    after = [as_pairs(move(as_table(pairs))) for pairs in before]
    assert sum(old != new for old, new in zip(before, after, strict=True)) > tables / 10
    assert_follows(after, distribution)


@TINY
@pytest.mark.parametrize(
    ("theta", "width", "visits", "wall"),
    [
        (0.1, 1.8, 0.15, Wall(99, False)),
        (-0.4, 1.0, 1.0, Wall(4, False)),
        (0.0, 1.0, 1.0, Wall(0, True)),
        (0.0, 1.0, 1.0, Wall(2, True)),
    ],
)
@pytest.mark.slow_past(1)
def test_any_worm_keeps_the_exact_distribution(ensemble, beta, relevance_tilt, theta, width, visits, wall):
    annealer, words = Annealer(untilted_of(ensemble), []), stream(1, "worm")
    worm = Worm(tilts_of(beta, relevance_tilt), theta, width, 3, visits, wall)

    def move(table):
        annealer.put(table)
        wander(annealer.untilted, worm, annealer.cells, 30, annealer.scratch, words)
        return annealer.table

    assert_keeps_the_distribution(move, ensemble, beta, relevance_tilt)


@TINY
@pytest.mark.slow
def test_a_tempered_transition_between_two_schedules_keeps_the_exact_distribution(
    ensemble, beta, relevance_tilt
):
    adaptation, words = Adaptation(ensemble, [0.8, -0.4], stream(1, "pilot")), stream(1, "excursion")
    boundary, tilts = ensemble.n // 2, tilts_of(beta, relevance_tilt)
    schedules = [
        adaptation.lay_schedule(reference._replace(tries=2), tilts, Wall(boundary, is_floor))
        for reference, is_floor in zip(adaptation.references, (False, True), strict=True)
    ]
    phases = Phases(schedules, boundary, None, 1)

    def move(table):
        for _ in range(3):
            offered = tempered_transition(adaptation, phases, table, words, None)
            table = table if offered is None else offered
        return table

    assert_keeps_the_distribution(move, ensemble, beta, relevance_tilt, 1200)


def summary_of(ensemble, beta, relevance_tilt, draws=2500, **options):
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        drawn = tilted.sample(ensemble, beta, relevance_tilt=relevance_tilt, draws=draws, rng=0, **options)
        return tilted.summarize(drawn)


def assert_meets(summary, exact):
    assert summary.converged.all()
    for name in exact.keys() & {"resolution", "relevance", "log_z"}:
        assert abs(summary[name].item() - exact[name]) <= 5 * summary[f"{name}_error"].item(), name


@pytest.mark.parametrize(
    "case", reference("relevance_tilt")["cases"], ids=lambda c: f"{c['law']}-{c['n_states']}"
)
@pytest.mark.slow
def test_reference_rows(case):
    if case["law"] == "predictive":
        sizes = {key: case[key] for key in ("n", "n_states", "prior")}
        ensemble = tilted.Predictive(Profile.from_counts(case["counts"]), **sizes)
    else:
        ensemble = Split(untilted(case))
    for row in case["rows"]:
        summary = summary_of(ensemble, row["beta"], row["relevance_tilt"], draws=1000)
        assert_meets(summary, {name: row[name] for name in ("resolution", "relevance")})


@EVERY_ROW
@pytest.mark.slow_past(1)
def test_with_the_class_split_the_plane_is_met_or_marked(ensemble, row):
    if row["relevance_tilt"] < 0:
        summary = summary_of(Split(ensemble), row["beta"], row["relevance_tilt"], draws=300)
        assert not summary.converged.item() and summary.unverified.item() == status.REASONS[status.TIES]
    else:
        summary = summary_of(Split(ensemble), row["beta"], row["relevance_tilt"])
        assert_meets(summary, {name: row[name] for name in NAMES[not row["relevance_tilt"] :]})


@pytest.mark.parametrize(
    ("ensemble", "beta", "relevance_tilt"),
    [
        (tilted.Dirichlet(262, 354482570459, 3.5468e-10), 3.306, 29.57),
        (tilted.Dirichlet(342, 2359, 0.6), 1.255, 20.3),
    ],
)
@pytest.mark.slow
def test_annealing_that_always_freezes_in_one_wrong_profile_is_not_believed(ensemble, beta, relevance_tilt):
    """From forward runs alone, all chains agreed on means that were 50 and 43 errors off."""
    exact = tilted.exact(ensemble, beta, relevance_tilt=relevance_tilt).resolution.item()
    with warnings.catch_warnings(action="ignore", category=ReliabilityWarning):
        draws = tilted.sample(Split(ensemble), beta, relevance_tilt=relevance_tilt, draws=500, rng=0)
        summary = tilted.summarize(draws)
    assert abs(summary.resolution.item() - exact) < 5 * summary.resolution_error.item()
    assert abs(draws.resolution.mean("draw") - exact).min() < 0.01


def test_a_profile_puts_its_largest_counts_in_the_likeliest_classes():
    ensemble = tilted.Multinomial(12, [0.3, 0.1, 0.01], [2, 3, 4])
    table = table_of_profile(ensemble, Profile.from_counts([1, 3, 1, 3, 3, 1]))
    assert as_pairs(table) == ((0, 3), (0, 3), (1, 1), (1, 1), (1, 3), (2, 0), (2, 0), (2, 0), (2, 1))


NEAR_LINE = tilted.Predictive(Profile([1, 2, 3, 4, 5], [815, 208, 30, 3, 1]), prior=0.01), -0.17458, 0.02


@pytest.mark.slow
def test_a_point_beside_the_line_agrees_with_reweighted_draws_of_no_tilt():
    ensemble, beta, relevance_tilt = NEAR_LINE
    summary, start = summary_of(*NEAR_LINE), tilted.transition(ensemble).beta
    plain = tilted.sample(ensemble, start, draws=5000, chains=16, rng=1).squeeze()
    logs = ensemble.n * ((beta - start) * plain.resolution + relevance_tilt * plain.relevance)
    means = plain.resolution.weighted(np.exp(logs - logs.max())).mean("draw")
    error = math.hypot(summary.resolution_error.item(), means.std(ddof=1) / math.sqrt(len(means)))
    assert summary.converged.item() and abs(summary.resolution.item() - means.mean()) < 5 * error < 0.3


@pytest.mark.parametrize(
    ("beta", "reason"),
    [(-0.17458, status.REASONS[status.OFF_REWEIGHTED]), (-0.176, status.REASONS[status.TOO_LIGHT])],
)
@pytest.mark.slow
def test_chains_that_agree_in_the_wrong_phase_are_marked(monkeypatch, beta, reason):
    """Further from the line, a chain may leave the fluid by itself, and then the chains no longer agree."""

    def with_the_fluid_alone(adaptation, tilts):
        return phases_at(Adaptation(NEAR_LINE[0], [-0.1], stream(0, "survey")), tilts)

    phases_at = relevance_chain.phases_at
    monkeypatch.setattr(relevance_chain, "phases_at", with_the_fluid_alone)
    monkeypatch.setattr(
        evidence,
        "_differs",
        evidence._differs if reason == status.REASONS[status.OFF_REWEIGHTED] else lambda *_: False,
    )
    with pytest.warns(ReliabilityWarning, match=reason):
        summary = tilted.summarize(
            tilted.sample(NEAR_LINE[0], beta, relevance_tilt=0.0201, draws=1000, rng=0)
        )
    assert summary.rhat.item() < 1.01 and summary.resolution.item() > 5.5 and not summary.converged.item()


@pytest.mark.slow
def test_a_card_says_why_a_point_is_unverified(shell):
    write_card(n=600, beta=0, relevance_tilt=[-1, 0])
    assert (
        f"Do not trust the 1 marked UNVERIFIED: {status.REASONS[status.TIES]}"
        in shell("run card.toml", figure=True).out
    )
    tree = mcrel.load("card.h5")
    with pytest.warns(ReliabilityWarning, match=status.REASONS[status.TIES]):
        again = tilted.summarize(tree)
    for summary in (tree["summary"], again):
        assert summary.converged.values.ravel().tolist() == [False, True]


def test_a_stored_run_that_was_never_checked_says_so(shell):
    stored = ROOT / "tests" / "fixtures" / "format_2" / "runs" / "relevance.finished.h5"
    assert "UNVERIFIED: an earlier release" in shell(f"show {stored}").out


@pytest.mark.slow
def test_cheap_points_do_not_wait_for_dear_ones(shell, monkeypatch):
    write_card(n=1000, beta=[-0.1, 0, 0.1], relevance_tilt=[0.3, 1, 0], draws=1000)
    carry_on(monkeypatch, units=60)
    done = mcrel.load("card.h5")["progress"].draws_done
    assert (done.sel(relevance_tilt=0) == 1000).all() and (done.sel(relevance_tilt=[0.3, 1]) < 1000).any()


@pytest.mark.parametrize("ensemble", [SEVERAL_CLASSES, tilted.NML(7, 4)])
@pytest.mark.slow
def test_the_judge_and_the_papers_chain_agree_with_a_sum_over_sequences(ensemble):
    distribution = naive.sequence_sum(ensemble, -0.2)
    entropies = np.array([naive.entropies(counts) for counts in distribution])
    probabilities = np.array(list(distribution.values())) * np.exp(0.7 * ensemble.n * entropies[:, 1])
    exact = dict(zip(NAMES[1:], probabilities @ entropies / probabilities.sum(), strict=True))
    judged = exact_values(ensemble, -0.2, 0.7)
    assert {name: judged[name] for name in exact} == pytest.approx(exact, rel=1e-10)
    assert_meets(summary_of(ensemble, -0.2, 0.7, draws=4000, method="metropolis"), exact)


@pytest.mark.parametrize(
    ("ensemble", "beta", "relevance_tilt"),
    [
        (tilted.Predictive(Profile.from_counts([5, 2]), n_states=2, prior=0.011, n=18), -0.3, -1.8),
        (tilted.Predictive(Profile.from_counts([5, 2]), n_states=2, prior=0.011, n=18), -0.8, -1.8),
        (tilted.Predictive(Profile.from_counts([15, 10]), n_states=3, prior=0.6, n=230), 0, -0.01),
        (SEVERAL_CLASSES, 0.3, -0.3),
    ],
)
@pytest.mark.slow
def test_ties_between_classes_are_met_where_draws_of_no_tilt_reach_them(ensemble, beta, relevance_tilt):
    assert_meets(summary_of(ensemble, beta, relevance_tilt), exact_values(ensemble, beta, relevance_tilt))


@pytest.mark.slow
def test_a_slice_of_the_truth_benchmark():
    verdicts = [judge_relevance_point(index, 600) for index in range(30)]
    assert np.mean([verdict.converged for verdict in verdicts if verdict.family[0] != NEGATIVE]) >= 0.9
    assert max(abs(score) for v in verdicts if v.converged for score in v.scores.values()) < 5


@pytest.mark.slow
def test_a_card_gains_the_axis_and_gives_the_bits_of_the_function(shell, monkeypatch):
    write_card(exact="true")
    shell("run card.toml -o grown.h5")
    write_card(exact="true", relevance_tilt=[0, 0.5])
    assert "λ" in shell("run card.toml -o grown.h5", figure=True).out
    while carry_on(monkeypatch, units=25) is None:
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
    [chain] = sampling_recipe({"": SEVERAL_CLASSES}, [0.0], relevance_tilt=[1.0], **options).tasks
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
@pytest.mark.slow
def test_reference_tails(case):
    thresholds, exact = np.transpose(case["relevance_above"])
    assert_agrees(tilted.tail(untilted(case), relevance=thresholds, side="above", rng=0), exact)


@pytest.mark.filterwarnings("ignore::mcrel.ReliabilityWarning")
@pytest.mark.parametrize(
    ("side", "sign", "thresholds"), [("below", -1, [0, 0.6, 1.0]), ("above", 1, [0, 1.5, 1.7])]
)
@pytest.mark.slow
def test_tails_with_several_classes_are_right_or_marked(side, sign, thresholds):
    ensemble = tilted.Predictive(Profile.from_counts([5, 2, 1, 1]), n_states=8, n=24)
    counts, logs = literal_distribution(ensemble, 0)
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
