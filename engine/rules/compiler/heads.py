"""Rules as Python generators over terms with cells: each head becomes code that matches a term, or builds it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from ....kb.stack import recursive
from ....kb.terms import NIL, Row, Struct, Term, Var, has_compound, variables
from ..analysis.literals import Call, Literal, Predicate, Rule
from .cells import bind, compound, unify
from .emitter import Code, Emitter, as_tuple

SHALLOW_LEVELS = 12  # of a recursion, before its arguments are measured; the lists of a puzzle are shorter
LAST_LEVEL = -1  # past the shallow ones, levels count up to this from minus the number that the arguments allow
_MAX_MATCH_DEPTH = 3  # a deeper part of a head is built and then unified, so that the code stays short
_MANY_VARIABLES = 4  # an argument with so many is looked at as a whole when goals are ordered


class Places:
    """The environment of some goals: a row with a place for each of their variables.

    An argument that has many variables, or that several goals share, gets a place and a variable of its own. It is
    then built once, and goals are ordered by how far it is instantiated and not by each variable in it.
    """

    def __init__(self, literals: Sequence[Literal]) -> None:
        calls = [literal for literal in literals if type(literal) is Call and literal.predicate.rules]
        uses = Counter([arg for call in calls for arg in call.args if has_compound([arg])])
        named = {arg: Var() for arg, count in uses.items() if count > 1 or len(variables(arg)) >= _MANY_VARIABLES}
        shortened: dict[Literal, Literal] = {
            call: Call(call.predicate, tuple([named.get(arg, arg) for arg in call.args])) for call in calls
        }
        self.literals = [shortened.get(literal, literal) for literal in literals]
        own = dict.fromkeys([variable for literal in literals for variable in literal.variables])
        self.variables = (*own, *named.values())
        self.terms: Row = (*own, *named)  # what each place holds at the start
        self.built = {*named.values(), *variables(*named)}  # those that are not simply new cells at the start

    def getter(self, wanted: Sequence[Var]) -> Callable[[list[Any]], Any]:
        """A function from an environment to the values of some variables."""
        places = [self.variables.index(variable) for variable in wanted]
        start = places[0] if places else 0
        return itemgetter(*places) if len(places) > 1 else itemgetter(slice(start, start + len(places)))


def compile_arguments(layout: Places, args: Row) -> Code:
    """A function from an environment to the arguments of a call."""
    code = _Unifier("environment")
    for variable in variables(*args):
        code.names[variable] = f"environment[{layout.variables.index(variable)}]"
    return code.finish(code.row(args))


def compile_heads(predicate: Predicate, start: Callable[[Rule, Any], object]) -> Code:
    """A generator that unifies a call with each head in turn, and yields what is then to be done.

    That is the frame `then` for a fact. For a rule it is a new frame, whose goals `start` gets from the runtime.
    """
    code = _Unifier("args, level, then, trail")
    args = [code.fresh() for _ in range(predicate.arity)]
    code.open("while True")
    code.line(f"{as_tuple(args)} = args; mark = len(trail)")
    for rule in predicate.rules:
        code.names, code.indent = {}, 2
        if rule is not predicate.rules[0]:
            code.line("while len(trail) > mark: trail.pop()[0] = None")
        code.open("while True")
        code.unify_all(rule.head, args, 0)
        if rule is predicate.rules[-1]:
            code.loop_if_last_call(rule, predicate)
        if rule.body:
            code.line(f"yield {code.linked(partial(start, rule))}, {code.row(Places(rule.body).terms)}, level, then")
        else:
            code.line("yield then")
        code.line("break")
    code.indent = 2
    code.line("if mark is not None: break")
    return code.finish("None")


class _Unifier(Emitter):
    """The code for a head runs in a loop of its own, which it leaves with `break` when the head does not fit."""

    def __init__(self, parameters: str) -> None:
        super().__init__(parameters)
        self._locals: dict[Var, int] = {}

    @recursive
    def value(self, term: Term) -> str:
        if type(term) is Var:
            if term not in self.names:
                self.line(f"{self._name(term)} = [None, {self.constant(term.name)}, False]")
            return self.names[term]
        if type(term) is not Struct or term.ground:
            return self.constant(term)
        parts = ", ".join([self.constant(term.name), *[self.value(arg) for arg in term.args]])
        return self.assign(f"{self.constant(compound)}({parts})")

    def _name(self, variable: Var) -> str:
        """The local for a variable. It is the same in the code that matches a compound and the code that builds it."""
        self.names[variable] = f"x{self._locals.setdefault(variable, len(self._locals))}"
        return self.names[variable]

    def unify_all(self, patterns: Iterable[Term], values: Iterable[str], depth: int) -> None:
        """New variables go first, so that a compound which has to be built can hold their values at once."""
        others = []
        for pattern, value in zip(patterns, values):
            if type(pattern) is Var and pattern not in self.names:
                self.line(f"{self._name(pattern)} = {value}")
            else:
                others.append((pattern, value))
        for pattern, value in others:
            self._unify(pattern, value, depth)

    def _unify(self, pattern: Term, value: str, depth: int) -> None:
        self.line(f"t = {value}")
        self.line("while type(t) is list and t[0] is not None: t = t[0]")
        if type(pattern) not in (Var, Struct) or pattern is NIL:
            self.line(f"if type(t) is list: t[0] = {self.constant(pattern)}; trail.append(t)")
            self.line("elif t is not NIL: break" if pattern is NIL else f"elif t != {self.constant(pattern)}: break")
        elif type(pattern) is Struct and depth < _MAX_MATCH_DEPTH:
            self._match_or_build(pattern, depth)
        else:  # two compounds of one size are rows already
            self.line(f"u = {self.value(pattern)}")
            self.line("if type(t) is not tuple or type(u) is not tuple or len(t) != len(u): t = (t,); u = (u,)")
            self.line(f"if not {self.constant(unify)}(u, t, trail): break")

    def _match_or_build(self, pattern: Struct, depth: int) -> None:
        names, name, parts = dict(self.names), self.constant(pattern.name), [self.fresh() for _ in pattern.args]
        self.open("if type(t) is list")
        self.line(f"if not {self.constant(bind)}(t, {self.value(pattern)}, trail): break")
        self.names, self.indent = names, self.indent - 1
        self.open("else")
        self.line(f"if type(t) is tuple and len(t) == {len(parts) + 1}: {as_tuple(['name', *parts])} = t")
        self.line(f"elif type(t) is Struct and len(t.args) == {len(parts)}: name = t.name; {as_tuple(parts)} = t.args")
        self.line("else: break")
        self.line(f"if name != {name}: break")
        self.unify_all(pattern.args, parts, depth + 1)
        self.indent -= 1

    def loop_if_last_call(self, rule: Rule, predicate: Predicate) -> None:
        """A rule that only calls its own predicate starts again in place, while an argument is still open."""
        if len(rule.body) == 1 and type(call := rule.body[0]) is Call and call.predicate is predicate:
            values = [self.value(arg) for arg in call.args]
            is_open = " or ".join([f"type({value}) is tuple" for value in values]) or "False"
            self.open(f"if ({is_open}) and level != {SHALLOW_LEVELS} and level != {LAST_LEVEL}")
            self.line(f"args = {as_tuple(values)}; level += 1; mark = None; break")
            self.indent -= 1
