"""Small random data with the structures that trip miners: noisy copies, conjunctions, constant and equal columns."""


def wide_baskets(rng, rows, groups):
    """Several tangles side by side, each in a few of the rows, so that there are many items and short baskets."""
    baskets = [[] for _ in range(rows)]
    for group in range(groups):
        tangle = tangled_baskets(rng, rng.randint(3, rows // 6), 4)
        for row, basket in zip(rng.sample(range(rows), len(tangle)), tangle, strict=True):
            baskets[row] += [f"{item}{group}" for item in basket]
    return baskets


def tangled_baskets(rng, rows, items):
    columns = []
    for _ in range(items):
        kind = rng.choice(["free", "free", "copy", "and", "and", "or", "not", "full"] if columns else ["free"])
        first, second = (rng.choice(columns) if columns else [False] * rows for _ in range(2))
        share, noise = rng.uniform(0.1, 0.9), rng.choice([0, 0, 0.03, 0.15])
        column = [
            {"free": rng.random() < share, "copy": a, "and": a and b, "or": a or b, "not": not a, "full": True}[kind]
            for a, b in zip(first, second, strict=True)
        ]
        columns.append([held != (rng.random() < noise) for held in column])
    names = rng.sample("abcdefghijklmnop", items)
    baskets = [[name for name, column in zip(names, columns, strict=True) if column[row]] for row in range(rows)]
    # Every name occurs, so that options can name it.
    return [*baskets, names]
