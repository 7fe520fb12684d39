"""`compare` by its definition."""

from collections import defaultdict
from math import log

from tests.reference.significance import at_most, fisher
from tests.reference.strict import Strict, stratified, x_ln


def changes(first, second, **options):
    """For each compared (antecedent, consequent): whether it changed, its score, and its count on each side."""
    both = Strict(first + second, **options)
    sides = frozenset(range(len(first))), frozenset(range(len(first), len(first) + len(second)))

    def commoner(rows, item, side):
        def table(rows):
            return len(rows), len(rows & side), len(rows & both.holders[item]), len(rows & side & both.holders[item])

        strata = defaultdict(set)
        for row in rows:
            strata[both.size_outside(None)[row]].add(row)
        bound = stratified([table(each) for each in strata.values()])[0] if both.by_size else fisher(*table(rows))
        return max(fisher(*table(rows)), bound)

    def counts(items):
        return [len(both.rows(items) & side) for side in sides]

    found = {}
    for item, _ in both.consequents:
        score = min(commoner(both.everything, item, side) for side in sides)
        if at_most(score, log(options.get("alpha", 0.05) / (4 * len(both.items)))):
            found[(), item] = True, score, *counts({item})

    limited = "max_ln_p" in options or "min_score" in options
    own = {"top": "all" if limited else 1000, **options, "adjust": "size" if both.by_size else "none"}
    for y, z in {rule for side in (first, second) for rule in Strict(side, bundle=both.bundle, **own).chosen()}:
        seen, expected = counts({*y, z[0]}), [both.weakest(y, z, side)[1] for side in sides]
        scores = []
        for at, side in enumerate(sides):
            due = [each * sum(seen) / sum(expected) for each in expected] if all(expected) else seen
            shift = -sum(map(x_ln, seen, due, strict=True)) if seen[at] > due[at] else 0
            scores.append(max(commoner(both.rows(y), z[0], side), shift))
        found[tuple(sorted(y)), z[0]] = at_most(min(scores), both.family(len(y)) - log(4)), min(scores), *seen
    return found
