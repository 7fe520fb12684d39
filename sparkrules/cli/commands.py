"""The commands. Each docstring is the command's help."""

import gc
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import click
lazy import pyarrow as pa

import sparkrules
from sparkrules.cli import pack
from sparkrules.cli.declared_command import DeclaredCommand
from sparkrules.cli.progress import showing_progress
from sparkrules.cli.streams import emit, say
from sparkrules.core.machine import usable_cores
from sparkrules.errors import InputError
from sparkrules.options import commands as declared
from sparkrules.options.common import InputOptions, QuietOptions, RunOptions
from sparkrules.options.declarations import Options
from sparkrules.options.output import AlertOptions, DescriptionOptions, OutputOptions, PageOptions
lazy from sparkrules import Result, Rules
lazy from sparkrules.api.engine_choice import prepare_for_uris, uses_spark
lazy from sparkrules.cli.output import destination_of, prints_a_preview, show
lazy from sparkrules.core.budget import charging_from_here
lazy from sparkrules.data import description
lazy from sparkrules.results.display.previews import description_lines

Given = dict[str, Any]

CHANGED_EXIT_CODE = 4


class Program(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)  # In the order of use, not of the alphabet.


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(sparkrules.__version__, message="sparkrules %(version)s")
def program() -> None:
    """Find the few association rules that are real and not redundant.

    Start with `sparkrules mine baskets.csv`. Each command has its own --help.
    """


def command(
    *arguments: str, options: type[Options], output: type[Options] = OutputOptions
) -> Callable[[Callable[..., None]], None]:
    return lambda function: program.add_command(DeclaredCommand(function, arguments, options, output))


@command("input", options=declared.MineOptions)
def mine(data: str, options: Given, output: OutputOptions) -> None:
    """Find significant, non-redundant rules.

    INPUT is a file, a folder of part files, a quoted glob, or - for standard input. No option is needed.
    """
    _deliver(lambda: sparkrules.mine(data, **options), options, output, data)


@command("result", options=QuietOptions)
def themes(result: str, options: Given, output: OutputOptions) -> None:
    """Group saved rules into themes: sets of items that go together.

    RESULT is a folder from `sparkrules mine -o FOLDER`.
    """
    _deliver(lambda: _load_rules(result).themes(), options, output, None, result)


@command("input", options=declared.ExplainOptions)
def explain(data: str, options: Given, output: OutputOptions) -> None:
    """Test one rule of your own, and say whether it holds."""
    _deliver(lambda: sparkrules.explain(data, **options), options, output, data)


@command("input", "[second]", options=declared.CompareOptions, output=AlertOptions)
def compare(first: str, second: str | None, options: Given, output: AlertOptions) -> None:
    """Say what changed between two periods or segments.

    Give two inputs, or one with --split.
    """
    comparison = _deliver(lambda: sparkrules.compare(first, second, **options), options, output, first, second=second)
    if output.fail_on_change and comparison.changed:
        raise click.exceptions.Exit(CHANGED_EXIT_CODE)


@command("input", options=declared.ItemsetOptions)
def itemsets(data: str, options: Given, output: OutputOptions) -> None:
    """Find frequent, closed or maximal itemsets, or generators.

    It needs --min-support or --min-count; `forecast` helps to choose one.
    """
    _deliver(partial(sparkrules.itemsets, data, **options), options, output, data, streams=True)


@command("input", options=declared.BasisOptions)
def basis(data: str, options: Given, output: OutputOptions) -> None:
    """Find rules by support and confidence, or a basis of them.

    It needs --min-support or --min-count; `forecast` helps to choose one.
    """
    _deliver(partial(sparkrules.basis, data, **options), options, output, data, streams=True)


@command("result", options=declared.RecoverOptions)
def recover(result: str, options: Given, output: OutputOptions) -> None:
    """Rebuild every rule from a saved basis.

    RESULT is a folder from `sparkrules basis -o FOLDER`. The transactions are not needed.
    """
    _deliver(lambda **to: _load_rules(result).recover(**options, **to), options, output, None, result, streams=True)


