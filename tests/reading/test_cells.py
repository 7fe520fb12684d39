import csv
import io
import random
from contextlib import suppress
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparkrules.errors import InputError
from sparkrules.reading.formats.cells import split, split_blocks
from tests.reading.inputs import text

seeded = settings(derandomize=True, deadline=None, max_examples=150)


def cells_of(written, separator=","):
    lines = written.encode().splitlines(keepends=True)
    whole, by_line = (
        [row for rows in split_blocks(blocks, separator, "x", 0) for row in rows.to_lists()]
        for blocks in ([b"".join(lines)], lines)
    )
    assert whole == by_line
    return whole


@seeded
@given(
    st.lists(st.lists(st.text('aé ,;"\n', max_size=5), min_size=1, max_size=4), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_comes_back(rows, separator, quoting):
    assert cells_of(text(rows, separator, quoting=quoting), separator) == [
        [cell.strip() for cell in row] for row in rows
    ]


@seeded
@given(st.text('a ,"\n', max_size=14))
def test_any_text_is_refused_or_split_where_the_csv_module_splits_it(written):
    expected = [len(row) or 1 for row in csv.reader(io.StringIO(written + "\n"), skipinitialspace=True)]
    with suppress(InputError):
        assert list(map(len, cells_of(written + "\n"))) == expected


def test_quotes_inside_a_cell_are_plain():
    assert cells_of('12" pizza,"Best" tea, "a,b" ,7"\n') == [['12" pizza', '"Best" tea', "a,b", '7"']]


def test_spaces_split_outside_quotes():
    assert cells_of(' a  "b c"\td\n\n', " ") == [["a", "b c", "d"], []]


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("seed", range(20))
def test_cells_and_quotes_at_every_place_of_the_scanner_s_window(separator, seed):
    rng = random.Random(seed)

    def cell():
        return "x" + "".join(rng.choices('aaaaaaaaaé ,"\n', k=rng.choice([0, 3, 7, 15, 62, 130]))) + "x"

    rows = [[cell() for _ in range(rng.randint(1, 5))] for _ in range(30)]
    assert cells_of(text(rows, separator), separator) == rows


def test_a_row_after_trailing_blanks_is_placed_on_its_own_line():
    rows, _ = split(b"a b  \n\n c d \n", " ", "x", 0)
    assert rows.place(2) == "x, line 3"


@pytest.mark.parametrize("distinct", [3, 5000])
def test_a_column_tells_apart_texts_that_differ_in_one_byte_or_in_length(distinct):
    rng = random.Random(distinct)
    names = ["".join(rng.choices("ab", [9, 1], k=rng.randint(1, 26))) for _ in range(distinct)]
    column = [name for _ in range(4000) for name in [rng.choice(names)] * rng.randint(1, 3)]
    rows, _ = split("".join(f"1,{name}\n" for name in column).encode(), ",", "x", 0)
    coded, runs = rows.column(1), rows.runs(1)
    assert coded.names.to_pylist() == list(dict.fromkeys(column))
    assert runs.names.to_pylist() == [name for name, _ in groupby(column)]
    assert coded.to_arrow().to_pylist() == runs.to_arrow().to_pylist() == column
