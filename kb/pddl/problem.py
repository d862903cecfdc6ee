"""A PDDL problem as facts and a goal."""

from ..change import Change
from ..clauses import Clause, Statement
from ..terms import Struct, Term
from .domain import TOTAL_COST, read_objects, sections_of
from .formulas import Formulas, read_number
from .names import Names
from .syntax import Form, Item

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length")


class ProblemReader:
    """Translates a problem. `presumed` are the objects that the domain mentions without declaring them."""

    def __init__(self, definition: Form, names: Names, presumed: dict[str, Form]) -> None:
        self._definition = definition
        self._sections = sections_of(definition, _SECTIONS)
        self._formulas = Formulas(names, in_domain=False)
        self._formulas.presumed = presumed
        self._values: dict[tuple[Item, ...], int | float] = {}

    @property
    def has_metric(self) -> bool:
        for form in self._sections[":metric"]:
            if form[1:] not in (["minimize", [TOTAL_COST]], ["minimize", TOTAL_COST]):
                raise form.unsupported("metrics other than `minimize (total-cost)`")
        return bool(self._sections[":metric"])

    def read(self, name: str, domain: Term) -> Change:
        sections, formulas = self._sections, self._formulas
        for form in sections[":domain"]:
            if (wanted := form.name(form.operands(1)[0])) != domain:
                raise form.error(f"this problem is for the domain `{wanted}`, not `{domain}`")
        change = Change(read_objects(sections[":objects"], formulas))
        for missing, place in formulas.presumed.items():
            raise place.error(f"the object `{missing}` is not declared, in the domain or in the problem")
        change.add += self._initial_state(
            [form.form(item, "a fact") for form in sections[":init"] for item in form[1:]]
        )
        if len(sections[":goal"]) != 1:
            raise self._definition.error("a problem has one `:goal`")
        (form,) = sections[":goal"]
        goal = Statement("goal", formulas.condition(form.operands(1)[0], {}, form), source=form.source)
        change.declare = [goal, formulas.names.statement(Struct("problem", (name,)), self._definition.source)]
        return change

    def _initial_state(self, forms: list[Form]) -> list[Clause]:
        facts, denied = [], {}
        for form in forms:
            if form.word == "=":
                facts += self._value(form)
            elif form.word == "not":  # what is not stated is false anyway
                denied[self._formulas.condition(form.operands(1)[0], {}, form)] = form
            elif form.word == "at" and isinstance(form[-1], Form):
                raise form.unsupported("timed initial literals")
            else:
                facts.append(Clause(self._formulas.atom(form, {}), source=form.source))
        for fact in facts if denied else ():
            if fact.head in denied:
                raise denied[fact.head].error("this is stated to be both true and false")
        return facts

    def _value(self, form: Form) -> list[Clause]:
        left, right = form.operands(2)
        if left == right:  # an object is itself
            return []
        if (value := read_number(right)) is None:
            raise form.error("expected a number as the function's value; object fluents are not supported")
        if (function := form.call(left)) == [TOTAL_COST]:
            if value:
                raise form.error("`total-cost` must start at 0")
            return []
        fact = self._formulas.function(function, {}, value)
        if self._values.setdefault(tuple(function), value) != value:
            raise form.error("this function already has another value")
        return [Clause(fact, source=form.source)]
