"""No cell is misread: layouts, numbers and dates without a declaration, and tables that one governs."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pandas
import pytest

import kbshell
from kbshell.engine.files.tables import column_names
from kbshell.kb.formats import delimited

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


@pytest.fixture(params=[0, 10**9], ids=["numpy", "csv"])
def both_readers(request, monkeypatch):
    monkeypatch.setattr(delimited, "_LONG_TEXT", request.param)


def loaded(text, file="t.csv", declared="", **options):
    Path(file).unlink(missing_ok=True)
    Path(file).write_text(text, "utf-8")
    kb = kbshell.KnowledgeBase()
    kb.add(declared)
    kb.load(file, **options)
    return kb


def rows(kb):
    return {row for key, relation in kb.base.store.relations.items() if key[0] == "t" for row in relation.scan()}


READ = {
    "a margin note": ("a,b,,\nx,y,,\nz,w,,ask\nu,v,,\n", {("x", "y", "null"), ("z", "w", "ask"), ("u", "v", "null")}),
    "a late note": ("a,b,\n" + "x,1,\n" * 150 + "y,2,ask\n", {("x", 1, "null"), ("y", 2, "ask")}),
    "a blank heading over numbers": ("name,\nann,5\nbob,6\n", {("ann", 5), ("bob", 6)}),
    "a blank heading over a gap": ("name,\nann,n/a\nbob,6\n", {("ann", "n/a"), ("bob", "6")}),
    "a blank corner": (",a,b\nx,y,z\nu,v,w\n", {("x", "y", "z"), ("u", "v", "w")}),
    "R's header": ('"a","b"\n"x","p","q"\n"y","r","s"\n', {("x", "p", "q"), ("y", "r", "s")}),
    "R's header over one column": ('"a"\n"x",NA\n"y",3\n', {("x", "NA"), ("y", "3")}),
    "short rows": ("a,b,c\n1,2\n3\n4,5,6\n7\n", {(1, 2, "null"), (3, "null", "null"), (4, 5, 6), (7, "null", "null")}),
    "commas in a semicolon file": (
        "Name, V;Betrag, EUR\nKorn, H;1,50\nMoos, E;2,75\n",
        {("Korn, H", 1.5), ("Moos, E", 2.75)},
    ),
    "a title with a comma": ("Umsatz, März\n\nName;Betrag, EUR\nKorn;1,5\n", {("Korn", 1.5)}),
    "a last row that is as bare as others": ("a,b\nx,\ny,1\n\nz,\n", {("x", "null"), ("y", 1), ("z", "null")}),
    "versions": ("v\n3.1\n3.10\n", {("3.1",), ("3.10",)}),
    "codes with a comma": ("k;v\na;1,1\nb;1,10\n", {("a", "1,1"), ("b", "1,10")}),
    "zeros with a sign": ("k,v\na,0.0\nb,-0.0\n", {("a", 0), ("b", 0)}),
    "addresses": ("ip;load\n10.168.100.200;0,5\n", {("10.168.100.200", 0.5)}),
    "the smallest doubles": ("p\n2.2e-308\n5e-324\n", {(2.2e-308,), (5e-324,)}),
    "dates and times": (
        "on\n3/25/2021 2:05 PM\n3/4/2021 12:00 AM\n",
        {("2021-03-25T14:05:00",), ("2021-03-04T00:00:00",)},
    ),
    "dates that read two ways": ("on\n01/02/2021\n", {("01/02/2021",)}),
    "dates in two orders": ("on\n25/03/2021\n03/25/2021\n", {("25/03/2021",), ("03/25/2021",)}),
    "years without a century": ("on\n25/03/21\n", {("25/03/21",)}),
}


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
@pytest.mark.parametrize("name", READ)
def test_what_is_certain_is_read(name, both_readers):
    text, expected = READ[name]
    assert rows(loaded(text)) == expected


@pytest.mark.parametrize(
    "file, text, option, value, expected",
    [
        ("t.csv", "name,\nann,x\nbob,y\n", "header", 1, {("ann", "x"), ("bob", "y")}),
        ("t.csv", "name,,\nann,x,p\nbob,y,q\n", "header", 1, {("ann", "x", "p"), ("bob", "y", "q")}),
        ("t.csv", "name,,\nann,x,some\nbob,y,5\n", "header", 2, {("bob", "y", 5)}),
        ("t.csv", "a,b\nx,y\n\nc,d,e\n1,2,3\n", "header", 4, {(1, 2, 3)}),
        ("t.csv", "Staff\n\nname\nann\nbob\n", "header", 3, {("ann",), ("bob",)}),
        ("t.csv", "28/02/2008,0:10:00\n", "header", False, {("2008-02-28", "0:10:00")}),
        ("t.csv", "ann,0:10\n", "header", False, {("ann", "0:10")}),
        ("t.csv", "a,b\nx,1\ny,2\nFrom the ledger of March,\n", "footer", 1, {("x", 1), ("y", 2)}),
        ("t.csv", "a,b\nx,1\ny,2\n-----\n", "footer", 1, {("x", 1), ("y", 2)}),
        ("t.csv", "a;b\nx;555.123.456\n", "decimal", ".", {("x", "555.123.456")}),
        ("t.csv", 'a,b\n"Red" Ann,x\n', "quotes", False, {('"Red" Ann', "x")}),
        ("t.tsv", 'a\tb\n1\t"Red\n2\tBlue"\n', "quotes", False, {(1, '"Red'), (2, 'Blue"')}),
        ("t.tsv", 'a\tb\n1\t"Red\n2\tBlue"\n', "quotes", True, {(1, "Red\n2\tBlue")}),
    ],
)
def test_what_is_not_certain_is_a_question(file, text, option, value, expected):
    with pytest.raises(kbshell.ReadError, match=f"`{option}: "):
        loaded(text, file)
    assert rows(loaded(text, file, **{option: value})) == expected


def test_a_stray_comma_in_every_row_is_not_taken_for_row_names():
    with pytest.raises(kbshell.ReadError, match="t.csv:2:1: this row has 3 cells"):
        loaded("name,price\nann,1,50\nbob,2,75\n")


def test_the_names_of_a_short_header_belong_to_the_last_columns():
    assert column_names(loaded("a\tb\nx\t1\t2\ny\t3\t4\n", "t.tsv").base, ("t", 3)) == ["", "a", "b"]


def test_quotes_that_enclose_no_cell_of_a_tsv_file_are_text():
    assert rows(loaded('a\tb\n1\t"Red" Ann\n2\t"Bo"\n', "t.tsv")) == {(1, '"Red" Ann'), (2, '"Bo"')}


def test_a_facts_file_gets_no_guesses(both_readers):
    cells = ["TRUE", "1,234", " x ", "'=y", "25/03/2021", "007", "+5", "2.10"]
    text = "".join(f"{cell}\tk\n" for cell in [*cells, "7", "-0.5", "2.1"])
    assert rows(loaded(text, "t.facts")) == {(cell, "k") for cell in [*cells, 7, -0.5, 2.1]}
    assert rows(loaded("1.50\n2.0\n", "t.facts")) == {(1.5,), (2,)}


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", '"%B %d, %Y"']
)
def test_dates_become_those_that_were_written(spelling, both_readers):
    draw = random.Random(spelling)
    days = [date(1950, 1, 1) + timedelta(draw.randrange(36_500)) for _ in range(40)]
    text = "n,on\n" + "".join(f"{i},{day.strftime(spelling)}\n" for i, day in enumerate(days)) + "40,\n"
    assert rows(loaded(text)) == {*enumerate(map(str, days)), (40, "null")}


@pytest.mark.parametrize("file, text", [("t.csv", "on\n01/02/2021\n"), ("t.json", '[{"on": "01/02/2021"}]')])
def test_ordering_dates_that_read_two_ways_names_the_option(file, text):
    with pytest.raises(kbshell.KBError, match="`dates: day_first` or `dates: month_first`"):
        loaded(text, file).ask("t(D), D > '2021-01-15'")
    assert rows(loaded(text, file, dates="day_first")) == {("2021-02-01",)}
    assert rows(loaded(text, file, dates="month_first")) == {("2021-01-02",)}
    with pytest.raises(kbshell.ReadError, match="`01/22/2021` is no date under `dates: day_first`"):
        loaded(text.replace("/02/", "/22/"), file, dates="day_first")


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
@pytest.mark.parametrize("file", ["t.csv", "t.facts"])
def test_different_cells_stay_different(file, both_readers):
    draw = random.Random(0)
    for _ in range(150):
        cells = {draw.choice("12") + "".join(draw.choices("001.e", k=draw.randrange(4))) for _ in range(4)}
        assert len(rows(loaded("\n".join(sorted(cells)) + "\n", file, header=False))) == len(cells), cells


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "mac_roman"])
def test_another_encoding_is_named_and_never_guessed(encoding):
    Path("t.csv").write_bytes("who\nZoë\n".encode(encoding))
    with pytest.raises(kbshell.ReadError, match="`encoding: "):
        kbshell.load("t.csv")
    assert rows(kbshell.load("t.csv", encoding=encoding)) == {("Zoë",)}
    with pytest.raises(kbshell.ReadError, match="name of an encoding"):
        kbshell.load("t.csv", encoding="zlib")


def test_a_database_with_an_index_on_json():
    with closing(sqlite3.connect("t.db")) as database:
        database.executescript("""create table t(d); create index i on t(json_extract(d, '$.a'));
            insert into t values ('{"a": 1}')""")
    assert rows(kbshell.load("t.db")) == {('{"a": 1}',)}


@pytest.mark.parametrize(
    "given, expected",
    [
        (pandas.Series({"ann": 5, "bob": 5}), {("ann", 5), ("bob", 5)}),
        (pandas.DataFrame([[7, 1]]).set_index(0), {(7, 1)}),
        (pandas.DataFrame({"n": [1, 2]})[1:], {(2,)}),
        (pandas.Series([1, 2]), {(1,), (2,)}),
        (pandas.Series([5, 5, 7]).value_counts(), {(5, 2), (7, 1)}),
    ],
)
def test_an_index_is_data_unless_it_only_numbers_the_rows(given, expected):
    kb = kbshell.KnowledgeBase()
    kb.add_rows("t", given)
    assert rows(kb) == expected


PART = "relation t(code: text, unit_price: number, stock: integer, made: date, grade: [a, 2, true])."
PARTS = {("250.10", 1.5, 7, "2021-03-25", 2), ("7", 1.5, "null", "2019-11-02", "true")}


@pytest.mark.filterwarnings("error")
def test_a_declaration_picks_and_reads_the_columns(both_readers):
    text = 'Grade,Notes,Unit Price,CODE,made,stock\n2.0,"1,5",1.50,250.10,25/03/2021,007\nTRUE,,1.5,7,2019-11-02,\n'
    kb = loaded(text, declared=PART)
    assert rows(kb) == PARTS
    kb.reload()
    kb.save("all.kb")
    assert rows(kb) == rows(kbshell.load("all.kb")) == PARTS


@pytest.mark.parametrize("form", [list, pandas.DataFrame])
def test_a_declaration_governs_rows_from_python(form):
    kb = kbshell.KnowledgeBase()
    kb.add("relation t(zip: text, on: date, n: integer).")
    kb.add_rows("t", form([{"n": "12", "Took": timedelta(1), "ZIP": 90210, "on": "25 Mar 2021"}]))
    assert rows(kb) == {("90210", "2021-03-25", 12)}


@pytest.mark.parametrize(
    "text, line, message",
    [
        ("n,on\n1,\n2.5,\n", 3, "`n` of `t` takes an integer, not `2.5`"),
        ("n,on\n1,\nfew,2021-01-01\n", 3, "takes an integer, not `few`"),
        ("n,on\n1,\nNA,2021-01-01\n", 3, '`missing: "NA"`'),
        ("n,on\n1,\n2,31/02/2021\n", 3, "takes a date"),
        ("n,on\n1,01/02/2021\n", 2, "`dates: day_first`"),
        ("n,onn\n1,\n", 0, "no column `on`; did you mean `onn`"),
    ],
)
def test_a_misfit_is_an_error_with_its_place(text, line, message):
    with pytest.raises(kbshell.KBError, match=message) as raised:
        loaded(text, declared="relation t(n: integer, on: date).")
    assert raised.value.source[:2] == ("t.csv", line)


def test_a_declaration_governs_a_table_without_a_header_by_position():
    assert rows(loaded("1\t2\n", "t.facts", "relation t(a: text, b).")) == {("1", 2)}
    with pytest.raises(kbshell.ReadError, match="gives `t/3` and names no columns"):
        loaded("1\t2\t3\n", "t.facts", "relation t(a: text, b).")


def test_a_declaration_of_numbered_rows_has_a_column_for_the_number():
    assert rows(loaded("a,b\nx,5\ny,5\n", declared="relation t(row, b).", repeats="number")) == {(1, 5), (2, 5)}
    with pytest.raises(kbshell.ReadError, match="needs a first column"):
        loaded("a,b\nx,5\n", declared="relation t(a, b).", repeats="number")
