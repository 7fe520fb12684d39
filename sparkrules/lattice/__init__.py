"""Levels of itemsets as arrays."""
