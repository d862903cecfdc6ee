"""Goals that name their columns, such as `staff{name: P, age: A}`.

Such a goal becomes an ordinary one before anything runs, with a new variable for each column that it leaves out. Its
name is then a `ByName`, which remembers what was written: so it can be shown that way, and placed afresh if the columns
move.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

from .change import Change
from .clauses import Anonymous, Clause, Statement
from .declarations import Declaration, folded
from .errors import KBError, ReadError, Refusals
from .goals import TRUE
from .stack import recursive
from .syntax.writer import write, write_key, write_text
from .terms import NIL, ByName, Struct, Term, Var, args_of, key_of, occurrences, subterms

Lookup = Callable[[str], Sequence[Declaration]]  # gives the relations of a name whose columns have names


def names_in(*terms: Term) -> list[ByName]:
    """The name of each goal in some terms that names its columns, those inside lambdas included."""
    found = []
    for part in subterms(*terms):
        if type(part) is Struct and type(name := part.name) is not str:
            if type(name) is ByName:
                found.append(name)
            elif type(name) is Anonymous:
                found += names_in(name.clause.body)
    return found


def terms_of(item: Clause | Statement) -> list[Term]:
    return [item.head, item.body] if isinstance(item, Clause) else [item.subject or TRUE, *item.sections.values()]


def _rewritten(term: Term, rewrite: Callable[[Struct], Term]) -> Term:
    """A term with each of its compounds rewritten, the innermost first."""

    @recursive
    def walk(term: Term) -> Term:
        if type(term) is not Struct or term is NIL:
            return term
        return rewrite(Struct(term.name, tuple([walk(arg) for arg in term.args])))

    return walk(term) if names_in(term) else term


class Placer:
    """Puts the arguments of goals that name their columns where the declarations say."""

    def __init__(self, lookup: Lookup | None) -> None:
        self._lookup = lookup

    def term(self, term: Term) -> Term:
        return _rewritten(term, self._compound)

    def statement(self, statement: Statement) -> Statement:
        if not names_in(*terms_of(statement)):
            return statement
        subject = None if statement.subject is None else self.term(statement.subject)
        return replace(statement, subject=subject, sections={k: self.term(v) for k, v in statement.sections.items()})

    def clause(self, clause: Clause) -> Clause:
        if not names_in(clause.head, clause.body):
            return clause
        return check_whole(replace(clause, head=self.term(clause.head), body=self.term(clause.body)))

    def change(self, change: Change) -> Change:
        """The change with all that it adds placed. One error reports every goal that cannot be."""
        refusals, placed = Refusals(), replace(change, add=[], declare=[], remove=[], withdraw=[])
        for clause in change.add:
            with refusals:
                placed.add.append(self.clause(clause))
        for statement in change.declare:
            with refusals:
                placed.declare.append(self.statement(statement))
        refusals.check()
        for clause in change.remove:
            with refusals:  # what no longer has a meaning is not there to remove
                placed.remove.append(self.clause(clause))
        for statement in change.withdraw:
            with refusals:
                placed.withdraw.append(self.statement(statement))
        return placed

    def _compound(self, term: Struct) -> Term:
        if type(term.name) is Anonymous and names_in(term.name.clause.body):
            return Struct(self._lambda(term.name), term.args)
        if type(name := term.name) is not ByName:
            return term
        try:
            return self._goal(name, term.args)
        except KBError as error:
            raise ReadError(error.message, name.source) from None

    def _lambda(self, old: Anonymous) -> Anonymous:
        """A lambda with the goals in its body placed.

        Its new name includes the order of the columns, since what is compiled for a lambda is kept under its name.
        """
        clause = replace(old.clause, body=self.term(old.clause.body))
        layouts = [each.columns for each in names_in(clause.body)]
        new = Anonymous(f"{old.splitlines()[0]}\n{layouts}")
        assert type(clause.head) is Struct
        new.written, new.shared = old.written, old.shared
        new.clause = replace(clause, head=Struct(new, clause.head.args))
        return new

    def _goal(self, name: ByName, args: Sequence[Term]) -> Term:
        """A goal that names its columns, with each argument in the position that its column has now."""
        if len(args) != len(name.columns):
            raise KBError(f"`{write_text(name.plain)}{{...}}` names all its arguments, so it cannot be given more")
        declaration = self._relation(name)
        written: dict[int, str] = {}
        for spelling in name.written.values():
            if (position := declaration.position(spelling)) in written:
                raise KBError(f"the column `{spelling}` is named twice")
            written[position] = spelling
        new = ByName.of(name.plain, declaration.names, written, name.source)
        new.key = declaration.key
        if (new.columns, new.written) == (name.columns, name.written):
            return Struct(new, tuple(args))
        placed: list[Term] = [Var() for _ in declaration.columns]
        for position, arg in enumerate(args):
            if position in name.written or type(arg) is not Var or name.columns[position] in declaration.names:
                placed[declaration.position(name.spelling(position))] = arg
        return Struct(new, tuple(placed))

    def _relation(self, name: ByName) -> Declaration:
        """The declaration that has all the columns which a goal names, or else the one that has most of them."""
        known, shown = self._lookup(name.plain) if self._lookup else (), write_text(name.plain)
        if not known:
            advice = f"declare them, as in `relation {shown}({', '.join(map(write_text, name.written.values()))}, ...)`"
            raise KBError(
                f"`{shown}` has no named columns; check its spelling, load a table with a header, or {advice}"
            )
        wanted = set(map(folded, name.written.values()))
        fitting = [each for each in known if wanted.issubset(map(folded, each.names))]
        if len(fitting) > 1:
            keys = " and ".join(f"`{write_key(each.predicate)}`" for each in fitting)
            raise KBError(f"{keys} both have these columns; give one of them another name")
        return fitting[0] if fitting else max(known, key=lambda each: len(wanted.intersection(map(folded, each.names))))


def left_out(term: Term) -> dict[Var, str]:
    """The variables that stand for the columns which the goals in a term do not name, each with its column's name."""
    found = {}
    for goal in subterms(term):
        if type(goal) is Struct and type(goal.name) is ByName:
            for position, (column, arg) in enumerate(zip(goal.name.columns, goal.args)):
                if type(arg) is Var and position not in goal.name.written:
                    found[arg] = column
    return found


