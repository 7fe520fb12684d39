"""Makes click commands out of the option declarations, with help in sections and `--config`."""

import inspect
import tomllib
from collections.abc import Callable, Sequence
from dataclasses import fields
from fractions import Fraction
from itertools import starmap
from pathlib import Path
from typing import Any

import click

from sparkrules.errors import InputError
from sparkrules.options.declarations import Declaration, Options, dashed

_LAST_SECTIONS = ["Reading", "Output", "Running"]
#: Two ways to say one thing: either, when typed, replaces both in a configuration file.
_ALTERNATIVES = ({"min_count", "min_support"}, {"master", "remote"}, {"header", "no_header"}, {"top", "per_item"})


class DeclaredCommand(click.Command):
    """Calls `function(*arguments, options, output)`, with the plain values for the API and the parsed output options.

    Click only splits the words. The declarations parse every value, so Python and TOML get the same messages.
    An argument in square brackets may be left out.
    """

    def __init__(
        self, function: Callable[..., None], arguments: Sequence[str], options: type[Options], output: type[Options]
    ) -> None:
        self.function, self.arguments, self.options, self.output = function, arguments, options, output
        super().__init__(function.__name__, {"allow_extra_args": True}, help=inspect.getdoc(function))

    def get_params(self, context: click.Context) -> list[click.Parameter]:
        """Made on first use, since a run needs those of one command only."""
        self.params = self.params or [
            *(click.Argument([name.strip("[]")], required=False, metavar=name.upper()) for name in self.arguments),
            *starmap(_click_option, (self.options.declarations() | self.output.declarations()).items()),
            click.Option(["--config"]),
        ]
        return super().get_params(context)

    def invoke(self, context: click.Context) -> None:
        if context.args:
            raise click.UsageError(
                f"Got an extra argument, {context.args[0]!r}. Put quotes around a glob or a name with spaces.", context
            )
        typed = {name: value for name, value in context.params.items() if value not in (None, ())}
        given = _configured(typed.pop("config"), typed) if "config" in typed else typed
        if given.get("table") and "input" in self.arguments:
            if given.get("engine") == "local":
                raise InputError("--table is in Spark's catalogue, so it does not go with --engine local.")
            given = {"input": None, **given, "engine": "spark"}
        for name in self.arguments:
            optional = name.startswith("[") or (name == "input" and given.get("table"))
            if not optional and not isinstance(given.get(name), str):
                raise click.UsageError(f"Missing argument {name.upper()}.", context)
        arguments = [given.pop(name.strip("[]"), None) for name in self.arguments]
        output = self.output.parse({name: given.pop(name, None) for name in self.output.declarations()})
        self.options.parse(given)  # A mistake is refused before anything heavy loads.
        self.function(*arguments, given, output)

    def format_options(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        sections = _help_sections([*self.options.__mro__, *self.output.__mro__])
        sections.setdefault("Running", []).extend(
            [
                ("--config FILE", "A TOML file of options. Those typed here win, and --no-FLAG turns a flag off."),
                ("-h, --help", "Show this help."),
            ]
        )
        for title in sorted(sections, key=lambda title: _LAST_SECTIONS.index(title) if title in _LAST_SECTIONS else -1):
            with formatter.section(title):
                formatter.write_dl(sections[title], col_max=24)


def _spellings(name: str) -> list[str]:
    return ["-o", "--output"] if name == "output" else [dashed(name)]


def _click_option(name: str, declaration: Declaration) -> click.Option:
    if name in ("header", "no_header"):  # Each turns the other off.
        return click.Option([dashed(name)], is_flag=True, default=None)
    if declaration.metavar is None:
        return click.Option([f"{dashed(name)}/{dashed('no_' + name)}"], default=None)
    return click.Option(_spellings(name), multiple=declaration.repeatable)


def _help_sections(classes: list[type]) -> dict[str, list[tuple[str, str]]]:
    """The rows of help under the docstring of the class that declares each option."""
    sections: dict[str, list[tuple[str, str]]] = {}
    # A class may withdraw an option that it inherits.
    listed = {entry.name for entry in fields(classes[0]) if not entry.metadata}
    for owner in classes:
        for entry in fields(owner) if issubclass(owner, Options) else ():
            if entry.metadata and entry.name in inspect.get_annotations(owner) and entry.name not in listed:
                listed.add(entry.name)
                row = _help_row(entry.name, entry.metadata["declaration"], entry.default)
                sections.setdefault(str(owner.__doc__), []).append(row)
    return sections


def _help_row(name: str, declaration: Declaration, default: Any) -> tuple[str, str]:
    text = declaration.help
    if declaration.repeatable:
        text += " Repeatable."
    elif declaration.metavar and default is not None and "Default" not in text:
        text += f" Default: {f'{float(default):g}' if isinstance(default, Fraction) else default}."
    return f"{', '.join(_spellings(name))} {declaration.metavar or ''}".rstrip(), text


def _configured(path: str, typed: dict[str, Any]) -> dict[str, Any]:
    try:
        stored = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read --config {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"--config {path} is not TOML in UTF-8: {error}.") from None
    replaced = {*names for names in _ALTERNATIVES if names & typed.keys()}
    named = {name.replace("-", "_"): value for name, value in stored.items()}
    return {name: value for name, value in named.items() if name not in replaced} | typed
