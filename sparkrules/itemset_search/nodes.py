"""The nodes of the depth-first search as arrays, and the loops that sift them and make their children."""

from typing import NamedTuple

from numpy import uint64

from sparkrules.core.arrays import Counts, Flags, Ids, Lists
from sparkrules.core.jit import helper, inlined, kernel

#: A shorter tail is searched as cheaply as it is looked ahead to.
_SHORTEST_LOOKAHEAD = 3
#: What a node is: not closed; closed, with no tail but an excluded item that extends it; maximal; or one with a tail,
#: to branch on or worth counting whole.
DROP, EXTENDED, REPORT, BRANCH, LOOK_AHEAD = range(5)


class Nodes(NamedTuple):
    """Nodes of one depth, in the order of the tree."""

    #: The items that were branched on, which alone decide the rows.
    heads: Ids
    counts: Counts
    #: Those items with the perfect extensions that they have gained, in no order.
    members: Lists
    #: The excluded items and then the tail, and the number of the former.
    others: Lists
    excluded: Ids


class Sifted(NamedTuple):
    """What the counts leave of each node's other items: `excluded` of them, then `tail`, then `perfect`."""

    #: Beside each of those items, its count with the head.
    counts: Counts
    excluded: Ids
    tail: Ids
    perfect: Ids
    fates: Ids


class Totals(NamedTuple):
    """Running totals over the nodes: of their children, of the members and other items of those, and of their room."""

    children: Counts
    members: Counts
    others: Counts
    room: Counts


class Limits(NamedTuple):
    """For each item its minimum count and its parent, whether any relatives can meet, and the longest itemset."""

    minimums: Counts
    parents: Ids
    related: bool
    max_length: int


class Relatives(NamedTuple):
    """One thread's notes on each item: its latest place among any node's other items, and whether it was free there."""

    places: Counts
    free: Flags


@inlined
def _descends(parents: Ids, item: int, ancestor: int) -> bool:
    while item >= 0 and item != ancestor:
        item = parents[item]
    return item >= 0


@helper
def _meet_relatives(nodes: Nodes, node: int, limits: Limits, counts: Counts, relatives: Relatives) -> None:
    """Drops the relatives of the node's newest item, and notes which other items are free.

    Two that are related, with at least one in the tail, are not free: the itemsets below may take either, but not both.
    """
    (offsets, items), (places, free), parents = nodes.others, relatives, limits.parents
    newest, first, first_tail = nodes.heads[node, -1], offsets[node], offsets[node] + nodes.excluded[node]
    for at in range(first, offsets[node + 1]):
        if _descends(parents, items[at], newest) or _descends(parents, newest, items[at]):
            counts[at] = 0
        if counts[at] >= limits.minimums[newest]:
            places[items[at]], free[items[at]] = at, True
    for at in range(first, offsets[node + 1]):
        ancestor = parents[items[at]] if places[items[at]] == at else -1
        while ancestor >= 0:
            if places[ancestor] >= first and max(at, places[ancestor]) >= first_tail:
                free[items[at]] = free[ancestor] = False
            ancestor = parents[ancestor]


@kernel
def sift(nodes: Nodes, limits: Limits, cut: tuple[int, int], relatives: Relatives, sifted: Sifted) -> bool:
    """Drops the other items that are infrequent with their head, sorts each tail, and decides each node's fate.

    Rarest first, a tail gives its long branches the fewest rows. Tells whether the length limit cut any tail off.
    """
    (offsets, items), counts, (minimums, _, related, max_length) = nodes.others, sifted.counts, limits
    free, cut_short = relatives.free, False
    for node in range(cut[0], cut[1]):
        newest, count, first = nodes.heads[node, -1], nodes.counts[node], offsets[node]
        minimum, first_tail = minimums[newest], first + nodes.excluded[node]
        end, excluded, dominated = first, 0, False
        if related:
            _meet_relatives(nodes, node, limits, counts, relatives)
        for at in range(uint64(first), uint64(first_tail)):
            item = items[uint64(end)] = items[at]
            counts[uint64(end)] = counts[at]
            dominated |= (counts[at] == count) & free[uint64(item)]
            end += counts[at] >= minimum
        excluded, perfect, constrained = end - first, 0, False
        for at in range(uint64(first_tail), uint64(offsets[node + 1])):
            item, own = items[at], counts[at]
            if own >= minimum:
                # A perfect extension sorts last, as if it had one row more. One that is not free sorts first, as 0, so
                # that the choice between it and its relatives is made once, and not again below every branch.
                is_perfect = (own == count) & free[uint64(item)]
                perfect, constrained = perfect + is_perfect, constrained | ~free[uint64(item)]
                place, own = end, own + 1 if is_perfect else 0 if own == count else own
                while place > first + excluded and counts[uint64(place - 1)] > own:
                    items[uint64(place)], counts[uint64(place)] = items[uint64(place - 1)], counts[uint64(place - 1)]
                    place -= 1
                items[uint64(place)], counts[uint64(place)], end = item, own, end + 1
        tail, length = end - first - excluded, nodes.members.offsets[node + 1] - nodes.members.offsets[node]
        if length == max_length:
            fate, cut_short, tail, perfect = REPORT, cut_short or tail > 0, 0, 0
        elif length + tail >= max_length:
            # Every frequent itemset at the length limit is maximal, so no shortcut holds while one is in reach.
            fate, perfect = BRANCH, 0
        elif dominated:
            fate = DROP
        elif tail == perfect:
            fate = EXTENDED if excluded else REPORT
        else:
            # An item is seldom frequent with all its partners at once, and asking would read all rows again.
            promising = nodes.heads.shape[1] > 1 and tail - perfect >= _SHORTEST_LOOKAHEAD
            fate = LOOK_AHEAD if promising and not constrained else BRANCH
        sifted.excluded[node], sifted.tail[node], sifted.perfect[node] = excluded, tail - perfect, perfect
        sifted.fates[node] = fate
    return cut_short


