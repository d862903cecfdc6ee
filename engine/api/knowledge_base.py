"""The Python API: every command as a method."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypeVar, overload

from ...kb import formats
from ...kb.change import Change
from ...kb.errors import KBError
from ...kb.formats.catalog import LOAD_OPTIONS
from ...kb.terms import Struct, Term
from ...kb.values import from_python
from .. import api
from ..core import derivation, editing
from ..core.answers import Answers
from ..core.base import Base
from ..core.changes import Callback, Changed, Watch
from ..core.derivation import Derived
from ..files import loading, saving, tables
from ..files.saving import Saved
from ..files.session import session
from ..report.result import Result
from ..show.catalog import summary
from . import features, statements  # noqa: F401 (importing it fills the table)
from .deciding import Deciding
from .explaining import Explaining
from .facade import Arguments, File, changing, file_name, flag, handles_operators, one_term
from .formulating import Formulating
from .functions import define_function
from .planning import Planning
from .prepared import Prepared, inputs, keep_prepared

Text: TypeAlias = str | Struct  # `.kb` text, or a term from a result
Repeats: TypeAlias = Literal["merge", "number"]
_Function = TypeVar("_Function", bound=Callable[..., Any])


class KnowledgeBase(Explaining, Formulating, Planning, Deciding):
    """Facts, rules and statements, and all that can be asked of them. Threads may share one.

    Goals and clauses are `.kb` text. Each keyword that starts with a capital gives the variable of that name a value,
    which is never parsed. A method that raises has changed nothing.
    """

    def __init__(self, *files: File, **options: object) -> None:
        super().__init__()
        if files:
            self._start(files, options)

    @changing
    def _start(self, files: Iterable[File], options: dict[str, object]) -> None:
        loading.start(self.base, list(map(file_name, files)), _options(options))

    def __repr__(self) -> str:
        with self.base:
            return f"<KnowledgeBase: {summary(self.base)}>"

    def __getstate__(self) -> object:
        return features.pickled(self.base.root, KnowledgeBase().base)

    def __setstate__(self, contents: Any) -> None:
        KnowledgeBase.__init__(self)
        features.restore(self.base, contents)

    # Asking

    def ask(self, goal: Text, /, limit: int | None = None, **parameters: object) -> Answers:
        """The answers as they stand now, each a dictionary by variable name."""
        with self.base as base:
            return self._prepare(base, goal, parameters, False).answers(inputs(parameters), limit)

    def holds(self, goal: Text, /, **parameters: object) -> bool:
        """Whether the goal has an answer."""
        with self.base as base:
            return self._prepare(base, goal, parameters, True).holds(inputs(parameters))

    @staticmethod
    def _prepare(base: Base, goal: Text, parameters: dict[str, object], verdict_only: bool) -> Prepared:
        key, known = (goal, verdict_only, base.store.operators, *parameters), base.state(_prepared_goals)
        try:
            return known[key]
        except (KeyError, TypeError):
            pass
        prepared = Prepared(base, goal, tuple(parameters), verdict_only)
        keep_prepared(known, key, prepared)
        return prepared

    @handles_operators
    def assuming(self, facts: Text | Iterable[Text] | Change | None = None, /, **rows: Any) -> "api.Case":
        """A read-only base that also has some facts: those of a text, and the rows or the document of each keyword.

        They replace the stored facts that have their keys. Nothing changes here, and no other case sees them.
        """
        return api.Case(self, facts, rows)

    def derive(self) -> Derived:
        """Derive all that follows, and keep it up to date from now on."""
        return derivation.derive(self.base)

    def show(self, subject: Text | None = None, /, of: Text | None = None) -> Result:
        """A predicate, operator, concept, abstraction or topic; with no subject, what the base holds."""
        arguments = Arguments()
        return features.show(self.base, subject and arguments.term(subject), of and arguments.term(of))

    def profile(self, goal: Text, /, **parameters: object) -> Result:
        """Ask a goal, and report where the time went."""
        return features.profile(self.base, one_term(goal, parameters))

    def set(self, *, growth: int) -> None:
        """Change the number of steps allowed to a recursion that builds new terms or numbers."""
        if type(growth) is not int or growth < 1:
            raise KBError("`growth` takes a whole number of steps, 1 or more")
        with self.base:
            self.base.controls.growth_limit = growth

    # Changing

    @changing
    def add(self, text: Text, /, **parameters: object) -> Changed:
        """Add clauses and statements; or with parameters, one clause."""
        if isinstance(text, str) and not parameters:
            return loading.tell(self.base, text)
        return loading.edit(self.base, [one_term(text, parameters)])

    @changing
    def add_rows(self, name: str, rows: Any, /, repeats: Repeats | None = None) -> Changed:
        """Add a fact for each row of an iterable, a numpy array or a data frame."""
        for key, value in (("name", name), ("repeats", repeats or "merge")):
            if not LOAD_OPTIONS[key].fits(value):
                raise KBError(f"`{key}` takes {LOAD_OPTIONS[key].wanted}")
        with self.base.transaction() as changed:
            if (sheet := formats.read_rows(name, rows)) is not None:
                tables.add_sheet(
                    self.base, sheet, {"repeats": repeats} if repeats else {}, plain_facts=not formats.is_frame(rows)
                )
        return changed

    @changing
    def retract(self, pattern: Text, /, **parameters: object) -> Changed:
        """Remove the facts that match; or the rules, if it is written `Head :- Body`."""
        return loading.edit(self.base, remove=[one_term(pattern, parameters)])

    @changing
    def change(
        self, /, add: Text | Iterable[Text] = (), remove: Text | Iterable[Text] = (), **parameters: object
    ) -> Changed:
        """Remove what matches some patterns and add some clauses, in one step."""
        arguments = Arguments(parameters)
        added, removed = arguments.items(add), arguments.items(remove)
        arguments.check_used()
        return loading.edit(self.base, added, removed)

    @changing
    def undo(self) -> Changed:
        """Take back the last change."""
        return loading.undo(self.base)

    def watch(self, goal: Text, callback: Callback | None = None, /, **parameters: object) -> Watch:
        """From now on, each change reports the goal's instances gained and lost, and calls `callback(gained, lost)`."""
        if callback is not None and not callable(callback):
            raise KBError("the callback is a function of two lists: the instances gained, and those lost")
        return editing.watch(self.base, one_term(goal, parameters), callback)

    def unwatch(self, watch: Watch) -> None:
        with self.base:
            if watch not in self.base.watches:
                raise KBError("`unwatch` takes what `watch` returned, once")
            self.base.watches.remove(watch)
            watch.stop()

    @overload
    def predicate(self, function: _Function, /, *, name: str | None = None, outputs: int = 0) -> _Function: ...

    @overload
    def predicate(self, /, *, name: str | None = None, outputs: int = 0) -> Callable[[_Function], _Function]: ...

    @changing
    def predicate(self, function: Any = None, /, *, name: str | None = None, outputs: int = 0) -> Any:
        """Make a function a predicate; also a decorator. With no outputs it is a test.

        Otherwise it returns the predicate's last `outputs` arguments, or None to fail, or it yields each solution.
        """
        if function is None:
            return lambda function: self.predicate(function, name=name, outputs=outputs)
        define_function(self.base, function, name, outputs)
        return function

    # Files

    @changing
    def load(
        self,
        *files: File,
        name: str | None = None,
        repeats: Repeats | None = None,
        header: bool | int | None = None,
        footer: int | None = None,
        missing: str | None = None,
        separator: str | None = None,
        decimal: Literal[".", ","] | None = None,
        quotes: bool | None = None,
        encoding: str | None = None,
        dates: Literal["day_first", "month_first"] | None = None,
        table: str | None = None,
        sheet: str | None = None,
        utility: str | None = None,
        attribute: str | None = None,
    ) -> Changed:
        """Load files, as one change. The options are those of the `load` statement."""
        given = {"name": name, "repeats": repeats, "header": header, "separator": separator, "decimal": decimal}
        given |= {"footer": footer, "missing": missing, "table": table, "utility": utility, "attribute": attribute}
        given |= {"quotes": quotes, "encoding": encoding, "dates": dates, "sheet": sheet}
        return loading.load(self.base, list(map(file_name, files)), _options(given))

    @changing
    def reload(self, *, force: bool = False) -> Changed:
        """Read every loaded file afresh, and keep the changes made on top. Only `force` lets the two conflict."""
        return loading.reload(self.base, flag("force", force))

    @changing
    def save(self, file: File | None = None, /, replace: bool = False) -> Saved:
        """Write the whole base. Without `replace`, only a saved base that nobody has changed is written over."""
        return saving.save(self.base, None if file is None else file_name(file), flag("replace", replace))

    @property
    def unsaved(self) -> bool:
        """Whether the base holds changes that no file has."""
        with self.base:
            return session(self.base).unsaved


def load(*files: File, **options: object) -> KnowledgeBase:
    """A new base that holds these files. Each is a path, or the name of one that ships with kbshell.

    The options are those of `KnowledgeBase.load`.
    """
    return KnowledgeBase(*files, **options)


def _options(given: Mapping[str, object]) -> dict[str, Term]:
    return {key: from_python(value) for key, value in given.items() if value is not None}


def _prepared_goals(_: Base) -> dict[tuple[object, ...], Prepared]:
    return {}
