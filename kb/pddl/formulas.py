"""PDDL's conditions as goals. A quantified variable ranges over `instance_of` its type.

A function is a relation whose last argument is its value, so a comparison with a value that is undefined is false.
"""

import re
from collections.abc import Mapping
from functools import reduce
from typing import TypeAlias

from ..errors import did_you_mean
from ..goals import TRUE, conjoin, conjuncts, disjoin, negate
from ..stack import recursive
from ..syntax.lexer import number_value
from ..terms import Struct, Term, Var, args_of, is_number, key_of, struct
from .names import Names, NameTable
from .syntax import Form, Item
from .updates import with_value

Scope: TypeAlias = Mapping[Term, Var]  # for each `?name`, and for each function whose value has been read

_NUMBER = re.compile(r"(-?)(?=\.?[0-9])([0-9]{0,300})(?:\.([0-9]{0,300}))?(e[-+]?[0-9]{1,2})?")
_COMPARISONS = {"<": "<", ">": ">", "<=": "=<", ">=": ">=", "=": "=:="}
_UNSUPPORTED = {
    **dict.fromkeys(("oneof", "probabilistic", "unknown"), "uncertain effects and facts"),
    "preference": "preferences",
}


def read_number(item: Item) -> int | float | None:
    if isinstance(item, str) and (parts := _NUMBER.fullmatch(item)):
        return number_value(f"{parts[1]}0{parts[2]}.{parts[3] or 0}{parts[4] or ''}")
    return None


