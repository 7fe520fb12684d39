"""Seeded baskets for the Spark tests."""

import numpy as np


def random_baskets(rows=400, items=14, seed=0):
    """Lists of integers, in which 0 and 1 bring 2, and 3 brings 4. Some are empty and many are equal."""
    random = np.random.default_rng(seed)
    held = random.random((rows, items)) < np.linspace(0.45, 0.02, items)
    held[:, 2] |= held[:, 0] & held[:, 1]
    held[:, 4] |= held[:, 3] & (random.random(rows) < 0.8)
    return [np.flatnonzero(row).tolist() for row in held]


def named(baskets):
    return [[f"item {item:02}" for item in basket] for basket in baskets]


def frame_of(spark, baskets, kind="long"):
    return spark.createDataFrame([(basket,) for basket in baskets], f"items array<{kind}>")


def rows_of(dataset):
    """The rows as sorted lists of names, in sorted order."""
    local = dataset.to_local() if dataset.engine_name == "spark" else dataset
    names = local.vocabulary.names.to_pylist()
    return sorted(sorted(names[item] for item in basket) for basket in local.baskets.to_lists())
