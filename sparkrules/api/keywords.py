"""What every public function shares: a signature and docstring that list each keyword, and errors in Python's words."""

import inspect
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import fields
from fractions import Fraction
from functools import wraps
from typing import Any, Literal, get_args

from sparkrules.core.scrubbing import without_secrets
from sparkrules.errors import SparkrulesError
from sparkrules.options.declarations import Options
from sparkrules.options.output import WriteOptions
from sparkrules.options.spelling import python_spelling

#: A path, lists, a pandas, Polars, Arrow or Spark table, a matrix, or a data set. Few of them share a type.
Data = Any
Location = str | os.PathLike[str]
#: One item or several. In a table, `column=*` stands for all of a column's.
Items = str | int | Sequence[str | int]
#: Text such as "1%" or "1/3" is a number too.
Number = float | Fraction | str
#: Names of more measures, in a list or with commas between them.
Also = str | Sequence[str] | None
Adjust = Literal["auto", "size", "none"]
Measure = Literal["fisher", "confidence", "lift", "leverage", "chi2"]
Limit = int | Literal["all"]


def public[**Arguments, Answer](
    options: type[Options] = Options, *more: type[Options]
) -> Callable[[Callable[Arguments, Answer]], Callable[Arguments, Answer]]:
    """Marks a public function that takes these options.

    The keywords that many functions share arrive as `**shared: Unpack[SomeKeywords]`, which editors and type checkers
    spell out. This spells them out for `help` and `inspect` too.
    """

    def decorate(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
        @wraps(function)
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
            try:
                return function(*arguments, **keywords)
            except SparkrulesError as error:
                error.args = (python_spelling(without_secrets(error.command_line_message)),)
                raise

        call.__signature__ = _full_signature(function, options)  # type: ignore[attr-defined]
        call.__doc__ = _full_docstring(inspect.getdoc(function) or "", [*more, options])
        return call

    return decorate


def given(arguments: dict[str, Any], *positional: str) -> dict[str, Any]:
    """The options among a public function's `locals()`, but for those that say where the result goes."""
    others = ("self", "shared", *WriteOptions.declarations(), *positional)
    keywords = {name: value for name, value in arguments.items() if name not in others}
    return keywords | arguments.get("shared", {})


def _full_signature(function: Callable[..., Any], options: type[Options]) -> inspect.Signature:
    signature = inspect.signature(function)
    parameters = dict(signature.parameters)
    if shared := parameters.pop("shared", None):
        defaults = {entry.name: entry.default for entry in fields(options)}
        for name, kind in get_args(shared.annotation)[0].__annotations__.items():
            parameters[name] = inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name], annotation=kind
            )
    return signature.replace(parameters=list(parameters.values()))


def _full_docstring(docstring: str, options: list[type[Options]]) -> str:
    """Adds the declared help of each option that the docstring does not describe."""
    described = {name for line in docstring.splitlines() for name in line.split(", ")}
    entries = [
        f"{name}\n{textwrap.indent(python_spelling(declaration.help), '    ')}\n"
        for each in options
        for name, declaration in each.declarations().items()
        if name not in described
    ]
    others = "".join(["Other Parameters\n----------------\n", *entries, "\n"]) if entries else ""
    return docstring.replace("Returns\n-------\n", others + "Returns\n-------\n", 1)
