"""What there is to load: a file, its format, and the options that say how to read it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..errors import ReadError, Source, did_you_mean
from ..terms import Term
from .files import file_name

SHIPPED = Path(__file__).resolve().parents[2] / "knowledge"

SUFFIXES = {
    **dict.fromkeys((".kb", ".pl"), "program"),
    ".pddl": "pddl",
    **dict.fromkeys((".csv", ".tsv", ".facts"), "delimited"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".sqlite", ".sqlite3", ".db"), "sqlite"),
}

_UNREAD = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".numbers"), "save the sheet as CSV"),
    **dict.fromkeys((".gz", ".zip", ".bz2", ".xz", ".zst"), "unpack it first"),
    ".json": "write one object to a line, in a `.jsonl` file",
    ".parquet": "read it into a data frame, and pass that to `add_rows`",
}

_OPTIONS = {
    "program": (),
    "pddl": (),
    "delimited": ("name", "repeats", "utility", "attribute", "separator", "decimal", "header", "footer", "missing"),
    "jsonl": ("name", "repeats"),
    "sqlite": ("name", "repeats", "table"),
}

_CHOICES = {"repeats": ("merge", "number"), "decimal": (".", ",")}


class Request(NamedTuple):
    """One file to load."""

    path: Path  # absolute, so that it can be read again from any folder
    name: str  # as messages and proofs show it
    options: Mapping[str, Term]

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def format(self) -> str:
        return SUFFIXES.get(self.suffix, "program")

    @property
    def is_table(self) -> bool:
        return self.format not in ("program", "pddl")

    @property
    def shown_path(self) -> Path:
        """The name, while that still leads to the file."""
        return Path(self.name) if Path(self.name).resolve() == self.path else self.path

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for requests that would put the same rows in the same place."""
        return self.path, *(self.options.get(key) for key in ("name", "table", "utility", "attribute"))

    def is_part_of(self, other: "Request") -> bool:
        """Whether it is one table of a database that the other takes whole, under the same name."""
        is_narrower = "table" in self.options and "table" not in other.options
        return is_narrower and (self.path, self.options.get("name")) == (other.path, other.options.get("name"))


def shipped() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.kb"))


def request_for(
    file: Term | None, options: Mapping[str, Term], source: Source | None = None, within: Request | None = None
) -> Request:
    """Find a file, relative to the one that names it, or else among the shipped ones; and check its options."""
    file = file_name(file, source)
    path = (within.path.parent if within else Path.cwd()) / file
    name = os.path.normpath(os.path.join(os.path.dirname(within.name), file)) if within else file
    if not os.path.exists(path) or os.path.isdir(path):
        if file.removesuffix(".kb") not in shipped():
            raise ReadError(_missing(path, name), source)
        name = file.removesuffix(".kb") + ".kb"
        path = SHIPPED / name
    if advice := _UNREAD.get(path.suffix.lower()):
        raise ReadError(f"`{name}` is in a format that cannot be loaded; {advice}", source)
    request = Request(path.resolve() if path.is_file() else path, name, options)
    _check_options(request, source)
    return request


def _missing(path: Path, name: str) -> str:
    if os.path.isdir(path):
        return f"`{name}` is a folder; name the files in it"
    listed = os.listdir(path.parent) if os.path.isdir(path.parent) and os.access(path.parent, os.R_OK) else []
    beside = [each for each in listed if Path(each).suffix.lower() in SUFFIXES]
    return f"there is no file `{name}`{did_you_mean(path.name, beside + shipped())}"


def _check_options(request: Request, source: Source | None) -> None:
    options = request.options
    for key, value in options.items():
        if key not in _OPTIONS[request.format]:
            raise ReadError(f"`{key}:` does not apply to `{request.name}`", source)
        if wanted := wanted_instead(key, value):
            raise ReadError(f"`{key}:` takes {wanted}", source)
    if "attribute" in options and "utility" not in options:
        raise ReadError("`attribute:` needs `utility:`, which names the model", source)
    if "utility" in options and (clash := {"name", "repeats"} & options.keys()):
        raise ReadError(f"`{min(clash)}:` does not apply to a utility grid", source)


def wanted_instead(key: str, value: Term) -> str | None:
    """What an option takes, if this value is not that."""
    if key in _CHOICES:
        choices = [f"`{choice}`" if choice.isalpha() else f'`"{choice}"`' for choice in _CHOICES[key]]
        return None if value in _CHOICES[key] else " or ".join(choices)
    if key == "header":
        fits = value in ("true", "false") or (type(value) is int and value > 0)
        return None if fits else "`true`, `false`, or the number of the header's line"
    if key == "footer":
        return None if type(value) is int and value >= 0 else "the number of lines to leave out at the end"
    if key == "missing":
        return None if type(value) is str else 'the marks for no value in quotes, such as `"NA"` or `"NA, -"`'
    if key == "separator":
        fits = value == "tab" or (type(value) is str and len(value) == 1 and value not in '"\n\r\0')
        return None if fits else 'one character in quotes, such as `";"`, or `tab`'
    return None if type(value) is str and value else "a name"
