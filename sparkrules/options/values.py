"""Parsers for option values. Each takes typed text or a Python value, and raises ValueError with what it expects."""

import math
import os
import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from numbers import Integral
from typing import Any

_UNITS = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}


def exact(value: Any) -> Fraction:
    """The decimal that the user typed, with no binary rounding."""
    if isinstance(value, str) and value.endswith("%"):
        return exact(value[:-1]) / 100
    try:
        if math.isfinite(rounded := float(Fraction(value) if "/" in str(value) else value)):
            return Fraction(str(value)) if rounded else Fraction(0)
    except TypeError, ValueError, ArithmeticError:
        pass
    raise ValueError("a number")


def number(value: Any) -> float:
    return float(exact(value))


def bounded(
    expected: str, holds: Callable[[Fraction], bool], kind: Callable[[Fraction], Any] = Fraction
) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        try:
            if holds(parsed := exact(value)):
                return kind(parsed)
        except ValueError:
            pass
        raise ValueError(expected)

    return parse


share = bounded("a share from 0 to 1, such as 0.8 or 80%", lambda x: 0 <= x <= 1)
open_share = bounded("a share above 0 and below 1", lambda x: 0 < x < 1, float)
ratio = bounded("a number from 0 up", lambda x: x >= 0)
log_p = bounded("the natural log of a p-value, which is 0 or less, such as -20", lambda x: x <= 0, float)
positive = bounded("a whole number from 1 up", lambda x: 1 <= x < 2**62 and x.denominator == 1, int)
natural = bounded("a whole number from 0 up", lambda x: 0 <= x < 2**62 and x.denominator == 1, int)
several = bounded("a whole number from 2 up", lambda x: 2 <= x < 2**62 and x.denominator == 1, int)


def positive_or_all(value: Any) -> int | str:
    try:
        return "all" if value == "all" else positive(value)
    except ValueError as error:
        raise ValueError(f"{error}, or all") from None


def each_level(parse: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    def parse_levels(value: Any) -> tuple[Any, ...]:
        return tuple(parse(part) for part in parts(value) or [None])

    return parse_levels


def point(value: Any) -> tuple[Fraction, Fraction]:
    try:
        support, confidence = (share(part) for part in parts(value))
        if support and confidence:
            return support, confidence
    except ValueError:
        pass
    raise ValueError("a support and a confidence, each above 0 and at most 1, such as 0.01,0.5")


def byte_count(value: Any) -> int:
    """0 for what is no size."""
    typed = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]?)i?b?", str(value).strip().lower())
    return int(float(typed[1]) * _UNITS[typed[2]]) if typed else 0


def size(value: Any) -> int:
    if byte_count(value) < 2**20:
        raise ValueError("a size of at least 1MB, such as 500MB or 4GB")
    return byte_count(value)


def flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("true or false")
    return bool(value)


def text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike | Integral):
        raise ValueError("text")
    return str(value)


def condition_parts(value: str) -> tuple[str, str, str]:
    """The column, the operator and the value."""
    typed = re.fullmatch(r"\s*(\S.*?)\s*(!=|<>|<=|>=|==|=|<|>)\s*([^\s=<>].*?)\s*", value)
    if not typed or typed[1][-1] in "!<>=":
        raise ValueError("a column, one of = != < <= > >=, and a value, such as 'country = France'")
    return typed[1], {"==": "=", "<>": "!="}.get(typed[2], typed[2]), typed[3]


def condition(value: Any) -> str:
    condition_parts(text(value))
    return value


def cut_points(value: str) -> tuple[str, list[float]]:
    column, _, cuts = value.rpartition("=")
    points = [number(cut.strip()) for cut in cuts.split(",")]
    if not column.strip() or points != sorted(set(points)):
        raise ValueError
    return column, points


def bins(value: Any) -> int | str:
    try:
        return value if isinstance(value, str) and "=" in value and cut_points(value) else several(value)
    except ValueError:
        raise ValueError("a whole number from 2 up, or a column and rising cut points, such as age=12,30,50") from None


def anything(value: Any) -> Any:
    return value


def one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value

    return parse


def parts(value: Any) -> list[Any]:
    return value.split(",") if isinstance(value, str) else list(value) if isinstance(value, Iterable) else [value]
