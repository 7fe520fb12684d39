import random
from fractions import Fraction

import pytest

import sparkrules as sr
from sparkrules.bases import all_rules, consequents, min_max, rule_order
from sparkrules.counting.embedded import EmbeddedEngine
from sparkrules.itemset_search import closures, depth_first, search
from sparkrules.lattice import join
from tests.reference.bases import Reference
from tests.reference.baskets import tangled_baskets, wide_baskets


@pytest.fixture(params=["as shipped", "small batches", "lookahead"])
def seeds(request, monkeypatch):
    if request.param == "small batches":
        monkeypatch.setattr(join, "ROUND", 4)
        monkeypatch.setattr(closures, "ROUND", 100)
        monkeypatch.setattr(depth_first, "ROUND", 30)
        monkeypatch.setattr(consequents, "_RUN", 7)
        monkeypatch.setattr(rule_order, "_SORTED_AT_ONCE", 20)
        monkeypatch.setattr(all_rules, "_BATCH", 3)
        monkeypatch.setattr(min_max, "_BATCH", 3)
    if request.param != "as shipped":
        monkeypatch.setattr(search, "_SHORT_LIMIT", 0)
        monkeypatch.setattr(depth_first, "_CELLS_PER_CANDIDATE", 0 if request.param == "lookahead" else 10**6)
        monkeypatch.setattr(search, "_DENSE", 0 if request.param == "lookahead" else 1)
    if request.param == "lookahead":
        monkeypatch.setattr(EmbeddedEngine, "lookahead", 60)
    return [f"{request.param}{number}" for number in range(40)]


def random_case(rng):
    baskets = tangled_baskets(rng, rng.choice([6, 15, 40]), rng.randint(3, 7))
    options, most = {}, 1 + len(baskets) // 3
    options["min_count"] = rng.randint(1, most)
    if rng.random() < 0.55:
        items, groups = baskets[-1], ["G1", "G2", "G3", "G4"]
        taxonomy = {item: rng.choice(groups) for item in items if item == items[0] or rng.random() < 0.8}
        taxonomy |= {group: rng.choice(groups[n + 1 :]) for n, group in enumerate(groups[:-1]) if rng.random() < 0.5}
        if rng.random() < 0.2:
            taxonomy[items[1]] = items[0]
        # Minimums need not fall with depth.
        options |= {"taxonomy": taxonomy, "min_count": [rng.randint(1, most) for _ in range(rng.randint(1, 3))]}
        options["same_level"] = rng.random() < 0.25
    if rng.random() < 0.25:
        options["max_length"] = rng.randint(1, 4)
    if rng.random() < 0.2:
        options["exclude"] = [options.get("taxonomy", {}).get(baskets[-1][0], baskets[-1][0])]
    return baskets, options


def rules_of(result):
    columns = result.to_arrow().to_pydict()
    sides = (map(tuple, columns[side]) for side in ("antecedent", "consequent"))
    return list(zip(*sides, columns["count"], columns["antecedent_count"], columns["consequent_count"], strict=True))


def itemsets_of(result):
    return sorted((row["items"], row["count"]) for row in result.to_arrow().to_pylist())


def listed(itemsets):
    return sorted((sorted(items), count) for items, count in itemsets.items())


def in_order(rules):
    return sorted(rules, key=lambda r: (-Fraction(r[2], r[3]), -r[2], len(r[0]), r[0], len(r[1]), r[1]))


@pytest.mark.parametrize("kind", ["frequent", "closed", "generators", "maximal"])
def test_itemsets_agree_with_brute_force(kind, seeds):
    for seed in seeds:
        baskets, options = random_case(random.Random(seed + kind))
        expected = Reference(baskets, **options).itemsets(kind)
        assert itemsets_of(sr.itemsets(baskets, kind=kind, **options)) == listed(expected), seed


@pytest.mark.parametrize("basis", ["all", "min-max", "reliable"])
def test_bases_agree_with_brute_force_and_recover_all_rules(basis, seeds):
    for seed in seeds:
        rng = random.Random(seed + basis)
        baskets, options = random_case(rng)
        confidence = rng.choice([0, 0.5, 0.75, Fraction(5, 6), 1])
        choices = {
            "keep_hierarchical": True,
            "min_lift": 1.25,
            "top": 4,
            "antecedent": baskets[-1][:3],
            "consequent": baskets[-1][-2:],
        }
        own = {name: value for name, value in choices.items() if rng.random() < 0.2}
        result = sr.basis(baskets, basis=basis, min_confidence=confidence, **options, **own)
        reference = Reference(baskets, **options)
        assert rules_of(result) == in_order(reference.rules(basis, confidence, **own)), seed
        assert rules_of(result.recover()) == in_order(reference.rules("all", confidence)), seed


