"""Removing rules that only repeat narrower ones (echoes), or broader ones (particulars)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparkrules.core.arrays import Counts, Flags, Floats, Ids, Lists, as_ids, even_cuts, offsets_of
from sparkrules.core.lookup import distinct
from sparkrules.core.run import Run
from sparkrules.lattice.unions import unions
from sparkrules.measures.scores import loosened
from sparkrules.significance.strict.tester import Tester, Tests, empty_lists, single_items

#: How many broader forms of rules are looked up at once, and what a pair of rules takes while it is tested.
_FORMS, _PAIR_BYTES = 1 << 20, 1500


class Pool(NamedTuple):
    """Rules in the ids of a tester."""

    antecedents: Lists
    consequents: Ids
    negated: Flags
    #: For each item, itself and then its ancestors.
    lineages: Lists


class Pairs(NamedTuple):
    """Places in a pool. Each item of the broad rule is an item of the narrow one, or above one, on the same side."""

    narrow: Counts
    broad: Counts

    def take(self, chosen: np.ndarray) -> Pairs:
        return Pairs(self.narrow[chosen], self.broad[chosen])


def narrower_pairs(pool: Pool, run: Run) -> Pairs:
    """Every pair of the pool, found by making each rule's broader forms and looking them up."""
    depths, antecedents = pool.lineages.lengths, pool.antecedents
    forms = np.multiply.reduceat(1.0 + depths[antecedents.values], antecedents.offsets[:-1]) * depths[pool.consequents]
    run.budget.require(50 * float(forms.max()), "Comparing the longest rule with its parts")
    rules, found = np.flatnonzero(forms > 2), [np.empty(0, np.int64)]  # The two forms of a lone item: itself and none.
    work = offsets_of(forms[rules].astype(np.int64))
    own_keys = _keys(antecedents, pool.consequents, pool.negated)
    for start, stop in even_cuts(work, 1 + int(work[-1]) // max(_FORMS, antecedents.size)):
        for narrow, keys in _broader_forms(pool, rules[start:stop]):
            broad = distinct(Lists.concatenate([own_keys, keys]))[1][antecedents.size :]
            wanted = (broad < antecedents.size) & (broad != narrow)
            found.append(np.unique(narrow[wanted] << 32 | broad[wanted]))
            run.budget.require(32 * sum(map(len, found)), "Comparing the rules with each other")
    packed = np.concatenate(found)
    return Pairs(packed >> 32, packed & 0xFFFFFFFF)


def _keys(antecedents: Lists, consequents: Ids, negated: Flags) -> Lists:
    """Each rule as one ascending list, led by a negative number for its consequent."""
    return unions(antecedents, single_items(-1 - 2 * consequents - negated))


def _broader_forms(pool: Pool, rules: Counts) -> Iterator[tuple[Counts, Lists]]:
    """The keys that come of leaving out or raising each item, beside the rule that each came from."""
    for chosen, matrix in pool.antecedents.take(rules).by_length():
        consequents = pool.lineages.take(pool.consequents[rules[chosen]])
        sources, heads = consequents.owners(), consequents.values
        forms = np.empty((len(heads), 0), np.int32)
        for column in matrix.T:
            raised = pool.lineages.take(column[sources])
            # Each form goes on with each ancestor, and once with −1 for no item.
            origins = np.concatenate([raised.owners(), np.arange(len(sources))])
            items = np.concatenate([raised.values, np.full(len(sources), -1, np.int32)])
            sources, heads, forms = sources[origins], heads[origins], np.column_stack([forms[origins], items])
        narrow = rules[chosen][sources]
        yield narrow, _keys(Lists.from_matrix(forms).keep(forms.ravel() >= 0), heads, pool.negated[narrow])


def without_echoes(pool: Pool, pairs: Pairs, limits: Floats, tester: Tester, run: Run) -> Flags:
    """A rule stays if no kept rule is narrower, or if it also holds away from the other items of one that is.

    `limits` has the limit on ln p for each length.
    """
    holds = np.zeros(len(pairs.broad), np.bool_)
    step = max(1000, min(_FORMS, run.budget.limit // (8 * _PAIR_BYTES)))
    for start in range(0, len(holds), step):
        narrow, broad = pairs.narrow[start : start + step], pairs.broad[start : start + step]
        run.budget.require(len(broad) * _PAIR_BYTES, "Comparing the rules with each other")
        antecedents, consequents = pool.antecedents.take(broad), single_items(pool.consequents[broad])
        others = _without(_items(pool, narrow), _items(pool, broad))
        bounds = loosened(limits[antecedents.lengths])
        tested = tester.test_rules(antecedents, consequents, pool.negated[broad], others, limits=bounds)
        holds[start : start + step] = tested.weakest.scores <= bounds

    # A narrower rule has the larger sum of taxonomy levels, so going down those sums settles it first.
    items = _items(pool, np.arange(pool.antecedents.size))
    depths = np.add.reduceat(pool.lineages.lengths[items.values], items.offsets[:-1])[pairs.broad]
    kept = np.ones(pool.antecedents.size, np.bool_)
    for depth in np.unique(depths)[::-1]:
        judging = (depths == depth) & kept[pairs.narrow]
        kept[pairs.broad[judging]] = False
        kept[pairs.broad[judging & holds]] = True
    return kept


def without_particulars(pool: Pool, pairs: Pairs, kept: Flags, limit: float, tester: Tester) -> Flags:
    """A kept rule goes if an equally long one about its items' groups is kept, and no item of it beats its group."""
    lengths = pool.antecedents.lengths
    pairs = pairs.take(kept[pairs.narrow] & kept[pairs.broad] & (lengths[pairs.narrow] == lengths[pairs.broad]))
    if not len(pairs.narrow):
        return kept
    own, general = _items(pool, pairs.narrow), _items(pool, pairs.broad)
    replaced = _without(own, general)
    owners, items = replaced.owners(), replaced.values
    # The broad rule names exactly one ancestor of each replaced item.
    ancestors = pool.lineages.take(items)
    groups = ancestors.values[_is_in(ancestors, general.take(owners))]

    rules = pairs.narrow[owners]
    on_left, negated = items != pool.consequents[rules], pool.negated[rules]
    antecedents = pool.antecedents.take(rules)
    left = on_left[antecedents.owners()]
    others = _without(antecedents, single_items(items))
    tests = Tests(
        among=unions(others.keep(on_left[others.owners()]), single_items(groups)),
        unless=empty_lists(len(items)),
        cause=single_items(items),
        effect=unions(antecedents.keep(~left), single_items(pool.consequents[rules]).keep(on_left)),
        cause_negated=negated & ~on_left,
        effect_negated=negated & on_left,
        left_out=as_ids(groups),
    )
    beats_group = np.zeros(len(pairs.narrow), np.bool_)
    beats_group[owners[tester.run(tests).scores <= loosened(limit)]] = True
    kept = kept.copy()
    kept[pairs.narrow[~beats_group]] = False
    return kept


def _items(pool: Pool, rules: Counts) -> Lists:
    return unions(pool.antecedents.take(rules), single_items(pool.consequents[rules]))


def _is_in(lists: Lists, others: Lists) -> Flags:
    """For each value, whether the same list of `others` has it."""
    own, other = (each.owners().astype(np.int64) << 32 | each.values for each in (lists, others))
    return np.isin(own, other)


def _without(lists: Lists, others: Lists) -> Lists:
    return lists.keep(~_is_in(lists, others))
