"""Tables of every format, as people and programs save them."""

import csv
import io
import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kbshell
from kbshell.engine.files.tables import column_names
from kbshell.kb.formats import bulk, delimited, json_files, sqlite

pytestmark = pytest.mark.usefixtures("in_scratch_folder")


def loaded(text, file="t.csv", **options):
    Path(file).unlink(missing_ok=True)  # some file systems flush a file that is written over
    with open(file, "w", encoding="utf-8", newline="") as stream:
        stream.write(text)
    kb = kbshell.KnowledgeBase()
    kb.load(file, **options)
    return kb


def rows(kb):
    return {row for relation in kb.base.store.relations.values() for row in relation.scan()}


PARTS = 'code,label,price\n007,"bolt, 2"" long",1234.5\n7,Köln,2\n8,,-0.25\n'
SAVED_AS = {
    "clean": PARTS,
    "mark and CRLF": "\ufeff" + PARTS.replace("\n", "\r\n"),
    "old Mac line ends": PARTS.replace("\n", "\r"),
    "no last line end": PARTS.rstrip(),
    "empty rows": "\n" + PARTS.replace("\n", "\n,,\n\n"),
    "double spaced": PARTS.replace("\n", "\n\n"),
    "semicolons": 'code;label;price\n007;"bolt, 2"" long";1.234,5\n7;Köln;2\n8;;-0,25\n',
    "tabs in a .csv": 'code\tlabel\tprice\n007\tbolt, 2" long\t1234.5\n7\tKöln\t2\n8\t\t-0.25\n',
    "declared separator": 'sep=|\ncode|label|price\n007|bolt, 2" long|1234.5\n7|Köln|2\n8||-0.25\n',
    "thousands": PARTS.replace("1234.5", '"1,234.50"'),
    "title": "Parts list\n\n" + PARTS,
    "title with a comma": "Parts, March\n\n" + PARTS,
    "title without a gap": "Parts list\n" + PARTS,
    "padded title and notes": "Parts list,,\nExported:,2024-01-02,\n,,\n" + PARTS,
    "margins": "".join(f",{line},,\n" for line in PARTS.splitlines()),
    "spaces": 'code , label , price\n007 , "bolt, 2"" long" , 1234.5\n 7 , Köln , 2\n8 , , -0.25 \n',
    "all quoted": '"code","label","price"\n"007","bolt, 2"" long","1234.5"\n"7","Köln","2.0"\n"8","","-.25"\n',
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("long_text", [0, 10**9], ids=["numpy", "csv"])
def test_every_form_gives_the_same_facts(form, long_text, monkeypatch):
    monkeypatch.setattr(delimited, "_LONG_TEXT", long_text)
    kb = loaded(SAVED_AS[form])
    assert rows(kb) == {("007", 'bolt, 2" long', 1234.5), ("7", "Köln", 2), ("8", "null", -0.25)}
    assert column_names(kb.base, ("t", 3)) == ["code", "label", "price"]


@pytest.mark.filterwarnings("ignore:.*is read as text")
@pytest.mark.parametrize(
    "text, line, option, value, expected",
    [
        ("1,2\n3,4\n", 1, "header", False, {(1, 2), (3, 4)}),
        ("ann,5\nbob,6\n", 1, "header", True, {("bob", 6)}),
        ("a;b\nx;1.234\n", 2, "decimal", ",", {("x", 1234)}),
        ("a;b\nx;1,234\n", 2, "decimal", ",", {("x", 1.234)}),
        ('a,b\nx,2\ny,"1,234"\n', 3, "decimal", ".", {("x", 2), ("y", 1234)}),
        ('a,b\nx,"1,5"\n', 2, "decimal", ".", {("x", "1,5")}),
        ("a,b;c\nd,e;f\n", 1, "separator", ";", {("d,e", "f")}),
        ("Staff\nfirst,last\nAnn,Lee\n", 2, "header", 2, {("Ann", "Lee")}),
        ("Parts, March\n\ncode,price\na,1\n", 3, "header", 3, {("a", 1)}),
        ("Staff, March\n\nname,city\nann,oslo\n", 3, "header", 3, {("ann", "oslo")}),
        ("# id,amount in euros\nid,n\n1,2\n", 2, "header", 2, {(1, 2)}),
        ("who,n\nann,1\nbob,2\nTotal,3\n", 4, "footer", 1, {("ann", 1), ("bob", 2)}),
        ("who,n\nann,1\nbob,2\n\nFrom the ledger\n\n", 5, "footer", 1, {("ann", 1), ("bob", 2)}),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, line, option, value, expected):
    with pytest.raises(kbshell.ReadError, match=f"`{option}: ") as raised:
        loaded(text)
    assert raised.value.source[:2] == ("t.csv", line)
    assert rows(loaded(text, **{option: value})) == expected


@pytest.mark.parametrize(
    "text, expected",
    [
        ("name\nann\nbob;x\n", {("ann",), ("bob;x",)}),
        ("id,tags\n1,a;b\n2,c;d\n", {(1, "a;b"), (2, "c;d")}),
        ("land,2020,2021\nfr,1,2\n", {("fr", 1, 2)}),
        (",a\n0,x\n", {(0, "x")}),
        ("a,b,c,d\n1,x,,\n", {(1, "x", "null", "null")}),
        ("a,b\n+4412345678,+5\n", {("+4412345678", 5)}),
        ("a,b\n12345678901234567890123,1e3\n", {(12345678901234567890123, 1000)}),
        ("a,b,c,d\nnan,inf,1e999,1_000\n", {("nan", "inf", "1e999", "1_000")}),
        ("a,b\nTRUE,True\nFALSE,Lies\n", {("true", "True"), ("false", "Lies")}),
        ('a,b\n" x ","1\r\n2"\n', {(" x ", "1\n2")}),
        ("a;b\n1,5;1.234\n", {(1.5, 1234)}),
        ("a,b\n" + "x" * 200_000 + ",1\n", {("x" * 200_000, 1)}),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cells_mean(text, expected):
    assert rows(loaded(text)) == expected


def test_one_stray_cell_makes_a_column_text_and_is_named():
    with pytest.warns(kbshell.KBWarning, match="t.csv:3: column `n` is read as text, since `n/a`"):
        assert rows(loaded("n\n1\nn/a\n3\n")) == {("1",), ("n/a",), ("3",)}


@pytest.mark.parametrize(
    "file, text, line, message",
    [
        ("t.csv", "a,b\n1,2\n3,4,5\n6,7\n", 3, "3 cells, but the table has 2"),
        ("t.csv", 'a,b\n"x\ny",2\n"z,4\n', 4, "quoted cell"),
        ("t.csv", "Staff\n\nname\nLee, Ann\nLi, Bo\nWu, Cy\n", 4, "header"),
        ("t.csv", "", 0, "empty"),
        ("t.facts", "1\t2\n3\n4\t5\n", 2, "1 cell,"),
        ("t.jsonl", '{"a": 1}\n\n{"a": }\n', 3, "JSON"),
        ("t.jsonl", '[{"a": 1}, {"a": 2}]', 1, "one object to a line"),
        ("t.txt", "a\tb\n1\t2\n", 1, "if this is a table"),
        ("t.jsonl", "[1, 2]\n[3]\n", 2, "one length"),
        ("t.jsonl", '{"a": 1}\n{"a": Infinity}\n', 2, "inf"),
        ("t.jsonl", "[" * 100_000 + "]" * 100_000, 1, "nested"),
        ("t.sqlite", "no database" * 20, 0, "SQLite"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_errors_have_a_place(file, text, line, message):
    with pytest.raises(kbshell.ReadError, match=message) as raised:
        loaded(text, file)
    assert raised.value.source[:2] == (file, line)


def test_another_encoding_is_refused(tmp_path):
    (tmp_path / "t.csv").write_bytes("a\nKöln\n".encode("cp1252"))
    with pytest.raises(kbshell.ReadError, match="t.csv:2:1: this is not UTF-8"):
        kbshell.load("t.csv")


@pytest.mark.parametrize("seed", range(30))
def test_both_readers_recover_what_the_csv_module_wrote(seed, monkeypatch):
    monkeypatch.setattr(bulk, "_PIECE", 61)
    draw = random.Random(seed)
    pieces = ["x", "é", ",", ";", '"', " y", "'"] + ["\ny"] * (seed % 3 == 0)
    makers = [
        lambda: draw.randrange(-(10**18), 10**18) // 10 ** draw.randrange(18),
        lambda: draw.randrange(1000) + draw.choice([0.5, 0.25]),
        lambda: "w" + "".join(draw.choices(pieces, k=draw.randrange(40))),
        lambda: f"0{draw.randrange(100)}",
    ]
    chosen = draw.choices(makers, k=3)
    expected = [(i, *(make() for make in chosen)) for i in range(40)]
    stream, separator = io.StringIO(), draw.choice(",;\t")
    csv.writer(stream, delimiter=separator, quoting=seed % 2).writerows(["nabc", *expected])
    for long_text in (0, 10**9):
        monkeypatch.setattr(delimited, "_LONG_TEXT", long_text)
        assert rows(loaded(stream.getvalue())) == set(expected)


@pytest.mark.filterwarnings("ignore::kbshell.KBWarning")
def test_any_text_gives_facts_or_a_located_error_from_both_readers(monkeypatch):
    draw = random.Random(0)
    pieces = [*',,,,;\t\n\n\n\n"  .-', "a", "b", "1", "0", "1,5", "Total", "null", "é", "a,b\n", "1,2\n", '"x",']
    for _ in range(500):
        text, outcomes = "".join(draw.choices(pieces, k=draw.randrange(14))), []
        file = draw.choice(["t.csv", "t.csv", "t.tsv", "t.facts", "t.jsonl"])
        options = draw.choice([{}, {}, {"header": False}, {"utility": "m"}]) if file != "t.jsonl" else {}
        for long_text in (0, 10**9):
            monkeypatch.setattr(delimited, "_LONG_TEXT", long_text)
            try:
                outcomes.append(rows(loaded(text, file, **options)))
            except kbshell.ReadError as error:
                outcomes.append(error.source)
        assert outcomes[0] == outcomes[1] is not None, (file, text, options)


def test_facts_files_have_no_header_and_no_quoting():
    assert rows(loaded('1\t"a\n2\tb c\n', "t.facts")) == {(1, '"a'), (2, "b c")}


def test_a_tsv_file_without_tabs():
    assert rows(loaded("a;b\n1;x\n", "t.tsv")) == {(1, "x")}
    assert rows(loaded("name\nLee, Ann\nLi, Bo\n", "t.tsv")) == {("Lee, Ann",), ("Li, Bo",)}


def test_a_header_of_any_length():
    states = [f"{'s' * 400}{i}" for i in range(3000)]
    kb = loaded(f",{','.join(states)}\ngo{',1' * len(states)}\n", utility="m")
    assert rows(kb) == {("m", "go", state, 1) for state in states}


def test_json_lines():
    records = [{"id": "7", "tags": ["a", 2.0]}, {"at": {"x": None}, "id": True}]
    kb = loaded("\n".join(map(json.dumps, records)), "t.jsonl")
    assert kb.holds("t('7', [a, 2], null), t(true, null, [x = null])")
    assert column_names(kb.base, ("t", 3)) == ["id", "tags", "at"]


@pytest.mark.parametrize("seed", range(40))
def test_both_readers_of_json_lines_agree(seed, monkeypatch):
    rng = random.Random(seed)
    values = [0, -7, 2**70, 2.0, -0.25, True, None, "", "7", "Köln, 12:30}", "x" * 70]
    pools = [
        rng.sample(values + ['"', "\\", '\\",', 1e-9] + [[1], [1, 2]] * (seed % 4 == 0), rng.randrange(1, 5))
        for _ in range(3)
    ]
    keys = rng.sample(["a", "b, c", "é:"], rng.randrange(1, 4))
    layout = {"ensure_ascii": False, "separators": rng.choice([(",", ":"), (", ", ": ")])}
    records = [dict(zip(keys, map(rng.choice, pools))) for _ in range(9)]
    records, header = (records, keys) if seed % 3 else ([list(each.values()) for each in records], None)
    text = "".join(json.dumps(each, **layout) + rng.choice(["\n", "\n\n"]) for each in records)
    expected = rows(loaded(text, "t.jsonl"))
    monkeypatch.setattr(json_files, "_LONG_TEXT", 0)
    kb = loaded(text, "t.jsonl")
    assert (rows(kb), column_names(kb.base, ("t", len(keys)))) == (expected, header)
    assert bulk.split_json_lines(text, "t", "") or seed % 4 == 0


def test_sqlite_tables_and_a_named_view():
    with closing(sqlite3.connect("shop #1.sqlite")) as database:
        database.executescript(
            """create table "Order ""Lines" (item, n, scan); create table Unsold (item);
            insert into "Order ""Lines" values ('007', 2.0, x'ff'), ('pin', null, 0.5);
            create view few as select item from "Order ""Lines" where n < 3;"""
        )
    kb = kbshell.load("shop #1.sqlite")
    assert rows(kb) == {("007", 2, "ff"), ("pin", "null", 0.5)}
    assert kb.holds("""'Order "Lines'(pin, _, _), not unsold(_)""")
    kb.load("shop #1.sqlite", table="few", name="rare")
    assert list(kb.ask("rare(X)")) == [{"X": "007"}]


@pytest.mark.parametrize("odd", [7, -(2**63), "7", 'a,"\\', "é\n\0x", "[", None, 2.0000000000000004, b"\0"], ids=repr)
def test_both_readers_of_sqlite_agree(odd, monkeypatch):
    given = [(0, odd, "x"), (1, 5, ""), (2, 6, "y")]
    with closing(sqlite3.connect("t.sqlite")) as database, database:
        database.execute("create table t(a, b, c)")
        database.executemany("insert into t values (?, ?, ?)", given)
    expected = {(0, {None: "null", b"\0": "00"}.get(odd, odd), "x"), *given[1:]}
    assert rows(kbshell.load("t.sqlite")) == expected
    monkeypatch.setattr(sqlite, "COLUMN_ROWS", 1)
    if not isinstance(odd, float | bytes):
        monkeypatch.delattr(sqlite, "_by_rows")
    assert rows(kbshell.load("t.sqlite")) == expected


def test_damaged_json_lines_give_the_same_outcome_from_both_readers(monkeypatch):
    draw = random.Random(0)
    for _ in range(250):
        text, outcomes = list('{"a": 10, "b": "x,"}\n{"a": -2, "b": "\\"y"}\n{"a": 3, "b": 1.5}\n'), []
        text[draw.randrange(len(text))] = draw.choice(["", *'{}[]",:\\ 0a\n\0'])
        for long_text in (0, 10**9):
            monkeypatch.setattr(json_files, "_LONG_TEXT", long_text)
            try:
                outcomes.append(rows(loaded("".join(text), "t.jsonl")))
            except kbshell.ReadError as error:
                outcomes.append(error.source)
        assert outcomes[0] == outcomes[1], "".join(text)


def test_further_tables_of_a_relation_are_matched_by_column_name(tmp_path):
    kb = loaded("payer,payee\nann,bob\n")
    (tmp_path / "feb.csv").write_text("Payee,Payer\ndi,cy\n")
    kb.load("feb.csv", name="t")
    kb.add_rows("t", [{"payee": "flo", "payer": "ed"}])
    assert rows(kb) == {("ann", "bob"), ("cy", "di"), ("ed", "flo")}
    with pytest.raises(kbshell.ReadError, match="`payee` is elsewhere"):
        kb.add_rows("t", [{"payee": "flo", "from": "ed"}])


def test_a_compound_in_json_lines():
    kb = loaded('{"a": {"functor": "f", "args": [[2.0], {"functor": "g", "args": [null]}]}}', "t.jsonl")
    assert kb.holds("t(f([2], g(null)))")


@pytest.mark.parametrize("reader", ["numpy", "csv"])
def test_a_fact_knows_its_line(reader, monkeypatch):
    if reader == "numpy":
        monkeypatch.setattr(delimited, "_LONG_TEXT", 0)
        monkeypatch.delattr(delimited, "_trimmed")
    kb = loaded('Title\n\na,b\n"x\ny",1\n\nz,2\n')
    assert str(kb.base.store.source_of(kbshell.Struct("t", ("z", 2)))) == "t.csv:7"


def test_a_utility_grid():
    kb = loaded(";rain;sun\nbrolly;0,8;0,5\nnone;;1\n", utility="m", attribute="dry")
    assert rows(kb) == {
        ("m", "brolly", "rain", "dry", 0.8),
        ("m", "brolly", "sun", "dry", 0.5),
        ("m", "none", "sun", "dry", 1),
    }
    with pytest.raises(kbshell.ReadError, match="t.csv:3:1: a utility is a number, but this is `high`"):
        loaded(",rain\nbrolly,1\nnone,high\n", utility="m")


SUM = "aggregate_all(sum(A), t(_, A), S)"


def test_repeats_are_refused_in_a_sum_until_they_are_settled():
    kb = loaded("who,amount\nann,5\nann,5\n")
    with pytest.raises(kbshell.KBError, match="repeats"):
        kb.ask(SUM)
    kb.load("t.csv", repeats="merge")
    assert kb.ask(SUM)[0]["S"] == 5
    for _ in range(2):
        kb.load("t.csv", repeats="number")
        assert rows(kb) == {(1, "ann", 5), (2, "ann", 5)}


def test_repeats_stay_unsettled_in_a_saved_base():
    loaded("who,amount\nann,5\nann,5\n").save("all.kb")
    kb = kbshell.load("all.kb")
    with pytest.raises(kbshell.KBError, match="repeats"):
        kb.ask(SUM)
    kb.load("t.csv", repeats="merge")
    assert kb.ask(SUM)[0]["S"] == 5


def test_repeats_across_the_files_of_one_relation(tmp_path):
    for file in ("jan.csv", "feb.csv"):
        (tmp_path / file).write_text("who,amount\nann,5\n")
    kb = kbshell.KnowledgeBase()
    kb.load("jan.csv", "feb.csv", name="t")
    with pytest.raises(kbshell.KBError, match="repeats"):
        kb.ask(SUM)
    kb.load("jan.csv", "feb.csv", name="t", repeats="number")
    assert rows(kb) == {(1, "ann", 5), (2, "ann", 5)}


def test_a_program_settles_a_table_that_is_also_named_beside_it(tmp_path):
    (tmp_path / "t.csv").write_text("who,amount\nann,5\nann,5\n")
    (tmp_path / "rules.kb").write_text('load "t.csv" repeats: merge.')
    for files in (["t.csv", "rules.kb"], ["rules.kb", "t.csv"]):
        together, in_turn = kbshell.load(*files), kbshell.load(files[0])
        in_turn.load(files[1])
        assert together.ask(SUM)[0]["S"] == in_turn.ask(SUM)[0]["S"] == 5


@pytest.mark.parametrize("gaps", [3, 200, 100_000])
def test_marks_for_no_value_are_named_however_many_there_are(gaps):
    text = "n,v\n" + "b,NA\n" * gaps + "a,1.5\nc,3\nd,-\n"
    with pytest.warns(kbshell.KBWarning, match='t.csv:2: column `v` is read as text.*`missing: "-, NA"`'):
        loaded(text)
    assert rows(loaded(text, missing="-, NA")) == {("a", 1.5), ("b", "null"), ("c", 3), ("d", "null")}


@pytest.mark.filterwarnings("error")
def test_a_mark_among_names_is_a_name():
    assert rows(loaded("country\nNA\nDE\n1\n")) == {("NA",), ("DE",), ("1",)}


@pytest.mark.parametrize("order", [1, -1])
def test_one_table_of_a_loaded_database_takes_the_place_of_its_rows(order):
    with closing(sqlite3.connect("m.sqlite")) as database:
        database.executescript(
            "create table Items(a); insert into Items values (7), (7); create table u as select 'x' b"
        )
    kb = kbshell.KnowledgeBase()
    for options in [{}, {"table": "Items", "repeats": "number"}][::order]:
        kb.load("m.sqlite", **options)
    for _ in range(2):
        assert rows(kb) == {(1, 7), (2, 7), ("x",)}
        kb.reload()


def test_a_database_in_wal_mode_gives_every_row_and_is_left_as_it_was():
    with closing(sqlite3.connect("w.db")) as database:
        database.executescript("pragma journal_mode = wal; create table t as select 1 a")
        assert rows(kbshell.load("w.db")) == {(1,)}  # which is only in the log so far
        assert Path("w.db-wal").exists()
    before = Path("w.db").read_bytes()
    assert rows(kbshell.load("w.db")) == {(1,)}
    assert Path("w.db").read_bytes() == before
