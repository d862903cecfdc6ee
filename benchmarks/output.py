"""Printing: many answers and deep proofs in each format, at two sizes to show how the time grows.

python benchmarks/output.py
"""

import tempfile
from pathlib import Path

from harness import KBSHELL, print_header, print_row, run

CHAIN = "reaches(0).\nreaches(N) :- N > 0, M is N - 1, reaches(M).\n"


def seconds(folder: Path, program: str, command: str, *flags: str) -> str:
    (folder / "input.kb").write_text(program, "utf-8")
    done = run([KBSHELL, "input.kb", "-e", command, *flags], cwd=folder)
    return f"{done.seconds:.2f} s" if done.status == 0 else "failed"


def row(folder: Path, title: str, program: str, command: str) -> None:
    """`to:` writes its file as well as the text, so the HTML column includes the first."""
    page = f'{command} to: "result.html"'
    forms = [(command,), (command, "--json"), (page,)]
    print_row(title, *(seconds(folder, program, *form) for form in forms))


def main() -> None:
    print_header("result", "text", "JSON", "text and HTML")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100, 1000):
            facts = "".join(f"a(a{i}).\n" for i in range(rows)) + "".join(f"b(b{i}).\n" for i in range(1000))
            row(Path(folder), f"{rows * 1000:,} answers", facts, "a(X), b(Y)")
        for depth in (10_000, 100_000):
            row(Path(folder), f"a proof {depth:,} deep", CHAIN, f"why reaches({depth})")


if __name__ == "__main__":
    main()