@pytest.mark.parametrize("seed", range(60))
def test_closures_that_a_taxonomy_or_a_length_limit_cuts(seed, monkeypatch):
    monkeypatch.setattr(search, "_SHORT_LIMIT", 0)
    rng = random.Random(seed)
    baskets = tangled_baskets(rng, rng.choice([10, 30]), 8)
    names, options = baskets[-1], {"min_count": rng.randint(1, 3)}
    if seed % 3:
        options["taxonomy"] = rng.choice([dict.fromkeys(names[-2:], "G"), {names[3]: names[5], names[5]: names[0]}])
    if seed % 3 < 2:
        options["max_length"] = rng.randint(3, 6)
    reference = Reference(baskets, **options)
    for kind in ("frequent", "closed", "maximal"):
        assert itemsets_of(sr.itemsets(baskets, kind=kind, **options)) == listed(reference.itemsets(kind))
    for sides in ({}, {"antecedent": names[2:7], "consequent": names[:3]}):
        result = sr.basis(baskets, min_confidence=0.4, **options, **sides)
        assert rules_of(result) == in_order(reference.rules("reliable", 0.4, **sides))


@pytest.mark.parametrize(
    ("limits", "lengths"),
    [({"max_length": 70}, [2, 60]), ({"max_length": 59}, [2, *[59] * 60]), ({"taxonomy": {"i0": "G"}}, [2, 2, 60, 60])],
)
def test_limits_do_not_send_a_search_through_all_frequent_itemsets(limits, lengths):
    names = [f"i{number}" for number in range(60)]
    baskets, options = [*[names] * 3, names[:2]], {"min_count": 1, "memory": "200MB", **limits}
    for kind, expected in [("closed", lengths), ("maximal", [length for length in lengths if length > 2])]:
        assert sorted(len(x) for x, _ in itemsets_of(sr.itemsets(baskets, kind=kind, **options))) == expected
    assert sr.basis(baskets, **options).summary["closed_itemsets"] == len(lengths)


@pytest.mark.parametrize("min_count", [1, [3, 1]])
def test_a_taxonomy_over_all_items_does_not_either(min_count):
    names = [f"i{number}" for number in range(60)]
    taxonomy = {name: f"G{number // 20}" for number, name in enumerate(names)}
    baskets, options = [names] * 3, {"min_count": min_count, "memory": "200MB", "taxonomy": taxonomy}
    # Each group stands either for itself or as all its 20 items.
    lengths = [3, 22, 22, 22, 41, 41, 41, 60]
    for kind in ("closed", "maximal"):
        assert sorted(len(x) for x, _ in itemsets_of(sr.itemsets(baskets, kind=kind, **options))) == lengths
    assert sr.basis(baskets, **options).summary["closed_itemsets"] == len(lengths)


def test_too_many_completions_are_refused():
    names = [f"i{number}" for number in range(60)]
    with pytest.raises(sr.LimitError, match="memory budget"):
        sr.itemsets([names], kind="closed", min_count=1, memory="50MB", taxonomy={name: f"G{name}" for name in names})


