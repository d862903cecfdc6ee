"""A PDDL domain as operators, rules and types."""

from dataclasses import dataclass, field

from ..change import Change
from ..clauses import Clause, Statement
from ..goals import conjoin, conjuncts
from ..stack import recursive
from ..terms import Key, Struct, Term, Var, args_of, key_of, struct, variables
from ..unify import renaming, substitute
from .axioms import read_axioms
from .formulas import Formulas, Scope, flat_conjunction, guarded
from .names import Names
from .syntax import Form, Item
from .updates import OPERATORS, TOTAL_COST, FunctionUpdate, added_up, set_effect, with_value

_SECTIONS = (":requirements", ":types", ":constants", ":predicates", ":functions", ":derived", ":action")
_UNSUPPORTED = {
    ":durative-action": "durative actions",
    ":constraints": "trajectory constraints",
    ":process": "processes",
    ":event": "events",
    ":axiom": "PDDL 1.2 axioms",
    ":task": "hierarchical tasks",
    ":method": "hierarchical tasks",
    ":htn": "hierarchical tasks",
}


def sections_of(definition: Form, known: tuple[str, ...]) -> dict[str, list[Form]]:
    """The sections of a `define`, by their keyword. One that is not known is refused."""
    sections: dict[str, list[Form]] = {word: [] for word in known}
    for item in definition[2:]:
        form = definition.form(item, "a section")
        if form.word in _UNSUPPORTED:
            raise form.unsupported(_UNSUPPORTED[form.word])
        if form.word not in known:
            raise form.error(f"the section `{form.word}` is not supported; the known ones are {', '.join(known)}")
        sections[form.word].append(form)
    return sections


@recursive
def reads_cost(item: Item) -> bool:
    """Whether some PDDL does more with `total-cost` than declare it, start it, increase it and minimize it."""
    if isinstance(item, str):
        return item == TOTAL_COST
    if item.word in (":functions", ":init", ":metric"):
        return False
    return any(map(reads_cost, item[2:] if item.word == "increase" else item))


def read_objects(forms: list[Form], formulas: Formulas) -> list[Clause]:
    """The `isa` facts of `:constants` or `:objects`."""
    facts = []
    for form in forms:
        for item, kinds in form.typed(1):
            if (name := form.name(item)).startswith("?"):
                raise form.error(f"expected an object, found the variable `{name}`")
            ours = formulas.names.objects.intern(name)
            formulas.presumed.pop(name, None)
            facts += [Clause(Struct("isa", (ours, formulas.kind(kind, form))), source=form.source) for kind in kinds]
    return facts


@dataclass
class _Effects:
    """The effects under one condition."""

    add: list[Term] = field(default_factory=list)
    delete: list[Term] = field(default_factory=list)
    updates: list[FunctionUpdate] = field(default_factory=list)
    values: list[Term] = field(default_factory=list)  # goals that read the functions which the updates need
    defined: list[Term] = field(default_factory=list)  # goals that the values of the effects inside it can be read


