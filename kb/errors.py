"""The one family of exceptions, and the places that they point to."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeAlias


class Source(NamedTuple):
    """A place in a file. A column of 0 stands for the whole line, and a line of 0 for the whole file."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    @property
    def exact(self) -> str:
        """`file:line:column`, as far as it is known."""
        return f"{self}:{self.column or 1}" if self.line else self.file


Warn: TypeAlias = Callable[[str, Source | None], None]  # takes a warning and its place


class KBError(Exception):
    """Anything that kbshell refuses or cannot finish. The knowledge base is left as it was."""

    def __init__(self, message: str, source: Source | None = None, excerpt: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.source = source
        self.excerpt = excerpt  # the text of the line at `source`
        self.others: list[KBError] = []  # the further refusals of the same load
        self.placed = False  # whether the innermost rule that it passed through has said where it arose

    def __str__(self) -> str:
        own = f"{self.source.exact}: {self.message}" if self.source else self.message
        return "\n".join([own, *map(str, self.others)])

    def __reduce__(self) -> tuple[object, ...]:
        """For a worker process to send back: its public class, without what the engine kept in it for its own use."""
        kind = next(each for each in type(self).__mro__ if each.__module__ == __name__)
        public = {name: value for name, value in vars(self).items() if name in vars(kind(""))}
        return kind, (self.message,), public | {"args": self.args}


class ReadError(KBError):
    """Text or a file that cannot be read."""


class EvaluationError(KBError):
    """A goal with no meaning on these facts: an unbound input, a division by zero, a paradox."""


class LimitError(KBError):
    """Work that passed a stated limit."""


class NeverError(KBError):
    """A change that would make a `never` true."""

    def __init__(self, violates: str, source: Source | None = None) -> None:
        super().__init__(f"this would break a `never`: {violates}", source)
        self.violates = violates


class Refusals(list[KBError]):
    """Gathers the errors of several `with` blocks, so that one load can report them all."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, KBError):
            self += [error, *error.others]
        return isinstance(error, KBError)

    def check(self) -> None:
        """Raise the first in the order of the text, with the rest as its `others`."""
        if self:
            files = list(dict.fromkeys(error.source and error.source.file for error in self))
            for error in self:
                error.others = []
            distinct = {str(error): error for error in self}.values()
            first, *first.others = sorted(
                distinct, key=lambda each: (files.index(each.source and each.source.file), (each.source or ())[1:])
            )
            raise first


@contextmanager
def located(source: Source | None) -> Iterator[None]:
    """An error with no place of its own takes this one."""
    try:
        yield
    except KBError as error:
        error.source = error.source or source
        raise


def nearest(name: str, known: Iterable[str], count: int = 3) -> list[str]:
    """The known names that `name` may be a misspelling of, best first."""
    from difflib import get_close_matches

    return get_close_matches(name, sorted(set(known)), count, 0.6)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing."""
    names = nearest(name, known)
    return f"; did you mean {' or '.join(f'`{name}`' for name in names)}?" if names else ""
