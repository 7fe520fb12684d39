"""What the search remembers: the antecedents that may still grow, and the rules that it has found.

A node is an antecedent. It has a prospect for each consequent that a longer antecedent could still reach. Node 0 is the
empty antecedent. A consequent is coded as twice its item, plus one if it is negated.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from sparkrules.core.arrays import Counts, Flags, Floats, Ids, Lists, as_counts, as_ids, offsets_of
from sparkrules.core.jit import helper
from sparkrules.lattice.level import seek


class Tree(NamedTuple):
    node_counts: Counts
    #: A node's links name its subsets with one item fewer, in the order of the missing item.
    link_offsets: Counts
    links: Ids
    prospect_offsets: Counts
    #: From here on, a value for each prospect. Consequents ascend within a node.
    consequents: Ids
    #: The rows that hold the antecedent and the consequent.
    hits: Counts
    #: The published modes keep three more. `strict` leaves them empty, and uses `best` within a level for a bound.
    #: The best score of a kept rule among the antecedent's subsets, and that subset's positions as bits.
    best: Floats
    witness: Ids
    #: The prospect's own place among the found rules, or −1.
    rule: Ids

    @classmethod
    def rooted(cls, rows: int, consequents: Ids, counts: Counts) -> Tree:
        size = len(consequents)
        nothing = np.full(size, np.inf), np.zeros(size, np.int32), np.full(size, -1, np.int32)
        return cls(as_counts([rows]), offsets_of([0]), as_ids([]), offsets_of([size]), consequents, counts, *nothing)

    @classmethod
    def concatenate(cls, parts: Sequence[Tree]) -> Tree:
        def joined(name: str) -> np.ndarray:
            columns = [getattr(part, name) for part in parts]
            if name.endswith("offsets"):
                return offsets_of(np.concatenate([np.diff(column) for column in columns]))
            return np.concatenate(columns)

        return cls(*map(joined, cls._fields))

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self)

    def keep(self, wanted: Flags) -> tuple[Tree, Flags]:
        """Only the wanted prospects, and the nodes that have one. Also says which nodes those are."""
        lengths = np.diff(offsets_of(wanted)[self.prospect_offsets])
        nodes = lengths > 0
        links = Lists(self.link_offsets, self.links).take(nodes)
        places = np.flatnonzero(wanted)
        prospects: list[np.ndarray] = [column[places] if len(column) else column for column in self[4:]]
        return Tree(self.node_counts[nodes], *links, offsets_of(lengths[nodes]), *prospects), nodes


class Found(NamedTuple):
    """Candidate rules that the search could not prove redundant, shortest first."""

    antecedents: Lists
    #: For each item of the antecedent, the node without that item.
    links: Lists
    consequents: Ids
    #: The rows of the antecedent, and those of them that hold the consequent.
    counts: Counts
    hits: Counts
    scores: Floats
    #: Whether the rule beats all its subsets, so that step 1 must keep it.
    sure: Flags
    #: In `strict`, the ln p of the weakest test and the largest expected count. Otherwise NaN.
    weakest: Floats
    expected: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Found]) -> Found:
        nothing = Lists.from_lists([])
        empty = cls(
            nothing,
            nothing,
            as_ids([]),
            as_counts([]),
            as_counts([]),
            np.empty(0),
            np.empty(0, np.bool_),
            np.empty(0),
            np.empty(0),
        )
        antecedents, links, *columns = zip(empty, *parts, strict=True)
        return cls(Lists.concatenate(antecedents), Lists.concatenate(links), *map(np.concatenate, columns))

    @property
    def size(self) -> int:
        return len(self.scores)

    def take(self, chosen: np.ndarray) -> Found:
        chosen = np.flatnonzero(chosen) if chosen.dtype == np.bool_ else chosen
        return Found._make(column.take(chosen) for column in cast(tuple[Any, ...], self))


@helper
def prospect_of(prospect_offsets: Counts, consequents: Ids, node: int, consequent: int) -> int:
    """Every subset of a prospect's antecedent has a prospect for its consequent, so this always finds one."""
    return seek(consequents, prospect_offsets[node], prospect_offsets[node + 1], consequent)
