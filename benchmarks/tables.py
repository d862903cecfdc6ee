"""Loading invented tables, beside DuckDB on one thread and python-calamine alone, in whole-process CPU time.

Usage: python benchmarks/tables.py [--rows N] [--sheet-rows N] [csv] [parquet] [xlsx] [policy]
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import peers
import workloads
from harness import KBSHELL, best, print_header, print_row

# Each table's columns, as SQL over the row's number `i`. The last is `n`, whose sum checks the load.
TABLES = {
    "integers": "i a, (hash(i) % 1000000)::int b",
    "names": "'u' || i a, 'g' || hash(i) % 1000 b",
    "quoted text, amounts": "i a, 'Port ' || hash(i) % 500 || ', East' b, (hash(-i) % 10000000) / 100 c",
    "orders": """i id, 'c' || hash(i) % 200000 customer, date '2015-01-01' + (hash(i + 1) % 3000)::int ordered,
        if(i % 17 = 0, null, ((hash(i + 2) % 1000000) / 100)::decimal(12, 2)) amount, i % 3 = 0 paid""",
    "events": """timestamp '2020-01-01' + to_seconds((hash(i) % 90000000)::int) seen, 'u' || hash(-i) % 200000 who,
        hash(i + 1) / 2e19 score""",
}
DUCKDB = """import duckdb, sys
database = duckdb.connect(config={"threads": 1})
print(database.execute(sys.argv[1]).execute("select sum(n) from t").fetchone()[0])"""
CALAMINE = """import python_calamine, sys
sheet = python_calamine.load_workbook(sys.argv[1]).get_sheet_by_index(0, load_merged_cells=False)
print(int(sum(row[-1] for row in sheet.to_python()[1:])))"""


def write(columns: str, rows: int, file: Path) -> int:
    """Write a table in the format of the file's extension. Gives the number of its columns."""
    import duckdb
    import xlsxwriter

    table = duckdb.sql(f"select {columns}, (hash(i * 7) % 100)::int n from range({rows}) t(i)")
    if file.suffix != ".xlsx":
        duckdb.sql(f"copy ({table.sql_query()}) to '{file}'")
        return len(table.columns)
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([table.columns, *table.fetchall()]):
            sheet.write_row(number, 0, row)
    return len(table.columns)


def compare(title: str, own: list, peer: list, repeats: int) -> None:
    runs = best(own, repeats), best(peer, repeats)
    answers = [re.findall(r"\d+", run.output)[-1:] for run in runs]
    if answers[0] != answers[1] or not answers[0]:
        sys.exit(f"{title}: the answers differ: {answers}")
    print_row(title, *(f"{run.seconds:.2f}" for run in runs), f"{runs[0].seconds / runs[1].seconds:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["csv", "parquet", "xlsx", "policy"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--sheet-rows", type=int, default=300_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_header("load and sum", "kbshell, s", "peer, s", "kbshell / peer")
    with tempfile.TemporaryDirectory() as scratch:
        for kind in options.kinds:
            file, rows = Path(scratch, f"t.{kind}"), options.sheet_rows if kind == "xlsx" else options.rows
            if kind == "policy":
                workloads.write(folder := Path(scratch), workloads.WORKLOADS["policy"], 1)
                own = [KBSHELL, *sorted(folder.glob("*.facts")), folder / "rules.kb", "-e", "result(N)"]
                compare("`policy` from `.facts`", own, [sys.executable, peers.__file__, kind, folder], options.repeats)
                continue
            for name in ["orders"] if kind == "xlsx" else TABLES:
                goal = f"aggregate_all(sum(N), t({'_, ' * (write(TABLES[name], rows, file) - 1)}N), Sum)"
                peer = [CALAMINE, file] if kind == "xlsx" else [DUCKDB, f"create table t as from '{file}'"]
                title = f"{name}, {rows:,} rows, `.{kind}`"
                compare(title, [KBSHELL, file, "-e", goal], [sys.executable, "-c", *peer], options.repeats)


if __name__ == "__main__":
    main()
