"""The rules on one set of items are one finding. Negated rules form findings apart."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.core.arrays import Counts, Floats, Lists, by_appearance
from sparkrules.core.lookup import index_itemsets
from sparkrules.core.vocabulary import Vocabulary
from sparkrules.lattice.unions import unions
from sparkrules.results.item_lists import id_lists, vocabulary_of


class Findings(NamedTuple):
    """Findings are numbered in the order of their first rules."""

    #: For each rule, its finding.
    numbers: Counts
    #: For each finding, the row of its first rule.
    leaders: Counts
    #: For each finding, its items, as ascending positions in `vocabulary`.
    items: Lists
    vocabulary: Vocabulary

    def reverses(self, rules: pa.Table) -> Counts:
        """For each rule `a ⇒ b`, the row of `b ⇒ a`, or −1."""
        pairs = np.flatnonzero(self.items.lengths[self.numbers] == 2)
        left = pc.list_flatten(rules["antecedent"].take(pairs)).cast(self.vocabulary.names.type)
        lower = self.vocabulary.names.take(self.items.values[self.items.offsets[self.numbers[pairs]]])
        directions = np.asarray(pc.equal(left, lower), np.int64)
        rows, reverses = np.full((len(self.leaders), 2), -1), np.full(len(rules), -1)
        rows[self.numbers[pairs], directions] = pairs
        reverses[pairs] = rows[self.numbers[pairs], 1 - directions]
        return reverses


def sides_of(rules: pa.Table) -> tuple[Vocabulary, Lists, Lists]:
    """The items that the rules name, and the antecedents and consequents as their ids."""
    vocabulary = vocabulary_of(rules.select(["antecedent", "consequent"]))
    return vocabulary, id_lists(rules["antecedent"], vocabulary), id_lists(rules["consequent"], vocabulary)


def findings_of(rules: pa.Table) -> Findings:
    vocabulary, left, right = sides_of(rules)
    sets = unions(left, right)
    numbers, leaders = by_appearance(2 * index_itemsets(sets)[1].astype(np.int64) + np.asarray(rules["negated"]))
    return Findings(numbers, leaders, sets.take(leaders), vocabulary)


def floats(table: pa.Table, name: str) -> Floats:
    """A column of numbers, with NaN for null. One that the table lacks is all NaN."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    return table[name].cast(pa.float64(), safe=False).to_numpy()


def together(rules: pa.Table, transactions: int | None) -> tuple[Floats, Floats]:
    """How many transactions hold all of each rule's items, and how many were expected to. NaN is unknown.

    A rule that has no `expected` gets the count that independence gives.
    """
    count, left, right, lift, expected = (
        floats(rules, name) for name in ("count", "antecedent_count", "consequent_count", "lift", "expected")
    )
    with np.errstate(all="ignore"):
        independent = np.where(lift > 0, count / lift, left * right / (transactions or np.nan))
    expected = np.where(np.isnan(expected), independent, expected)
    # A negated rule counts the transactions that lack its consequent.
    negated = np.asarray(rules["negated"], np.bool_)
    return np.where(negated, left - count, count), np.where(negated, np.maximum(left - expected, 0), expected)
