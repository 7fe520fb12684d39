"""The failures that a user can act on. Each message names the cause and the way out."""


class SparkrulesError(Exception):
    """A run that cannot go on."""

    exit_code = 1


class InputError(SparkrulesError, ValueError):
    """A bad option or bad input."""

    exit_code = 2


class LimitError(SparkrulesError):
    """A job that is over a stated limit, such as the memory budget."""

    exit_code = 3


class MemoryLimitError(LimitError):
    """A job that would pass the memory budget."""
