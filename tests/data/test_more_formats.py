"""Workbooks, Parquet, JSON and YAML, in and out; and files that are damaged or far larger than they look."""

import random
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

import kbshell

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def rows(kb):
    return {row for relation in kb.base.store.relations.values() for row in relation.scan()}


def loaded(text, file):
    Path(file).write_text(text, "utf-8")
    return kbshell.load(file)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save("t.xlsx")
    return "t.xlsx"


def open_document(body):
    spaces = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table")
    )
    sheet = f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
    with zipfile.ZipFile("t.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest/>")
        package.writestr("content.xml", f"<office:document-content {spaces}>{sheet}</office:document-content>")
    return "t.ods"


def ods_row(*cells, rows=1, columns=1):
    kinds = {str: 'string" office:string-value', int: 'float" office:value'}
    values = [f'office:value-type="{kinds[type(cell)]}="{cell}"' if cell is not None else "" for cell in cells]
    inner = "".join(f'<table:table-cell table:number-columns-repeated="{columns}" {value}/>' for value in values)
    return f'<table:table-row table:number-rows-repeated="{rows}">{inner}</table:table-row>'


def test_the_cells_of_a_workbook_keep_their_types():
    first = [None, " ann ", "7", 2.0, date(2021, 3, 25), datetime(2021, 3, 25), True, "25.03.2021", time(9, 30)]
    second = [None, "#N/A", "007", 0.1, None, datetime(2021, 3, 25, 9), False, None, timedelta(hours=26)]
    kb = kbshell.load(workbook(S=[["Staff"], [], [None, *"abcdefgh"], first, [], second]))
    one = "ann", "7", 2, "2021-03-25", "2021-03-25T00:00:00", "true", "2021-03-25", "09:30:00"
    assert rows(kb) == {one, ("#N/A", "007", 0.1, "null", "2021-03-25T09:00:00", "false", "null", "26:00:00")}
    assert str(kb.base.store.source_of(kbshell.Struct("t", one))) == "t.xlsx:4"


def test_a_workbook_is_laid_out_and_declared_like_any_table():
    file = workbook(S=[["code", "n"], [250.1, "4"], ["V10", 5], [7, "NA"], ["Total", 9]])
    with pytest.raises(kbshell.ReadError, match="t.xlsx:5:1: this `Total` row"):
        kbshell.load(file)
    kb = kbshell.KnowledgeBase()
    kb.add("relation t(code: text, n: integer).")
    kb.load(file, footer=1, missing="NA")
    assert rows(kb) == {("250.1", 4), ("V10", 5), ("7", "null")}


def test_a_utility_grid_in_a_workbook():
    kb = kbshell.load(workbook(S=[[None, "rain", "sun"], ["go", 0.125, None]]), utility="m")
    assert rows(kb) == {("m", "go", "rain", 0.125)}


def test_one_of_several_sheets_has_to_be_named():
    file = workbook(Jan=[["a", "b"], [1, 2]], Feb=[["a", "b"], [3, 4]], Empty=[])
    with pytest.raises(kbshell.ReadError, match='`sheet: "Jan"` or `sheet: "Feb"`$'):
        kbshell.load(file)
    kb = kbshell.load(file, sheet="Jan")
    kb.load(file, sheet="Feb")
    assert kb.holds("jan(1, 2), feb(3, 4)")
    with pytest.warns(kbshell.KBWarning, match="`Notes`"):
        assert rows(kbshell.load(workbook(Jan=[["a", "b"], [1, 2]], Notes=[["By Ann"]]))) == {(1, 2)}


def test_a_formula_with_no_value_on_another_sheet_does_not_matter():
    assert rows(kbshell.load(workbook(A=[["a"], [1]], B=[["n"], ["=A!A2"]]), sheet="A")) == {(1,)}


def test_an_open_document_sheet_with_its_usual_empty_rows():
    body = ods_row("a", "b") + ods_row("x", 1) + ods_row(None, rows=1_048_000, columns=16_384)
    assert rows(kbshell.load(open_document(body))) == {("x", 1)}


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save("t.xlsx")
    return "t.xlsx"


