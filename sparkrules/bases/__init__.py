"""Itemsets and lossless rule bases."""