class DomainReader:
    """Translates a domain. Unless `cost_is_read`, `total-cost` is no relation, and its increases are the costs."""

    def __init__(self, definition: Form, cost_is_read: bool) -> None:
        self._cost_is_read = cost_is_read
        self.names = Names()
        self.formulas = Formulas(self.names, in_domain=True)
        self._definition = definition
        self._change = Change()
        self._derived: set[str] = set()
        self._changing: set[Key] = set()  # the predicates that are derived, or in effects

    def read(self, name: str) -> Change:
        sections, change = sections_of(self._definition, _SECTIONS), self._change
        self._types(sections[":types"])
        change.add += read_objects(sections[":constants"], self.formulas)
        for form in sections[":predicates"]:
            for item in form[1:]:
                self._declare(form.form(item, "a predicate"), is_function=False)
        for form in sections[":functions"]:
            self._functions(form)
        heads = [form.form(form.operands(2)[0], "a predicate") for form in sections[":derived"]]
        for head in heads:
            self._declare(head, is_function=False)
            self._derived.add(head.word)
            self._changing.add(self.names.predicates.keys[head.word])
        operators = [self._action(form) for form in sections[":action"]]
        change.add += read_axioms(sections[":derived"], self.formulas, self._changing)
        if any("cost" in operator.sections for operator in operators):
            for operator in operators:
                operator.sections.setdefault("cost", 0)
        change.declare += [*operators, self.names.statement(Struct("domain", (name,)), self._definition.source)]
        return change

    def _types(self, forms: list[Form]) -> None:
        types = self.names.types
        top = types.intern("object")
        parents: dict[Term, dict[Term, Form]] = {}
        for form in forms:
            for item, kinds in form.typed(1):
                own = parents.setdefault(kind := types.intern(form.name(item)), {})
                own |= {parent: form for parent in map(types.intern, kinds) if parent != kind}
        for kind, original in types.originals.items():
            above = list(parents.get(kind, ()))
            for each in above:
                above += parents.get(each, {}).keys() - above
            if kind in above:
                raise forms[0].error(f"the type `{original}` is a subtype of itself")
            for parent, form in (parents.get(kind) or ({} if kind == top else {top: forms[0]})).items():
                self._change.add.append(Clause(Struct("subtype", (kind, parent)), source=form.source))

    def _functions(self, form: Form) -> None:
        for item, kinds in form.typed(1):
            function = form.form(item, "a function")
            if kinds not in (["number"], ["object"]) or ("-" in form and "object" in form):
                raise function.unsupported("object fluents")
            if function.word != TOTAL_COST or self._cost_is_read:
                self._declare(function, is_function=True)

    def _declare(self, form: Form, is_function: bool) -> None:
        """Declare a predicate, or a function as a relation whose last argument is its value."""
        table = self.names.functions if is_function else self.names.predicates
        arity = len(form.typed(1)) + is_function
        if not form.word[:1].isalnum():
            raise form.error("expected a name that starts with a letter")
        if (known := table.keys.get(form.word)) is None:
            self._change.declare.append(Statement("relation", table.add(form.word, arity), source=form.source))
        elif known[1] != arity:
            raise form.error(f"`{form.word}` is already declared with another number of arguments")

    def _action(self, form: Form) -> Statement:
        if len(form) % 2:
            raise form.error("an action is a name, and then pairs such as `:parameters (...)`")
        parts: dict[str, Form] = {}
        for item, value in zip(form[2::2], form[3::2]):
            key = form.name(item, "a keyword")
            if key not in (":parameters", ":precondition", ":effect"):
                raise form.error(f"`{key}` is not supported; an action has :parameters, :precondition and :effect")
            if parts.setdefault(key, form.form(value, key)) is not value:
                raise form.error(f"`{key}` is given twice")
        scope, parameters, guards = self.formulas.variables(parts.get(":parameters", Form()), {})
        if len(scope) < len(parameters):
            raise form.error(f"`{form[1]}` has two parameters with one name")
        condition = guarded(guards, self.formulas.conjunction(parts.get(":precondition", Form()), scope, form))
        effects = _Effects()
        self._effect(parts.get(":effect", Form()), scope, effects)
        goals = [*conjuncts(condition), *effects.values, *effects.defined]
        costs = [update for update in effects.updates if update.function == TOTAL_COST]
        cost = added_up(0, TOTAL_COST, costs, goals, goals)
        sets = [set_effect(update, effects.updates, goals) for update in effects.updates if update not in costs]
        lists = {"pre": goals, "add": effects.add, "del": effects.delete, "set": sets}
        sections = {key: conjoin(items) for key, items in lists.items() if items}
        if costs:
            sections["cost"] = cost
        head = struct(str(self.names.actions.add(form.name(form[1]))), *parameters)
        return Statement("operator", head, sections, form.source)

    @recursive
    def _effect(self, form: Form, scope: dict[Term, Var], effects: _Effects) -> None:
        match form.word:
            case "" if not form:
                pass
            case "and":
                for part in form[1:]:
                    self._effect(form.form(part, "an effect"), scope, effects)
            case "forall" | "when":
                self._conditional(form, scope, effects)
            case word if word in OPERATORS and word not in self.names.predicates.keys:
                effects.updates.append(self._update(form, scope, effects.values))
            case "not":
                effects.delete.append(self._changed(form.form(form.operands(1)[0], "an atom"), scope))
            case _:
                effects.add.append(self._changed(form, scope))

    def _update(self, form: Form, scope: dict[Term, Var], goals: list[Term]) -> FunctionUpdate:
        """An effect on a function. The goals that read the values which it needs go into `goals`."""
        (target, amount), operator = form.operands(2), OPERATORS[form.word]
        if form.call(target) == [TOTAL_COST] and not self._cost_is_read:
            return FunctionUpdate(TOTAL_COST, operator, 0, self.formulas.expression(amount, scope, goals, form))
        function = self.formulas.function(form.call(target), scope)
        self._changing.add(key_of(with_value(function, 0)))
        if not operator:
            return FunctionUpdate(function, operator, 0, self.formulas.expression(amount, scope, goals, form))
        result = self.formulas.expression(Form([operator, target, amount], form.source), scope, goals, form)
        return FunctionUpdate(function, operator, args_of(result)[0], args_of(result)[1])

    def _conditional(self, form: Form, outer: Scope, effects: _Effects) -> None:
        first, rest = form.operands(2)
        body, condition = form.form(rest, "an effect"), first if form.word == "when" else Form()
        declared = Form() if form.word == "when" else form.form(first, "variables")
        scope, quantified, guards = self.formulas.variables(declared, outer)
        if form.word == "forall" and body.word == "when":
            condition, rest = body.operands(2)
            body = body.form(rest, "an effect")
        goal = guarded(guards, self.formulas.conjunction(condition, scope, form))
        self._effect(body, scope, inner := _Effects())
        for atoms, own in ((effects.add, inner.add), (effects.delete, inner.delete)):
            if own:
                reads = [goal, *inner.values]  # as a condition inside may use them
                atoms.append(Struct("forall" if guards else "->", (flat_conjunction(reads), conjoin(own))))
        for update in inner.updates:
            goals = [*conjuncts(goal), *inner.values, *update.condition]
            effects.updates.append(update._replace(condition=goals, quantified=[*quantified, *update.quantified]))
        if needed := [*inner.values, *inner.defined]:  # a step cannot be taken if it would use an undefined value
            test = Struct("forall", (goal, conjoin(needed)))
            own_variables = [variable for variable in variables(test) if variable not in outer.values()]
            effects.defined.append(substitute(test, renaming(*own_variables)))

    def _changed(self, form: Form, scope: Scope) -> Term:
        if form.word in self._derived:
            raise form.error(f"`{form.word}` is derived, so no action can change it")
        self._changing.add(key_of(atom := self.formulas.atom(form, scope)))
        return atom
