"""The command line: it parses, calls the Python API and prints."""

from sparkrules.cli.process import main

__all__ = ["main"]