@inlined
def _copy(source: Ids, start: int, length: int, target: Ids, place: int) -> int:
    """Gives the place after the copy."""
    for step in range(uint64(length)):
        target[uint64(place) + step] = source[uint64(start) + step]
    return place + length


@kernel
def place_results(nodes: Nodes, sifted: Sifted, chosen: Counts, with_tails: bool, offsets: Counts) -> None:
    end = offsets[0] = 0
    for row, node in enumerate(chosen):
        end += nodes.members.offsets[node + 1] - nodes.members.offsets[node] + sifted.perfect[node]
        end = offsets[row + 1] = end + with_tails * sifted.tail[node]


@kernel
def fill_results(nodes: Nodes, sifted: Sifted, chosen: Counts, cut: tuple[int, int], results: Lists) -> None:
    """Writes each chosen node's members, and fills the room that is left with the last of its other items."""
    members, others = nodes.members, nodes.others
    for row in range(cut[0], cut[1]):
        node = chosen[row]
        first, length = members.offsets[node], members.offsets[node + 1] - members.offsets[node]
        place = _copy(members.values, first, length, results.values, results.offsets[row])
        end = others.offsets[node] + sifted.excluded[node] + sifted.tail[node] + sifted.perfect[node]
        room = results.offsets[row + 1] - place
        _copy(others.values, end - room, room, results.values, place)


@kernel
def add_up_children(nodes: Nodes, sifted: Sifted, totals: Totals) -> None:
    """Each tail item makes a child, which holds all the node's members and other items."""
    children = members = others = 0
    totals.children[0] = totals.members[0] = totals.others[0] = totals.room[0] = 0
    for node in range(len(nodes.counts)):
        own = sifted.tail[node] * (sifted.fates[node] == BRANCH)
        children += own
        members += own * (nodes.members.offsets[node + 1] - nodes.members.offsets[node] + sifted.perfect[node] + 1)
        others += own * (sifted.excluded[node] + sifted.tail[node] - 1)
        totals.children[node + 1], totals.members[node + 1], totals.others[node + 1] = children, members, others
        totals.room[node + 1] = others + members // 2 + children * (nodes.heads.shape[1] // 2 + 8)


@kernel
def fill_children(
    nodes: Nodes, sifted: Sifted, totals: Totals, start: int, cut: tuple[int, int], chosen: bool, below: Nodes
) -> None:
    """Each tail item joins the head of one child. There, the tail items before it are excluded.

    `below` begins with the children of node `start`.
    """
    members, items, depth = nodes.members, nodes.others.values, nodes.heads.shape[1]
    child = totals.children[cut[0]] - totals.children[start]
    member, other = totals.members[cut[0]] - totals.members[start], totals.others[cut[0]] - totals.others[start]
    for node in range(cut[0], cut[1]):
        if sifted.fates[node] != BRANCH:
            continue
        first, length = nodes.others.offsets[node], members.offsets[node + 1] - members.offsets[node]
        end = first + sifted.excluded[node] + sifted.tail[node]
        for at in range(first + sifted.excluded[node], end):
            for position in range(depth):
                below.heads[child, position] = nodes.heads[node, position]
            below.heads[child, depth], below.excluded[child] = items[at], at - first
            below.counts[child] = min(sifted.counts[at] or nodes.counts[node], nodes.counts[node])
            member = _copy(members.values, members.offsets[node], length, below.members.values, member)
            member = _copy(items, end, sifted.perfect[node], below.members.values, member) + 1
            below.members.values[member - 1], below.members.offsets[child + 1] = items[at], member
            if chosen:
                excluded = 0
                for place in range(uint64(below.others.offsets[child]), uint64(below.others.offsets[child + 1])):
                    source = first + below.others.values[place]
                    below.others.values[place], excluded = items[uint64(source)], excluded + (source < at)
                below.excluded[child] = excluded
            else:
                other = _copy(items, first, at - first, below.others.values, other)
                other = below.others.offsets[child + 1] = _copy(items, at + 1, end - at - 1, below.others.values, other)
            child += 1
