"""PDDL's conditions as goals. A quantified variable ranges over `instance_of` its type."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from ..errors import did_you_mean
from ..goals import TRUE, conjoin, conjuncts, disjoin, negate
from ..stack import recursive
from ..syntax.lexer import number_value
from ..terms import Struct, Term, Var, args_of, key_of, struct
from .names import Names, NameTable
from .syntax import Form, Item

Scope: TypeAlias = Mapping[str, Var]

_NUMBER = re.compile(r"(-?)(?=\.?[0-9])([0-9]{0,300})(?:\.([0-9]{0,300}))?")
_UNSUPPORTED = {
    **dict.fromkeys(
        ("<", ">", "<=", ">=", "assign", "increase", "decrease", "scale-up", "scale-down"), "numeric fluents"
    ),
    **dict.fromkeys(("oneof", "probabilistic", "unknown"), "uncertain effects and facts"),
    "preference": "preferences",
}


def read_number(item: Item) -> int | float | None:
    if isinstance(item, str) and (parts := _NUMBER.fullmatch(item)):
        return number_value(f"{parts[1]}0{parts[2]}.{parts[3] or 0}")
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

    def variables(self, form: Form, scope: Scope, start: int = 0) -> tuple[dict[str, Var], list[Var], list[Term]]:
        """The scope inside a list of typed variables, the variables, and a goal for the type of each."""
        inner, declared, guards = dict(scope), [], []
        for item, kinds in form.typed(start):
            name = form.name(item, "a variable")
            if not name.startswith("?"):
                raise form.error(f"expected a variable, found `{name}`; write `?{name}`")
            stem = re.sub(r"[^a-z0-9]", "_", name[1:])
            variable = inner[name] = Var(stem.capitalize() if stem[:1].isalpha() else f"V{stem}")
            declared.append(variable)
            guards.append(disjoin([Struct("instance_of", (variable, self.kind(kind, form))) for kind in kinds]))
        return inner, declared, guards

    @recursive
    def condition(self, item: Item, scope: Scope, place: Form) -> Term:
        form = place.form(item, "a condition")
        match form.word:
            case "" if not form:
                return TRUE
            case "and":
                return flat_conjunction([self.condition(part, scope, form) for part in form[1:]])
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
                if any(isinstance(side, Form) for side in form):
                    raise form.unsupported("comparisons of numeric fluents and object fluents")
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

    def function(self, form: Form, scope: Scope, value: Term) -> Term:
        """The atom which says that a function has a value."""
        return self._call(form, scope, self.names.functions, "function", value)

    def _call(self, form: Form, scope: Scope, table: NameTable, what: str, *extra: Term) -> Term:
        key = table.keys.get(form.word)
        if key is None:
            if not form.word:
                raise form.error(f"expected the name of a {what}")
            raise form.error(f"the {what} `{form.word}` is not declared{did_you_mean(form.word, table.ours)}")
        return struct(key[0], *[self._term(arg, scope, form) for arg in form.operands(key[1] - len(extra))], *extra)

    def _term(self, item: Item, scope: Scope, place: Form) -> Term:
        if not isinstance(item, str):
            raise item.unsupported("object fluents")
        objects = self.names.objects
        if item in objects.ours:
            return objects.ours[item]
        if item.startswith("?"):
            if item not in scope:
                raise place.error(f"the variable `{item}` is not declared{did_you_mean(item, scope)}")
            return scope[item]
        if not self._in_domain:
            raise place.error(f"the object `{item}` is not declared{did_you_mean(item, objects.ours)}")
        self.presumed[item] = place
        return objects.add(item)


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