class Formulas:
    """Translates conditions. `presumed` has the objects that a domain uses undeclared, for the problem to declare."""

    def __init__(self, names: Names, in_domain: bool) -> None:
        self.names = names
        self.presumed: dict[str, Form] = {}
        self._in_domain = in_domain

    def kind(self, name: str, place: Form) -> Term:
        types = self.names.types.ours
        if name not in types:
            raise place.error(f"the type `{name}` is not declared{did_you_mean(name, types)}")
        return types[name]

    def variables(self, form: Form, scope: Scope, start: int = 0) -> tuple[dict[Term, Var], list[Var], list[Term]]:
        """The scope inside a list of typed variables, the variables, and a goal for the type of each."""
        inner, declared, guards = dict(scope), [], []
        for item, kinds in form.typed(start):
            name = form.name(item, "a variable")
            if not name.startswith("?"):
                raise form.error(f"expected a variable, found `{name}`; write `?{name}`")
            variable = inner[name] = Var(_variable_name(name[1:]))
            declared.append(variable)
            guards.append(disjoin([Struct("instance_of", (variable, self.kind(kind, form))) for kind in kinds]))
        return inner, declared, guards

    def condition(self, item: Item, scope: Scope, place: Form) -> Term:
        return self.conjunction(item, dict(scope), place)

    @recursive
    def conjunction(self, item: Item, scope: dict[Term, Var], place: Form) -> Term:
        """A condition as a goal. The values that it reads, outside any other connective, are added to `scope`."""
        forms = _conjuncts(place.form(item, "a condition"))
        compared = {id(form): self._comparison(form, scope) for form in forms if self._compares(form)}
        return flat_conjunction([compared.get(id(form)) or self._connective(form, scope) for form in forms])

    def _compares(self, form: Form) -> bool:
        if form.word != "=":
            return form.word in _COMPARISONS
        names = [side for side in form[1:] if isinstance(side, Form) or side not in self.names.objects.ours]
        return any(isinstance(n, Form) or n in self.names.functions.keys or read_number(n) is not None for n in names)

    def _comparison(self, form: Form, scope: dict[Term, Var]) -> Term:
        goals: list[Term] = []
        sides = tuple([self.expression(side, scope, goals, form) for side in form.operands(2)])
        return conjoin([*goals, Struct(_COMPARISONS[form.word], sides)])

    @recursive
    def expression(self, item: Item, scope: dict[Term, Var], goals: list[Term], place: Form) -> Term:
        """A numeric expression. The goals that read new values go into `goals`, and their variables into `scope`."""
        if (value := read_number(item)) is not None:
            return value
        form = place.call(item)
        if form.word in ("+", "-", "*", "/"):
            parts = [self.expression(part, scope, goals, form) for part in form[1:] or form.operands(2)]
            if form.word == "/":
                goals += [Struct("=\\=", (part, 0)) for part in parts[1:] if not (is_number(part) and part)]
            if (form.word, len(parts)) == ("-", 1):
                return struct("-", *parts)
            return reduce(lambda left, right: Struct(form.word, (left, right)), parts)
        if (function := self.function(form, scope)) not in scope:
            name = "".join([_variable_name(str(word).lstrip("?")) for word in form])
            scope[function] = Var(name if self._in_domain else f"_{name}")  # a plan does not list the goal's values
            goals.append(with_value(function, scope[function]))
        return scope[function]

    def _connective(self, form: Form, scope: Scope) -> Term:
        match form.word:
            case "or":
                return disjoin([self.condition(part, scope, form) for part in form[1:]])
            case "not":
                return opposite(self.condition(form.operands(1)[0], scope, form))
            case "imply":
                premise, conclusion = [self.condition(part, scope, form) for part in form.operands(2)]
                return disjoin([opposite(premise), conclusion])
            case "exists" | "forall":
                return self._quantified(form, scope)
            case "=":
                return Struct("=", tuple([self._term(side, scope, form) for side in form.operands(2)]))
        return self.atom(form, scope)

    def _quantified(self, form: Form, scope: Scope) -> Term:
        declared, body = form.operands(2)
        inner, _, guards = self.variables(form.form(declared, "variables"), scope)
        if form.word == "exists":
            return guarded(guards, self.condition(body, inner, form))
        premise: Term = TRUE
        if isinstance(body, Form) and body.word == "imply":
            first, body = body.operands(2)
            premise = self.condition(first, inner, form)
        return Struct("forall", (guarded(guards, premise), self.condition(body, inner, form)))

    def atom(self, form: Form, scope: Scope) -> Term:
        if form.word in _UNSUPPORTED and form.word not in self.names.predicates.ours:
            raise form.unsupported(_UNSUPPORTED[form.word])
        return self._call(form, scope, self.names.predicates, "predicate")

    def function(self, form: Form, scope: Scope) -> Term:
        """A function with its arguments, and without its value."""
        return self._call(form, scope, self.names.functions, "function")

    def _call(self, form: Form, scope: Scope, table: NameTable, what: str) -> Term:
        key = table.keys.get(form.word)
        if key is None:
            if not form.word:
                raise form.error(f"expected the name of a {what}")
            raise form.error(f"the {what} `{form.word}` is not declared{did_you_mean(form.word, table.ours)}")
        count = key[1] - 1 if table is self.names.functions else key[1]  # a function's last argument is its value
        return struct(key[0], *[self._term(arg, scope, form) for arg in form.operands(count)])

    def _term(self, item: Item, scope: Scope, place: Form) -> Term:
        if not isinstance(item, str):
            raise item.unsupported("object fluents")
        objects = self.names.objects
        if item in objects.ours:
            return objects.ours[item]
        if item.startswith("?"):
            if item not in scope:
                names = [name for name in scope if isinstance(name, str) and name.startswith("?")]
                raise place.error(f"the variable `{item}` is not declared{did_you_mean(item, names)}")
            return scope[item]
        if not self._in_domain:
            raise place.error(f"the object `{item}` is not declared{did_you_mean(item, objects.ours)}")
        self.presumed[item] = place
        return objects.add(item)


@recursive
def _conjuncts(form: Form) -> list[Form]:
    if form and form.word != "and":
        return [form]
    return [each for part in form[1:] for each in _conjuncts(form.form(part, "a condition"))]


def _variable_name(name: str) -> str:
    stem = re.sub(r"[^a-z0-9]", "_", name)
    return stem.capitalize() if stem[:1].isalpha() else f"V{stem}"


def guarded(guards: list[Term], goal: Term) -> Term:
    """A goal with the types of its variables. `object` is left out where an atom binds the variable anyway."""
    goals = conjuncts(goal)
    bound = {arg for each in goals if key_of(each)[0] not in ("=", "\\=") for arg in args_of(each) if type(arg) is Var}
    needed = [each for each in guards if args_of(each)[1] != "object" or args_of(each)[0] not in bound]
    return conjoin([*needed, *goals])


def flat_conjunction(goals: list[Term]) -> Term:
    return conjoin([part for goal in goals for part in conjuncts(goal)])


def opposite(goal: Term) -> Term:
    """The negation of a goal, which for `=` is `\\=`."""
    return Struct("\\=", args_of(goal)) if key_of(goal) == ("=", 2) else negate(goal)
