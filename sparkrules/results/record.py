"""What a command produces, and what storage keeps of it. `api/results.py` adds the methods that users call."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, Self

import pyarrow as pa

from sparkrules.data.read_record import ReadRecord
from sparkrules.results.streams import Stream, Written
from sparkrules.results.tables import with_tests


@dataclass(frozen=True)
class Origin:
    """What `score`, `recommend` and `recover` must know of the run that made a result."""

    reading: ReadRecord = field(default_factory=ReadRecord)
    #: None for rules from a table that does not show it.
    transactions: int | None = None
    exclude: tuple[str, ...] = ()
    alpha: float = 0.05
    #: Whether the rules passed the tests of `strict`, and whether those allowed for the size of baskets.
    strict: bool = False
    size_adjusted: bool = False
    #: Of a basis, as a fraction such as "2/3", which a float would not keep exactly.
    min_confidence: str | None = None


class _Table:
    """Reads rows that were written back when they are first needed."""

    def __set__(self, record: ResultRecord, content: pa.Table | Stream | Written) -> None:
        vars(record)["table"] = content

    def __get__(self, record: ResultRecord | None, _: type) -> pa.Table:
        if record is None:
            return self
        if isinstance(record.content, Written):
            record.table = record.content.read()
        return record.content


@dataclass(eq=False, repr=False)
class ResultRecord:
    #: The rows. Item lists may be dictionary-encoded here; `to_arrow` gives plain ones.
    table: pa.Table
    #: For people to read. No code steers by it.
    summary: dict[str, Any]
    options: dict[str, Any]
    levels: list[dict[str, Any]] = field(default_factory=list)
    #: More tables that belong to the result: `closed` (`items`, `count`) and `taxonomy` (`child`, `parent`).
    extras: dict[str, pa.Table] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)
    kind: ClassVar[str]

    @property
    def content(self) -> pa.Table | Stream | Written:
        """What `table` was given. A stream is written before a user sees the result."""
        return vars(self)["table"]

    def __len__(self) -> int:
        return len(self.content)

    @classmethod
    def of(cls, record: ResultRecord) -> Self:
        return cls(record.content, *(getattr(record, entry.name) for entry in fields(ResultRecord)[1:]))

    def stored(self) -> tuple[dict[str, Any], dict[str, pa.Table]]:
        """The JSON values and the tables that result folders and `spark.ml` models keep."""
        facts = {"kind": self.kind, "options": self.options, "summary": self.summary, "levels": self.levels}
        return {**facts, "origin": asdict(self.origin)}, {self.kind: self.table, **self.extras}

    @classmethod
    def restored(cls, facts: dict[str, Any], tables: dict[str, pa.Table]) -> Self:
        summary, options, extras = facts["summary"], facts["options"], dict(tables)
        table = extras.pop(cls.kind)
        if stored := facts.get("origin"):
            typed = {"reading": ReadRecord(**stored["reading"]), "exclude": tuple(stored["exclude"])}
            origin = Origin(**stored | typed)
        else:
            origin = _origin_of_version_1(summary, options)
            table = with_tests(table) if cls.kind == "rules" and "redundancy" in options else table
        return cls(table, summary, options, facts["levels"], extras, origin)


ResultRecord.table = _Table()  # Not in the class, where it would pass for a default.


def _origin_of_version_1(summary: dict[str, Any], options: dict[str, Any]) -> Origin:
    source = summary.get("input", {})
    given = {"ignore_case": True} if options.get("ignore_case") else {}
    return Origin(
        ReadRecord(given, source.get("encoding"), source.get("ranges")),
        source.get("transactions"),
        tuple(options.get("exclude") or ()),
        options.get("alpha", 0.05),
        min_confidence=summary.get("min_confidence"),
    )
