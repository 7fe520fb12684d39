"""`python -m sparkrules.deploy.warm` runs each command on a little data, which compiles and caches its kernels."""

import io

import numpy as np

import sparkrules


def warm() -> None:
    held = np.random.default_rng(0).random((400, 8)) < 0.5
    held[:, 0] = held[:, 1] & held[:, 2]
    baskets = [[f"item {number}" for number in np.flatnonzero(row)] for row in held]
    taxonomy = {f"item {number}": f"group {number % 3}" for number in range(8)}
    data = sparkrules.read(baskets, engine="local")

    sparkrules.read(io.StringIO("sale,item\n1,tea\n"), transaction="sale", item="item", engine="local")

    rules = sparkrules.mine(data, negative=True, min_confidence=0.1, adjust="size", taxonomy=taxonomy)
    rules.score(data)
    sparkrules.compare(*data.split(0.5, 0), adjust="size")
    rules.recommend(baskets)
    sparkrules.evaluate(data, splits=2)
    for kind in ("frequent", "closed", "generators", "maximal"):
        sparkrules.itemsets(data, min_count=20, kind=kind)
    sparkrules.itemsets([list("abc")] * 2, min_count=[2, 1], kind="closed", taxonomy={"a": "group"})
    sparse = np.random.default_rng(0).integers(0, 40, (400, 4))
    sparkrules.itemsets(sparse.tolist(), min_count=2, kind="closed")
    sparkrules.itemsets(np.tile(held, (50, 1)), min_support=0.1)
    sparkrules.basis(data, min_count=20)
    sparkrules.basis(data, min_count=40, taxonomy=taxonomy).recover()
    sparkrules.forecast(data, point=[(0.2, 0.5)], at=[(0.01, 0.5)])


if __name__ == "__main__":
    warm()