def tightly_packed():
    with zipfile.ZipFile(workbook(S=[["a"]]), "a", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/more.xml", b" " * (60 << 20))
    return "t.xlsx"


def one_text_in_every_cell():
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 3000)
    return "t.xlsx"


def written(file, contents):
    Path(file).write_bytes(contents)
    return file


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
REFUSED = {
    "a far cell": (far_cell, 0, "row 1,048,576 and column 16,384"),
    "a zip bomb": (tightly_packed, 0, "unpacks to 60 MB"),
    "a shared text": (one_text_in_every_cell, 0, "unpacks to"),
    "a repeated text": (lambda: open_document(ods_row("x" * 30_000, rows=10**6)), 0, "unpacks to"),
    "repeated cells": (lambda: open_document(ods_row("x", rows=10**6, columns=10**4)), 0, "repeated cells"),
    "no value": (lambda: workbook(S=[["a", "b"], [1, "=A2+1"]]), 2, "formula in B2 has never been calculated"),
    "no workbook": (lambda: written("t.xlsx", b"a,b\n"), 0, "cannot be read as a workbook"),
    "no Parquet": (lambda: written("t.parquet", b"PAR1"), 0, "cannot be read as Parquet"),
    "an alias bomb": (lambda: written("t.yaml", ALIASES.encode()), 18, "aliases"),
    "an alias of itself": (lambda: written("t.yaml", b"&a [*a]"), 1, "anchor `&a`"),
    "a tag": (lambda: written("t.yaml", b"a: 1\nb: !!python/name:len\n"), 2, "tag `!!python/name:len`"),
    "deep YAML": (lambda: written("t.yaml", b"[" * 100_000), 1, "nest"),
    "bad YAML": (lambda: written("t.yaml", b"a: 1\n\tb: 2\n"), 2, "not YAML"),
    "a YAML key twice": (lambda: written("t.yaml", b"a: 1\na: 2\n"), 2, "`a` is in this object twice"),
    "a JSON key twice": (lambda: written("t.json", b'[{"a": 1},\n{"a": 1, "a": 2},\n{}]'), 2, "twice"),
    "deep JSON": (lambda: written("t.json", b"[" * 100_000), 1, "nested"),
    "bad JSON": (lambda: written("t.json", b'{"a": 1,\n"b" 2}'), 2, "JSON"),
    "JSON Lines": (lambda: written("t.json", b"{}\n{}\n"), 2, "`.jsonl`"),
    "infinity": (lambda: written("t.json", b'[{"a": "}{"},\n{"a": Infinity}]'), 2, "column `a`, `inf`"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_an_error_with_its_place(name):
    make, line, message = REFUSED[name]
    with pytest.raises(kbshell.ReadError, match=message) as raised:
        kbshell.load(file := make())
    assert raised.value.source[:2] == (file, line)


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_damage_anywhere_gives_facts_or_an_error(suffix):
    kb, draw = kbshell.KnowledgeBase(), random.Random(0)
    kb.add("p(ann, 1, 0.5). p(bob, 2, null).")
    whole, refused = kb.ask("p(A, B, C)").export(suffix), 0
    for i in range(100):
        place = draw.randrange(len(whole))
        try:
            kbshell.load(written(f"t{i}{suffix}", whole[:place] + draw.randbytes(3) + whole[place + 3 :]))
        except kbshell.ReadError:
            refused += 1
    assert refused > 20


def test_the_types_of_parquet():
    columns = {
        "small": pa.array([1, -2], pa.int8()),
        "large": pa.array([2**63 - 1, None]),
        "single": pa.array([0.1, float("nan")], pa.float32()),
        "double": pa.array([2.0, 0.1]),
        "amount": pa.array([Decimal("1.50"), None]),
        "text": pa.array(["7", ""]),
        "category": pa.array(["a", None]).dictionary_encode(),
        "on": pa.array([date(2021, 3, 25), None]),
        "at": pa.array([1, None], pa.timestamp("ns")),
        "blob": pa.array([b"\xff", None]),
    }
    parquet.write_table(pa.table(columns), "t.parquet", row_group_size=1)
    assert rows(kbshell.load("t.parquet")) == {
        (1, 2**63 - 1, 0.1, 2, 1.5, "7", "a", "2021-03-25", "1970-01-01T00:00:00.000000001", "ff"),
        (-2, "null", "null", 0.1, "null", "", "null", "null", "null", "null"),
    }
    parquet.write_table(pa.table({"a": [[{"x": 1.0}, {"x": float("nan")}]]}), "t.parquet")
    assert kbshell.load("t.parquet").holds("t([[x = 1], [x = null]])")


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Oslo"])
@pytest.mark.parametrize("step", [timedelta(1), timedelta(seconds=1), timedelta(microseconds=1)])
def test_timestamps_in_parquet_are_those_that_python_gives(zone, step):
    draw = random.Random(0)
    moments = [datetime(1969, 12, 1) + step * draw.randrange(10**6) for _ in range(50)] + [datetime(2021, 3, 25), None]
    parquet.write_table(table := pa.table({"at": pa.array(moments, pa.timestamp("us", zone))}), "t.parquet")
    kb = kbshell.KnowledgeBase()
    kb.add_rows("t", table)
    assert rows(kbshell.load("t.parquet")) == rows(kb)


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
def test_a_long_sheet_gives_what_a_short_one_would(monkeypatch):
    file = workbook(
        S=[[*"abcde"], *([f" é{i}", i / 4, i or None, i or "7", f"x\n{i}" if i % 2 else None] for i in range(50))]
    )
    expected = rows(kbshell.load(file))
    monkeypatch.setattr("kbshell.kb.formats.workbook.COLUMN_ROWS", 2)
    assert rows(kbshell.load(file)) == expected


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    for module in ("parquet", "parquet_writer"):
        monkeypatch.delitem(sys.modules, f"kbshell.kb.formats.{module}", raising=False)
    for attempt in (lambda: loaded("", "t.parquet"), lambda: kbshell.KnowledgeBase().ask("X = 1").export(".parquet")):
        with pytest.raises(kbshell.KBError, match=r"needs pyarrow; .*kbshell\[parquet\]"):
            attempt()


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_answers_load_again_as_they_were(suffix):
    texts = ["=1+1", "007", "@x", "a\tb\nc", "Köln", "http://example.invalid", "_x0041_"]
    given = {(text, i, 0.30000000000000004 + i, "true") for i, text in enumerate(texts)} | {("null",) * 4}
    kb = kbshell.KnowledgeBase()
    kb.add_rows("p", given)
    contents = kb.ask("p(A, B, C, D)").export(suffix)
    assert rows(kbshell.load(written(f"t{suffix}", contents.encode() if type(contents) is str else contents))) == given


def test_other_programs_see_text_as_text():
    kb = kbshell.KnowledgeBase()
    kb.add("p('=1+1', 12345678901234567, '7'). p('12', 1, 7).")
    answers = kb.ask("p(A, B, C)")
    cells = list(openpyxl.load_workbook(written("t.xlsx", answers.export(".xlsx"))).active)[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [("=1+1", "s"), ("12345678901234567", "s"), ("7", "s")]
    assert parquet.read_table(written("t.parquet", answers.export(".parquet")))["A"].to_pylist() == ["12", "=1+1"]
    assert rows(kbshell.load("t.parquet")) == rows(kb)


def test_a_list_of_objects_is_a_table_and_anything_else_one_fact():
    for file in ("t.json", "t.yaml"):
        kb = loaded('[\n{"id": "7", "tags": [1.0, null]},\n{"on": "25/03/2021"}]', file)
        assert kb.holds("t('7', [1, null], null), t(null, null, '25/03/2021')")
        assert kb.base.store.source_of(kbshell.Struct("t", ("null", "null", "25/03/2021"))).line == 3
        assert loaded('{"a": [{"b": true}]}', file).holds("t([a = [[b = true]]])")
    assert loaded("[1, NaN]", "t.json").holds("t([1, null])")


def test_yaml_turns_no_word_or_code_into_something_else():
    kb = loaded("on: [NO, yes, 010, 12:30, 2021-03-25, '7', 7, 1e3, -.5, ~, True, !!str 5]\n200: ok\n", "t.yml")
    values = "['NO', yes, '010', '12:30', '2021-03-25', '7', 7, 1000, -0.5, null, true, '5']"
    assert kb.holds(f"t([on = {values}, '200' = ok])")


def test_yaml_with_aliases_and_several_documents():
    kb = loaded("a: &d {x: 1, y: 2}\nb: {<<: *d, y: 3}\n---\nc: 4\n---\n", "t.yaml")
    assert kb.holds("t([a = [x = 1, y = 2], b = [y = 3, x = 1]]), t([c = 4]), aggregate_all(count, t(_), 2)")


def test_parquet_keeps_nanoseconds_and_reads_nested_values_like_plain_ones():
    nested = pa.struct([("sizes", pa.list_(pa.float32())), ("by", pa.map_(pa.string(), pa.float32()))])
    columns = {
        "at": pa.array([1, 2], pa.time64("ns")),
        "took": pa.array([1, None], pa.duration("ns")),
        "parts": pa.array([{"sizes": [0.1], "by": [("k", 0.3)]}, None], nested),
        "blobs": [[b"a"], []],
    }
    parquet.write_table(pa.table(columns), "t.parquet")
    kb = kbshell.load("t.parquet")
    assert kb.holds("t('00:00:00.000000001', 1e-9, [sizes = [0.1], by = [k = 0.3]], ['61'])")
    assert kb.holds("t('00:00:00.000000002', null, null, [])")


def test_parquet_keeps_an_evenly_spaced_index_of_pandas():
    pandas.DataFrame({"sold": [5, 5]}, pandas.RangeIndex(2020, 2022, name="year")).to_parquet("t.parquet")
    assert rows(kbshell.load("t.parquet")) == {(5, 2020), (5, 2021)}


def test_damage_to_the_footer_of_a_parquet_file_does_not_end_the_process():
    parquet.write_table(pa.table({"a": [[1], None], "b": ["x", None]}), "t.parquet", 1, store_schema=False)
    whole, refused = Path("t.parquet").read_bytes(), 0
    for place in range(len(whole) - 8 - int.from_bytes(whole[-8:-4], "little"), len(whole)):
        Path("t.parquet").write_bytes(whole[:place] + bytes([whole[place] ^ 2]) + whole[place + 1 :])
        try:
            kbshell.load("t.parquet")
        except kbshell.KBError as error:
            refused += error.source.file == "t.parquet"
    assert refused > 100


def test_a_database_whose_schema_is_not_text_is_refused():
    with closing(sqlite3.connect("t.db")) as database:
        database.execute("create table t(a)")
    Path("t.db").write_bytes(Path("t.db").read_bytes().replace(b"CREATE TABLE", b"CREATE T\x80BLE"))
    with pytest.raises(kbshell.ReadError, match="cannot be read as an SQLite database"):
        kbshell.load("t.db")


def test_a_comment_that_holds_the_separator_is_not_the_header():
    kb = loaded("# Invented.\n# Taken by hand, in March\nname,age\nann,61\n", "t.csv")
    assert rows(kb) == {("ann", 61)} and kb.holds("t{age: 61}")


@pytest.mark.parametrize("amount", ["-12.34", "9999999999999.99", f"{2**64}00.00", f"-{2**62}.00"])
def test_a_wide_decimal_column_of_parquet_is_read_exactly(amount):
    column = pa.array([Decimal(amount), None, Decimal("0.07")], pa.decimal128(38, 2))
    parquet.write_table(pa.table({"a": column}), "t.parquet")
    assert {str(value) for (value,) in rows(kbshell.load("t.parquet"))} == {amount.removesuffix(".00"), "null", "0.07"}


def test_a_date_before_1900_is_not_taken_for_a_time_of_day():
    file = workbook(
        debts=[["who", "owes"], ["ann", -5]],
        shifts=[["who", "starts", "owes"], ["ann", time(0), -5]],
        lives=[["who", "born"], ["ann", date(1815, 12, 10)]],
    )
    assert rows(kbshell.load(file, sheet="shifts")) == {("ann", "00:00:00", -5)}
    with pytest.raises(kbshell.ReadError, match="t.xlsx:2.* B2 has a date before 1900"):
        kbshell.load(file, sheet="lives")