def check_whole(clause: Clause) -> Clause:
    """Refuse a fact or a head that leaves a column out, since it would hold for every value there."""
    if type(head := clause.head) is Struct and type(head.name) is ByName:
        in_body = occurrences([clause.body])
        if missing := [f"`{column}`" for variable, column in left_out(head).items() if variable not in in_body]:
            problem = f"`{write(head)}` gives no value for {', '.join(missing)}"
            raise ReadError(
                f"{problem}; name every column of a fact or a head, with `null` for an empty one", clause.source
            )
    return clause


def positional(term: Term) -> Term:
    """The same term, to be written with no column's name."""
    return _rewritten(term, lambda part: Struct(part.name.plain, part.args) if type(part.name) is ByName else part)


def in_written_order(term: Term) -> Term:
    """A term in which a goal that names its columns has just those arguments, in the order in which it named them."""

    def own(part: Struct) -> Term:
        if type(name := part.name) is not ByName or len(part.args) != len(name.columns):
            return part
        return Struct(name.plain, tuple([part.args[i] for i in name.written]))

    return _rewritten(term, own)


def abridged(term: Term) -> Term:
    """A term for display, in which a goal that names its columns has no value in the others."""

    def abridge(part: Struct) -> Term:
        if type(name := part.name) is not ByName or len(part.args) != len(name.columns):
            return part
        return Struct(name, tuple([arg if i in name.written else Var() for i, arg in enumerate(part.args)]))

    return _rewritten(term, abridge)


def named_as(fact: Term, goals: Iterable[Term]) -> Term:
    """A fact that names the columns which some goals of its predicate do.

    If one of the goals is written without names, so is the fact.
    """
    names = [goal.name for goal in goals if type(goal) is Struct and key_of(goal) == key_of(fact)]
    named = [name for name in names if type(name) is ByName]
    if not named or len(named) < len(names):
        return Struct(fact.name.plain, fact.args) if type(fact) is Struct and type(fact.name) is ByName else fact
    written = {position: name.spelling(position) for name in named for position in name.written}
    return Struct(ByName.of(named[0].plain, named[0].columns, written), args_of(fact))


def naming(fact: Struct, positions: Iterable[int]) -> Term:
    """The same fact, to be written with the names of just the columns at these positions."""
    name = cast(ByName, fact.name)
    columns = [name.spelling(position) for position in range(len(fact.args))]
    return Struct(ByName.of(name.plain, columns, {position: columns[position] for position in positions}), fact.args)
