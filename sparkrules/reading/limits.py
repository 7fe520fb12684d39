"""The stated limits of the input. Each is far above real use, and a file past one is nearly always misread."""

from sparkrules.errors import LimitError

MAX_ITEMS = 10_000_000
MAX_BASKET = 1_000_000
MAX_LINE = 32 << 20


def check_items(distinct: int) -> None:
    if distinct > MAX_ITEMS:
        raise LimitError(
            f"The input has more than {MAX_ITEMS:,} distinct items, which is the limit. "
            "If a column of ids is being read as items, name it with --id."
        )


def check_basket(size: int) -> None:
    if size > MAX_BASKET:
        raise LimitError(
            f"A basket has more than {MAX_BASKET:,} items, which is the limit. "
            "Check the line ends of the file, or the --transaction column."
        )


def check_line(size: int, source: str) -> None:
    if size > MAX_LINE:
        raise LimitError(
            f"{source} has a line of more than {MAX_LINE >> 20} MB, which is the limit. "
            "Check its line ends, and that every opening quote is closed."
        )
