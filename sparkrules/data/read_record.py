"""How an input was read. It travels with the data set and with every result, so that other data is read alike."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from sparkrules.errors import InputError
from sparkrules.options.declarations import dashed
from sparkrules.options.reading import ReadOptions


@dataclass(frozen=True)
class ReadRecord:
    #: The reading options that were given, by name. The others had their defaults.
    given: dict[str, Any] = field(default_factory=dict)
    #: Of a text file, whether it was given or found.
    encoding: str | None = None
    #: In the table layout, the ranges of each column that was cut. None in the other layouts.
    ranges: dict[str, list[str]] | None = None

    def __post_init__(self) -> None:
        # JSON gives lists back for tuples.
        self.given.update({name: tuple(value) for name, value in self.given.items() if isinstance(value, list)})

    @classmethod
    def of(cls, options: ReadOptions, encoding: str | None, ranges: dict[str, list[str]] | None) -> ReadRecord:
        return cls(_given(options), encoding, ranges)

    @property
    def ignore_case(self) -> bool:
        return bool(self.given.get("ignore_case"))

    def complete[Chosen: ReadOptions](self, options: Chosen) -> Chosen:
        """The options of a call on data that was read this way. They cannot change how it was read."""
        for name, value in _given(options).items():
            if self.given.get(name) != value:
                raise InputError(
                    f"This data set is already read, so {dashed(name)} cannot change it. "
                    "Give that option to sparkrules.read, or pass the input itself."
                )
        completed = replace(options, **self.given)
        completed.check()
        return completed


def _given(options: ReadOptions) -> dict[str, Any]:
    chosen = {entry.name: (getattr(options, entry.name), entry.default) for entry in fields(ReadOptions)}
    # Labels change no transaction, and may be a whole table.
    del chosen["ranges"], chosen["labels"], chosen["keep_keys"]
    return {name: value for name, (value, default) in chosen.items() if value != default}