@pytest.mark.parametrize("seed", range(60))
def test_dense_baskets_under_a_whole_taxonomy(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(search, "_SHORT_IF_DENSE", 0)
    monkeypatch.setattr(search, "_DENSE", 0 if seed % 4 else 1)
    names = list("abcdefg")
    baskets = [[name for name in names if rng.random() < 0.8] for _ in range(rng.randint(3, 12))] + [names]
    taxonomy = {name: rng.choice(["G1", "G2", "G3"]) for name in names} | {"G1": rng.choice(["G2", "G4"])}
    minimums = sorted((rng.randint(1, 4) for _ in range(rng.choice([1, 1, 3]))), reverse=True)
    options = {"taxonomy": taxonomy, "min_count": minimums} | ({"max_length": rng.randint(2, 5)} if seed % 3 else {})
    reference = Reference(baskets, **options)
    for kind in ("closed", "maximal"):
        assert itemsets_of(sr.itemsets(baskets, kind=kind, **options)) == listed(reference.itemsets(kind))
    result = sr.basis(baskets, min_confidence=0.5, keep_hierarchical=True, **options)
    assert rules_of(result) == in_order(reference.rules("reliable", 0.5, keep_hierarchical=True))


@pytest.mark.parametrize("kind", ["frequent", "closed", "generators", "maximal"])
def test_a_length_limit_that_changes_the_result_is_reported(kind, seeds):
    for seed in seeds:
        rng = random.Random(seed + kind)
        baskets, options = random_case(rng)
        limited, full = (
            sr.itemsets(baskets, kind=kind, **options | {"max_length": limit}) for limit in (rng.randint(1, 5), "all")
        )
        assert not full.summary["cut_by_max_length"], seed
        assert limited.summary["cut_by_max_length"] or itemsets_of(limited) == itemsets_of(full), seed


@pytest.mark.parametrize(("min_count", "size"), [(2, 1), (3, 0)])
def test_one_frequent_item_or_none(min_count, size):
    baskets = [["a", "b"], ["a"], ["c"]]
    for kind in ("frequent", "closed", "generators", "maximal"):
        assert len(sr.itemsets(baskets, kind=kind, min_count=min_count)) == size
    for basis in ("all", "min-max", "reliable"):
        for sides in ({}, {"antecedent": ["b"], "consequent": ["c"]}):
            assert len(sr.basis(baskets, basis=basis, min_count=min_count, **sides).recover()) == 0


def test_maximal_itemsets_do_not_pass_through_the_generators():
    # Each row lacks one item of the 40, so all 2^40 itemsets are generators.
    baskets = [[item for item in range(40) if item != row] for row in range(45)]
    assert itemsets_of(sr.itemsets(baskets, kind="maximal", min_count=5, memory="100MB")) == [(list(range(40)), 5)]


def test_chosen_sides_narrow_the_search_for_all_rules():
    baskets = [[f"i{item}" for item in range(40) if item != row] for row in range(45)]
    result = sr.basis(baskets, basis="all", min_count=5, antecedent=["i1", "i2"], consequent=["i3"], memory="60MB")
    assert [rule[:3] for rule in rules_of(result)] == [
        (("i1",), ("i3",), 43),
        (("i2",), ("i3",), 43),
        (("i1", "i2"), ("i3",), 42),
    ]
    with pytest.raises(sr.InputError, match="searched only the items"):
        result.recover()


@pytest.mark.parametrize("limit", [{}, {"max_length": 3}])
@pytest.mark.parametrize("seed", range(4))
def test_more_items_than_the_bits_of_a_word(seed, limit):
    baskets = wide_baskets(random.Random(seed), 90, 28)
    reference = Reference(baskets, 3, **limit)
    assert sum(len(itemset) == 1 for itemset in reference.frequent) > 64
    for kind in ("closed", "maximal"):
        assert itemsets_of(sr.itemsets(baskets, kind=kind, min_count=3, **limit)) == listed(reference.itemsets(kind))
    for basis in ("min-max", "reliable"):
        result = sr.basis(baskets, basis=basis, min_count=3, min_confidence=0.7, **limit)
        assert rules_of(result) == in_order(reference.rules(basis, 0.7))


@pytest.mark.parametrize("limit", [{}, {"max_length": 4}])
def test_a_rule_is_unreliable_when_only_two_items_together_are_needless(limit):
    # Given w and y, a and b always come together, so dropping either one alone lowers the confidence.
    baskets = [list("wab"), list("waby"), list("wa"), list("wb"), *[list("wy")] * 5, list("ab"), list("y")]
    options = {"min_count": 1, "min_confidence": 0.5, **limit}
    rule = (("a", "b", "w"), ("y",), 1, 2, 7)
    assert rule in rules_of(sr.basis(baskets, basis="min-max", **options))
    assert rule not in rules_of(sr.basis(baskets, **options))


def test_a_saved_basis_recovers_without_the_data(tmp_path):
    baskets = [[ord(item) for item in basket] for basket in tangled_baskets(random.Random(1), 60, 7)]
    sr.basis(baskets, min_count=3).save(tmp_path / "basis")
    assert (
        sr.load(tmp_path / "basis").recover().to_arrow().equals(sr.basis(baskets, min_count=3, basis="all").to_arrow())
    )


def test_the_steps_account_for_every_min_max_rule():
    baskets = tangled_baskets(random.Random(2), 60, 7)
    options = {"min_count": 3, "taxonomy": dict(zip(baskets[-1], "XXXYYZZ", strict=True))}
    summary = sr.basis(baskets, top=5, min_lift=1.1, **options).summary
    removed = {step["step"]: step["removed"] for step in summary["steps"]}
    assert list(removed) == ["unreliable", "hierarchical", "filters", "top"]
    assert summary["rules"] + sum(removed.values()) == len(
        sr.basis(baskets, basis="min-max", keep_hierarchical=True, **options)
    )


def test_closed_itemsets_of_equal_rows_skip_their_subsets():
    baskets = [list(range(200))] * 3 + [[0, 1]]
    closed = sr.itemsets(baskets, min_count=1, kind="closed", memory="100MB").to_arrow().to_pydict()
    assert sorted(zip(closed["count"], closed["items"], strict=True)) == [(3, list(range(200))), (4, [0, 1])]
    with pytest.raises(sr.LimitError, match="closed itemset of 200 items"):
        sr.basis(baskets, min_count=1).recover()


def test_only_a_basis_can_be_recovered():
    with pytest.raises(sr.InputError, match="basis"):
        sr.mine([["a", "b"]]).recover()
