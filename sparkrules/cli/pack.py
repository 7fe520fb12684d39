"""The `pack` command, which takes no data."""

from typing import Any

from sparkrules.cli.declared_command import DeclaredCommand
from sparkrules.cli.progress import showing_progress
from sparkrules.cli.streams import say
from sparkrules.options import values
from sparkrules.options.common import QuietOptions
from sparkrules.options.declarations import Options, flag, option
lazy from sparkrules.deploy import archive


class PackOptions(QuietOptions):
    """Packing"""

    python: str | None = option(
        values.text,
        "COMMAND",
        "The workers' Python, of the same version as this one. Default: python3.X on their PATH.",
    )


class ArchiveOptions(Options):
    """Output"""

    output: str = option(values.text, "FILE", "The .tar.gz file to write.", "env.tar.gz")
    overwrite: bool = flag("Replace an existing file.")


def pack(options: dict[str, Any], output: ArchiveOptions) -> None:
    """Pack sparkrules and its dependencies for Spark's executors.

    Send the archive with `spark-submit --archives env.tar.gz#environment`, and set PYSPARK_PYTHON to
    ./environment/bin/python. Pack on the system and processor type that the workers have.
    """
    parsed = PackOptions.parse(options)
    with showing_progress(parsed.quiet):
        archive.pack(output.output, parsed.python, output.overwrite)
    if not parsed.quiet:
        say(f"Wrote {output.output}.")


command = DeclaredCommand(pack, (), PackOptions, ArchiveOptions)
