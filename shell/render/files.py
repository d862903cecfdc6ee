"""`to: "FILE"`: a result in the format that the file's extension names."""

from pathlib import Path

from ...engine.report.result import Result
from ...kb.clauses import Statement
from ...kb.errors import KBError, Source
from ...kb.limits import deep_recursion
from ...kb.syntax.writer import write_statement
from ...kb.terms import Term
from .json import result_json

GENERAL = (".txt", ".json", ".html", ".dot")
_SPELLINGS = {"": ".txt", ".text": ".txt", ".htm": ".html", ".gv": ".dot"}
_PLOTS = (".png", ".svg", ".pdf")


class Destination:
    """Made before its command runs, so that a mistake in the name is caught while nothing has changed."""

    def __init__(self, name: Term, source: Source | None) -> None:
        if not isinstance(name, str) or not name or "\0" in name:
            raise KBError('`to:` takes a file name in quotes, such as "result.html"', source)
        self._source = source
        self.path = Path(name).expanduser()
        self.suffix = _SPELLINGS.get(self.path.suffix.lower(), self.path.suffix.lower())
        if not self.path.parent.is_dir():
            raise KBError(f"cannot write `{name}`: there is no folder `{self.path.parent}`", source)

    def write(self, result: Result, statement: Statement) -> None:
        try:
            if self.suffix in _PLOTS:
                from .plots import save_plot

                save_plot(result, self.path)
            else:
                self.path.write_text(self._text(result, statement), "utf-8", newline="")
        except OSError as error:
            raise KBError(f"cannot write `{self.path}`: {error.strerror}", self._source) from None

    def _text(self, result: Result, statement: Statement) -> str:
        if self.suffix == ".json":
            return result_json(result) + "\n"
        with deep_recursion:
            if (own := getattr(result, "export", lambda _: None)(self.suffix)) is not None:
                return str(own)
            if self.suffix == ".txt":
                return f"{result}\n"
        raise KBError(f"this result cannot be written as `{self.suffix}`; use {', '.join(GENERAL)}", self._source)
