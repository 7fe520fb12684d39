import random
from fractions import Fraction

import numpy as np
import pytest

import sparkrules as sr
from sparkrules.core.run import Run
from sparkrules.forecasting import sample, tally
from sparkrules.forecasting.advice import advise
from sparkrules.forecasting.regression import fit_equations
from sparkrules.options.commands import ItemsetOptions
from tests.reference.bases import Reference
from tests.reference.baskets import tangled_baskets

# Yi, Lu and Liu (2011), on the nursery data.
PUBLISHED = {(0.08, 0.6): 45, (0.08, 0.65): 41, (0.08, 0.7): 41, (0.1, 0.6): 26, (0.1, 0.65): 24, (0.1, 0.7): 24}
PUBLISHED |= {(0.15, 0.6): 7, (0.15, 0.65): 6, (0.15, 0.7): 6, (0.18, 0.7): 2}


def fit(points):
    return fit_equations(*np.array([[*point, rules] for point, rules in points.items()], float).T)


def assert_published(equations):
    assert [f"{each['r']:.6f}" for each in equations] == ["0.999223", "0.999331", "0.999344"]
    assert [f"{each['f']:.6f}" for each in equations] == ["803.814168", "933.654185", "951.850545"]
    assert [each["chosen"] for each in equations] == [False, False, True]
    coefficients = [f"{value:.6f}" for value in equations[2]["coefficients"]]
    assert coefficients == ["-455.438697", "212.068966", "274.367816", "8.724138", "125.203448"]


def test_the_published_fit():
    assert_published(fit(PUBLISHED))


def test_the_published_fit_from_the_data(shared):
    forecast = sr.forecast(shared / "data" / "nursery.csv.gz", layout="table", point=list(PUBLISHED))
    assert forecast.table["rules"].to_pylist() == list(PUBLISHED.values())
    assert_published(forecast.summary["equations"])


def test_fits_that_say_nothing():
    assert fit(dict(list(PUBLISHED.items())[:5])) == []
    assert fit({(support / 100, 0.5): support for support in range(1, 9)}) == []
    assert {(each["r"], each["f"]) for each in fit(dict.fromkeys(PUBLISHED, 7))} == {(None, None)}
    perfect = fit({(s, c): 3 + 2 * s + 1 / c for s, c in PUBLISHED})[2]
    assert (perfect["r"], perfect["f"], perfect["p"]) == (1, None, None)