@command("input", options=declared.ForecastOptions)
def forecast(data: str, options: Given, output: OutputOptions) -> None:
    """Tell how many rules each support and confidence would give."""
    _deliver(lambda: sparkrules.forecast(data, **options), options, output, data)


@command("input", options=declared.EvaluateOptions)
def evaluate(data: str, options: Given, output: OutputOptions) -> None:
    """Compare the redundancy modes on hold-out data."""
    _deliver(lambda: sparkrules.evaluate(data, **options), options, output, data)


@command("result", "input", options=declared.ScoreOptions)
def score(result: str, data: str, options: Given, output: OutputOptions) -> None:
    """Recount saved rules on other data.

    RESULT is a folder from `mine` or `basis` with -o FOLDER.
    """
    _deliver(lambda: _load_rules(result).score(data, **options), options, output, data, result)


@command("result", "input", options=declared.RecommendOptions)
def recommend(result: str, data: str, options: Given, output: OutputOptions) -> None:
    """Suggest items that each basket lacks, from saved rules.

    RESULT is a folder from `mine` or `basis` with -o FOLDER.
    """
    _deliver(
        lambda **to: _load_rules(result).recommend(data, **options, **to), options, output, data, result, streams=True
    )


@command("result", options=QuietOptions, output=PageOptions)
def report(result: str, options: Given, output: PageOptions) -> None:
    """Write a saved result as one HTML page that works offline."""
    with _working(options, result, output.output):
        sparkrules.load(result).report(str(output.output), overwrite=output.overwrite)
    if not options.get("quiet"):
        say(f"Wrote {output.output}.")


@command("input", options=InputOptions, output=DescriptionOptions)
def describe(data: str, options: Given, output: DescriptionOptions) -> None:
    """Show how the input is read: layout, rows, items, sizes."""
    with _working(options), sparkrules.read(data, **options) as dataset:
        facts = description.describe(dataset)
    emit(line + "\n" for line in ([json.dumps(facts)] if output.format == "jsonl" else description_lines(facts)))


program.add_command(pack.command)


def _load_rules(path: str) -> Rules:
    result = sparkrules.load(path)
    if not isinstance(result, Rules):
        raise InputError(f"{path} holds {result.kind}, not rules. Save rules with `mine` or `basis` and -o FOLDER.")
    return result


class _HidePandas:
    """Arrow imports pandas if it can, which takes longer than mining a small file. Only Spark needs it."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("The command line does not load pandas.", name=name)


@contextmanager
def _working(options: Given, *results: Any) -> Iterator[None]:
    with showing_progress(bool(options.get("quiet"))):
        own_process = click.get_current_context().obj
        running = InputOptions.parse({name: options.get(name) for name in RunOptions.declarations()})
        if uses_spark(None, running):
            prepare_for_uris(results, running)
        elif own_process:
            sys.meta_path.insert(0, _HidePandas())
        if own_process:
            pa.set_cpu_count(min(pa.cpu_count(), running.threads or usable_cores()))  # Arrow knows of no CPU quota.
            gc.freeze()
            gc.enable()
        yield


def _deliver[Answer: Result[Any]](
    compute: Callable[..., Answer],
    options: Given,
    output: OutputOptions,
    data: str | None = None,
    result: str | None = None,
    second: str | None = None,
    streams: bool = False,
) -> Answer:
    """With `streams`, `compute` takes `output` and `overwrite`, and can write its result as it makes it."""
    with _working(options, result, output.output):
        destination = destination_of(output, [data, second, options.get("taxonomy")])
        streams = streams and prints_a_preview(output)
        with charging_from_here():
            answer = compute(output=output.output, overwrite=output.overwrite) if streams else compute()
        if not streams:
            destination.deliver(answer)
    show(answer, output, quiet=bool(options.get("quiet")))
    return answer
