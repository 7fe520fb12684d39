"""Any input to transactions in this process's memory."""

import csv
import gzip
import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sparkrules.counting.embedded import Transactions
from sparkrules.errors import InputError
from sparkrules.options.common import ReadOptions
from sparkrules.reading.names import build_vocabulary, encode_baskets
from sparkrules.running import Run


def read_transactions(data: Any, options: ReadOptions, run: Run) -> Transactions:
    source = "Python data"
    if isinstance(data, str | os.PathLike):
        source = str(data)
        try:
            with (gzip.open if source.endswith(".gz") else open)(source, "rt", encoding="utf-8-sig") as file:
                lines = [line.strip() for line in file if line.strip()]
        except (OSError, EOFError) as error:
            raise InputError(f"Cannot read {source}: {error}") from None
        baskets = pc.ascii_split_whitespace(pa.array(lines)) if ".dat" in source else pa.array(list(csv.reader(lines)))
    else:
        baskets = pa.array([list(basket) for basket in data])
    raw_names = pc.unique(baskets.flatten())
    vocabulary, ids, notes = build_vocabulary(raw_names, options)
    summary = {"source": source, "layout": "baskets", "notes": notes}
    return Transactions(encode_baskets(baskets, raw_names, ids), vocabulary, summary)
