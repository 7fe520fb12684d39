"""Significant, non-redundant rules."""
