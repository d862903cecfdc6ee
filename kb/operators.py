"""Operators, as read from their statements."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from .clauses import Statement, items_of
from .errors import ReadError, Source
from .goals import TRUE, Atom, Forall, Goal, If, conjoin, conjuncts, goal_of, negand, outer_variables
from .names import left_out, positional
from .syntax.writer import write
from .terms import NIL, ByName, Key, Struct, Term, Var, args_of, is_number, key_of, variables
from .unify import substitute

Kind: TypeAlias = Literal["add", "del", "set"]


class Effect(NamedTuple):
    """It applies once for each solution of its condition, in the state before the step.

    The last argument of a `set` atom is an expression; the result replaces every fact that has the other arguments.
    """

    kind: Kind
    atom: Term
    condition: Term = TRUE

    @property
    def pattern(self) -> Term:
        """What every fact that it adds or deletes unifies with."""
        if self.kind != "set":
            return self.atom
        return Struct(key_of(self.atom)[0], (*args_of(self.atom)[:-1], Var()))


@dataclass(frozen=True, eq=False)
class Operator:
    head: Term
    preconditions: tuple[Term, ...]
    effects: tuple[Effect, ...]
    cost: Term  # an expression
    statement: Statement
    conditionals: tuple[Goal, ...] = ()  # those of its conditions that have an if-then-else, as they were written

    @property
    def key(self) -> Key:
        return key_of(self.head)

    @property
    def source(self) -> Source | None:
        return self.statement.source

    @cached_property
    def precondition(self) -> Term:
        return conjoin(self.preconditions)

    @cached_property
    def goal(self) -> Goal:
        """The precondition, with the scope of its variables worked out."""
        return goal_of(self.precondition, self.source, head=self.head, outputs=self.deciding)

    def condition_of(self, effect: Effect) -> Goal:
        """The condition of one of its effects, to which the precondition gives values."""
        return goal_of(effect.condition, self.source, inputs=self.scope, outputs=variables(effect.atom))

    @cached_property
    def parameters(self) -> list[Var]:
        return variables(self.head)

    @cached_property
    def scope(self) -> list[Var]:
        """The variables that a way to meet the preconditions gives values to, parameters first."""
        return variables(*self.parameters, *outer_variables(self.precondition))

    @cached_property
    def deciding(self) -> list[Var]:
        """The part of the scope that a step's name, effects and cost depend on, parameters first."""
        used = set(variables(self.head, self.cost, *(term for effect in self.effects for term in effect[1:])))
        return [variable for variable in self.scope if variable in used]


def read_operator(statement: Statement) -> Operator:
    """The operator that a statement describes. One that is malformed is an error."""
    head, source = statement.subject, statement.source
    if head is None or not _is_atom(head):
        raise ReadError("`operator` needs a name and its parameters, as in `operator move(From, To)`", source)
    precondition = goal_of(conjoin(statement.items("pre")), source, head=head)
    preconditions = tuple(goal.term for goal in precondition.conjuncts)
    scope = {*variables(head), *outer_variables(conjoin(preconditions))}
    # A variable that is local to a negation in `pre:` is not the one of the same name in an effect.
    apart = {variable: Var(variable.name) for variable in variables(*preconditions) if variable not in scope}
    kinds: tuple[Kind, ...] = ("del", "add", "set")
    written = [
        effect for kind in kinds for item in statement.items(kind) for effect in _effects(kind, substitute(item, apart))
    ]
    written = _spelt_out(written, source)
    effects = tuple(_checked(effect, scope, source) for effect in written)
    cost = statement.sections.get("cost", 1)
    if unbound := [variable for variable in variables(cost) if variable not in scope]:
        raise ReadError(f"nothing gives `{unbound[0].name}` in the cost a value; bind it in `pre:`", source)
    conditions = [goal_of(each.condition, source, inputs=scope) for each in written if each.condition != TRUE]
    conditionals = tuple(goal for goal in (precondition, *conditions) if If in map(type, goal.walk()))
    return Operator(head, preconditions, effects, cost, statement, conditionals)


