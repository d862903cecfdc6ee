"""What there is to load: a file, its format, and the options that say how to read it."""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from ..errors import ReadError, Source, Warn, did_you_mean
from ..terms import Term
from .catalog import LOAD_OPTIONS, FileFormat, format_of
from .files import WrongEncoding, file_name, needing, read_text
from .sheet import Sheet, relation_name

SHIPPED = Path(__file__).resolve().parents[2] / "knowledge"


class Request(NamedTuple):
    """One file to load."""

    path: Path  # absolute, so that it can be read again from any folder
    name: str  # as messages and proofs show it
    options: Mapping[str, Term]

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @property
    def format(self) -> FileFormat:
        return format_of(self.suffix)

    @property
    def is_table(self) -> bool:
        return bool(self.format.reader)

    @property
    def relation(self) -> str:
        """The name of the relation that a table becomes by default."""
        return relation_name(self.option("sheet") or Path(self.name).stem)

    def option(self, key: str) -> str | None:
        return str(self.options[key]) if key in self.options else None

    def read_sheets(self, warn: Warn) -> list[Sheet]:
        """The tables in the file, as its format reads them."""
        with needing(self.format.extra, Source(self.name)):
            reader = import_module(f".{self.format.reader}", __package__)
        return list(reader.read_sheets(self, warn))

    def text(self) -> str:
        """The text of a table or a document, in the encoding that its options name."""
        try:
            text = read_text(self.path, self.name, self.option("encoding"))
            if "\0" in text[:4]:  # UTF-16 without a byte-order mark passes for UTF-8
                raise WrongEncoding("this is not UTF-8 text; save it again as UTF-8", Source(self.name, 1))
        except WrongEncoding as error:
            error.message += ', or load it with its own encoding, such as `encoding: cp1252` or `encoding: "utf-16"`'
            raise
        return text

    @property
    def shown_path(self) -> Path:
        """The path for messages: the name as it was given, or the absolute path if that now leads elsewhere."""
        return Path(self.name) if Path(self.name).resolve() == self.path else self.path

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for requests that would put the same rows in the same place."""
        return self.path, *(
            self.options.get(key) for key in ("name", "table", "sheet", "utility", "attribute", "model")
        )

    def is_part_of(self, other: "Request") -> bool:
        """Whether it is one table of a database that the other takes whole, under the same name."""
        is_narrower = "table" in self.options and "table" not in other.options
        return is_narrower and (self.path, self.options.get("name")) == (other.path, other.options.get("name"))


def shipped() -> list[str]:
    """The names of the example bases that come with kbshell."""
    return sorted(path.stem for path in SHIPPED.glob("*.kb"))


def request_for(
    file: Term | None, options: Mapping[str, Term], source: Source | None = None, within: Request | None = None
) -> Request:
    """Find a file, relative to the one that names it, or else among the shipped ones; and check its options."""
    file = file_name(file, source)
    folder = within.path.parent if within else Path.cwd()
    if not os.path.exists(folder / file) or os.path.isdir(folder / file):  # Prolog leaves out the extension
        file += ".pl" if os.path.isfile(f"{folder / file}.pl") else ""
    path = folder / file
    name = os.path.normpath(os.path.join(os.path.dirname(within.name), file)) if within else file
    if not os.path.exists(path) or os.path.isdir(path):
        if file.removesuffix(".kb") not in shipped():
            raise ReadError(_missing(path, name), source)
        name = file.removesuffix(".kb") + ".kb"
        path = SHIPPED / name
    if advice := format_of(path.suffix).advice:
        raise ReadError(f"`{name}` is in a format that cannot be loaded; {advice}", source)
    request = Request(path.resolve() if path.is_file() else path, name, options)
    _check_options(request, source)
    return request


def _missing(path: Path, name: str) -> str:
    if os.path.isdir(path):
        return f"`{name}` is a folder; name the files in it"
    listed = os.listdir(path.parent) if os.path.isdir(path.parent) and os.access(path.parent, os.R_OK) else []
    beside = [each for each in listed if format_of(Path(each).suffix).holds]
    return f"there is no file `{name}`{did_you_mean(path.name, beside + shipped())}"


def _check_options(request: Request, source: Source | None) -> None:
    options = request.options
    for key, value in options.items():
        if key not in request.format.options:
            raise ReadError(f"`{key}:` does not apply to `{request.name}`", source)
        if not LOAD_OPTIONS[key].fits(value):
            raise ReadError(f"`{key}:` takes {LOAD_OPTIONS[key].wanted}", source)
    if "attribute" in options and "utility" not in options:
        raise ReadError("`attribute:` needs `utility:`, which names the model", source)
    if "utility" in options and (clash := {"name", "repeats"} & options.keys()):
        raise ReadError(f"`{min(clash)}:` does not apply to a utility grid", source)
