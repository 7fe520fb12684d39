"""Itemsets and bases by their definitions, comparing everything with everything."""

from fractions import Fraction
from itertools import combinations, product


def proper_subsets(items):
    return [frozenset(part) for size in range(1, len(items)) for part in combinations(items, size)]


class Reference:
    def __init__(self, baskets, min_count, taxonomy=None, same_level=False, max_length="all", exclude=()):
        self.parents, self.n = taxonomy or {}, len(baskets)
        kept = [[item for item in basket if not set(self.lineage(item)) & set(exclude)] for basket in baskets]
        self.rows = [{name for item in basket for name in self.lineage(item)} for basket in kept]
        self.minimums = [min_count] if isinstance(min_count, int) else min_count
        items = [
            item
            for item in sorted(set().union(*self.rows))
            if all(self.count({name}) >= self.minimum({name}) for name in self.lineage(item))
        ]
        self.frequent = {}
        for size in range(1, 1 + (len(items) if max_length == "all" else max_length)):
            shorter = [x for x in self.frequent if len(x) == size - 1] if size > 1 else [frozenset()]
            for itemset in {x | {item} for x in shorter for item in items if item not in x}:
                if size > 1 and any(itemset - {item} not in self.frequent for item in itemset):
                    continue
                related = any(set(self.lineage(item)[1:]) & itemset for item in itemset)
                mixed = same_level and len({len(self.lineage(item)) for item in itemset}) > 1
                if not related and not mixed and self.count(itemset) >= self.minimum(itemset):
                    self.frequent[itemset] = self.count(itemset)

    def lineage(self, item):
        return [item, *self.lineage(self.parents[item])] if item in self.parents else [item]

    def count(self, items):
        return sum(items <= row for row in self.rows)

    def minimum(self, items):
        return self.minimums[min(max(len(self.lineage(item)) for item in items), len(self.minimums)) - 1]

    def itemsets(self, kind):
        def holds(x, count):
            above = [c for y, c in self.frequent.items() if len(y) == len(x) + 1 and x < y]
            below = [self.frequent.get(x - {item}) for item in x]
            return {
                "frequent": True,
                "closed": count not in above,
                "maximal": not above,
                "generators": count not in below,
            }[kind]

        return {x: count for x, count in self.frequent.items() if holds(x, count)}

    def rules(self, basis="reliable", min_confidence=0.5, keep_hierarchical=False, **filters):
        """Each rule as (antecedent, consequent, count, antecedent count, consequent count)."""
        f = self.frequent
        wholes, lefts = (f, f) if basis == "all" else (self.itemsets("closed"), self.itemsets("generators"))
        rules = {
            (x, whole - x): Fraction(f[whole], f[x]) for whole in wholes for x in proper_subsets(whole) if x in lefts
        }
        rules = {rule: c for rule, c in rules.items() if c >= Fraction(str(min_confidence))}
        if basis == "reliable":
            rules = {
                (x, y): c
                for (x, y), c in rules.items()
                if not any(w < x and v >= y and d >= c for (w, v), d in rules.items())
            }
        if basis != "all" and not keep_hierarchical:
            rules = {
                (x, y): c
                for (x, y), c in rules.items()
                if not any(
                    w != x and rules.get((w, y), -1) >= c for w in map(frozenset, product(*map(self.lineage, x)))
                )
            }
        left, right = set(filters.get("antecedent", ())), set(filters.get("consequent", ()))
        rules = {
            (x, y): (c, f[x | y])
            for (x, y), c in rules.items()
            if c * self.n / f[y] >= Fraction(str(filters.get("min_lift", 0)))
            and (not left or x <= left)
            and (not right or (y <= right if basis == "all" else y & right))
        }
        worst = min(sorted(rules.values(), reverse=True)[: filters.get("top")], default=None)
        return {
            (tuple(sorted(x)), tuple(sorted(y)), f[x | y], f[x], f[y]) for (x, y), key in rules.items() if key >= worst
        }