def conditional_effect(item: Term) -> tuple[Term, Term] | None:
    """The condition and the effects of `forall(Condition, Effects)` or `(Condition -> Effects)`."""
    match goal_of(item):
        case Forall(condition, effects) | If(condition, effects, None):
            return condition.written, effects.written
    return None


def _effects(kind: Kind, item: Term) -> Iterator[Effect]:
    pending: list[tuple[Term, list[Term]]] = [(part, []) for part in reversed(conjuncts(item))]
    while pending:
        item, conditions = pending.pop()
        if (conditional := conditional_effect(item)) is None:
            yield Effect(kind, item, conjoin(conditions))
        else:
            inner = conjuncts(conjoin(items_of(conditional[1])))
            pending += [(part, [*conditions, *conjuncts(conditional[0])]) for part in reversed(inner)]


def _spelt_out(effects: list[Effect], source: Source | None) -> list[Effect]:
    """The effects, with each `set` that names its columns as one that is positional, or as a `del` and an `add`.

    It sets the named columns that are outside the relation's key, or with no key the last that it names. The other
    named columns pick the rows, and those that it leaves out keep their values.
    """
    found, set_columns = [], dict[Key, list[int]]()
    for effect in effects:
        kind, atom, condition = effect
        if kind != "set" or type(atom) is not Struct or type(name := atom.name) is not ByName:
            found.append(effect)
            continue
        columns = list(name.written)[-1:] if name.key is None else sorted(set(name.written).difference(name.key))
        if not columns or set_columns.setdefault(key_of(atom), columns) != columns:
            advice = "declare its `key:`, and name all that changes in one effect"
            raise ReadError(f"it is not clear what `set: {write(atom)}` makes of a row; {advice}", source)
        is_whole = len(name.written) == len(atom.args)
        if is_whole and columns == [len(atom.args) - 1]:
            found.append(effect)
            continue
        old = Struct(name.plain, tuple([Var() if i in columns else arg for i, arg in enumerate(atom.args)]))
        results = {i: Var() for i in columns if type(atom.args[i]) is Struct}
        new = Struct(name.plain, tuple([results.get(i, arg) for i, arg in enumerate(atom.args)]))
        computing = [Struct("is", (result, atom.args[i])) for i, result in results.items()]
        found.append(Effect("del", old, conjoin([*conjuncts(condition), old])))
        found.append(Effect("add", new, conjoin([*conjuncts(condition), *([] if is_whole else [old]), *computing])))
    return found


def _checked(effect: Effect, scope: set[Var], source: Source | None) -> Effect:
    """The effect, with a wildcard in a deleted atom made a condition: it stands for every fact that matches."""
    kind, atom, condition = effect.kind, effect.atom, goal_of(effect.condition, inputs=scope).term
    if negand(atom) is not None:
        raise ReadError(f"`{write(atom)}` is not an effect; put what stops being true under `del:`", source)
    if not _is_atom(atom):
        raise ReadError(f"`{write(atom)}` is not an effect; write a fact, or `forall(Condition, Fact)`", source)
    if kind == "set" and not args_of(atom):
        raise ReadError(f"`set:` computes a last argument, and `{write(atom)}` has none", source)
    unbound = [variable for variable in variables(atom) if variable not in scope]
    if unbound and condition != TRUE:
        unbound = [variable for variable in unbound if variable not in outer_variables(condition)]
    for variable in unbound:
        if kind != "del" or not variable.name.startswith("_"):
            if column := left_out(atom).get(variable):
                advice = "name every column, or use `set:` to change some of a row"
                raise ReadError(f"`{kind}: {write(atom)}` gives no value for `{column}`; {advice}", source)
            advice = "make it a parameter, or bind it in `pre:`"
            raise ReadError(f"nothing gives `{variable.name}` in `{kind}: {write(atom)}` a value; {advice}", source)
    return Effect(kind, positional(atom), conjoin([*conjuncts(condition), atom]) if unbound else condition)


def _is_atom(term: Term) -> bool:
    if type(term) is Var or is_number(term) or term is NIL:
        return False
    return isinstance(goal_of(term), Atom) and key_of(term) not in ((":-", 2), ("[|]", 2))