@pytest.mark.parametrize("seed", range(12))
def test_counted_points_agree_with_brute_force(seed, monkeypatch):
    monkeypatch.setattr(tally, "_MOST_ITEMSETS", 25)
    rng = random.Random(seed)
    baskets, lift = tangled_baskets(rng, 39, 6), rng.choice([0, 1, 1.2])
    points = [(rng.choice([0.05, 0.1, 0.275]), rng.choice([0.2, 0.5, 1])) for _ in range(4)] if seed % 2 else []
    rows = [
        row for row in sr.forecast(baskets, point=points, min_lift=lift).table.to_pylist() if row["method"] == "counted"
    ]
    assert rows
    for row in rows:
        reference = Reference(baskets, -(-Fraction(str(row["min_support"])) * 40 // 1))
        rules = len(reference.rules("all", row["min_confidence"], min_lift=lift))
        assert (row["rules"], row["low"], row["high"], row["itemsets"]) == (
            rules,
            rules,
            rules,
            len(reference.frequent),
        )


@pytest.fixture(scope="module")
def dense():
    rng = np.random.default_rng(0)
    patterns = rng.random((12, 24)) < 0.4
    matrix = patterns[rng.integers(0, 12, 1500)] & (rng.random((1500, 24)) < 0.85) | (rng.random((1500, 24)) < 0.1)
    return sr.read([np.flatnonzero(row).tolist() for row in matrix])


@pytest.mark.parametrize("most_pairs", [0, 1000])
def test_estimates_are_unbiased_and_their_intervals_hold(dense, most_pairs, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_PAIRS", most_pairs)
    monkeypatch.setattr(sample, "_ROUND", 4000)
    monkeypatch.setattr(sample, "_SPLITS", 300)
    (truth,) = sr.forecast(dense, point=(0.01, 0.6)).table.to_pylist()
    rows = [sr.forecast(dense, point=(0.3, 0.6), at=(0.01, 0.6), seed=seed).table.to_pylist()[1] for seed in range(60)]
    assert {row["method"] for row in rows} == {"estimated"}
    for column, low, high in [("rules", "low", "high"), ("itemsets", "itemsets_low", "itemsets_high")]:
        assert np.mean([row[column] for row in rows]) == pytest.approx(truth[column], rel=0.06)
        assert 46 <= sum(row[low] <= truth[column] <= row[high] for row in rows) < 60
    assert sr.forecast(dense, point=(0.3, 0.6), at=(0.01, 0.6), seed=3).table.to_pylist()[1] == rows[3]


def test_suggestions_are_the_highest_supports_that_give_enough(dense):
    suggestions = sr.forecast(dense, rules=500).summary["suggestions"]
    assert [each["min_confidence"] for each in suggestions] == [0.9, 0.7, 0.5, 0.3, 0.1]
    for each in suggestions:
        options = {"basis": "all", "min_lift": 1, "min_confidence": each["min_confidence"]}
        assert len(sr.basis(dense, min_support=each["min_support"], **options)) == each["rules"] >= 500
        assert len(sr.basis(dense, min_count=each["min_count"] + 1, **options)) < 500


def test_a_suggestion_below_the_counted_range_is_estimated(dense):
    (suggestion,) = sr.forecast(dense, point=(0.2, 0.7), rules=100_000).summary["suggestions"]
    assert suggestion["method"] == "estimated"
    (truth,) = sr.forecast(dense, point=(suggestion["min_support"], 0.7)).table["rules"].to_pylist()
    assert 80_000 < truth < 140_000


@pytest.mark.parametrize(
    "baskets", [[list(range(300))] * 4, [["a"]], [[n] for n in range(3000)]], ids=["equal", "one", "distinct"]
)
def test_no_data_blows_up_a_default_forecast(baskets):
    forecast = sr.forecast(baskets, memory="300MB")
    assert len(forecast) or "--exclude" in forecast.summary["notes"][1]


def advised_count(command, baskets, **options):
    with pytest.raises(sr.LimitError, match=r"memory budget.*min_count=\d+") as refusal:
        command(baskets, **options)
    return int(str(refusal.value).split("min_count=")[1].split(",")[0]), str(refusal.value)


@pytest.mark.parametrize("command", [sr.itemsets, sr.basis])
def test_a_refusal_blames_huge_baskets_and_names_a_count_that_fits(command):
    rng = np.random.default_rng(1)
    baskets = [rng.choice(150, size, replace=False).tolist() for size in [3] * 2000 + [110] * 12]
    count, message = advised_count(command, baskets, min_count=2, memory="100MB")
    assert "the 12 with 110 or more items" in message
    assert len(command(baskets, min_count=count, memory="100MB")) > 0


@pytest.mark.parametrize(
    ("command", "options"),
    [*((sr.itemsets, {"kind": kind}) for kind in ("closed", "generators", "maximal")), (sr.basis, {})],
)
def test_the_advised_count_is_the_one_that_the_chosen_kind_needs(command, options):
    # Below a count of 11 the random rows blow every kind up. Up to 500, the equal rows have 2^40 frequent itemsets.
    rng = np.random.default_rng(2)
    noise = [np.flatnonzero(row).tolist() for row in rng.random((30, 4000)) < 0.08]
    baskets = sr.read([*noise, *noise, *[list(range(5000, 5040))] * 500])
    count, _ = advised_count(command, baskets, min_count=2, memory="40MB", **options)
    assert count <= 11
    assert len(command(baskets, min_count=count, memory="40MB", **options)) > 0


def test_a_slow_first_trial_does_not_use_up_the_time_for_advice():
    run, data = Run(), sr.read([["tea"]] * 10_000)

    def attempt(options, _):
        if options.min_count[0] < 11:
            raise sr.LimitError("Too many.")
        if not fitted:
            run._started -= 60  # As if it had compiled.
        fitted.append(options.min_count[0])

    fitted = []
    assert "--min-count 11," in advise(attempt, data, ItemsetOptions.parse({"min_count": 2}), run)
    assert fitted[0] > 100
