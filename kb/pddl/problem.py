"""A PDDL problem as facts and a goal."""

from ..change import Change
from ..clauses import Clause, Statement
from ..terms import Struct, Term, args_of, key_of
from .domain import TOTAL_COST, read_objects, sections_of
from .formulas import Formulas, read_number
from .names import Names
from .syntax import Form

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length")


class ProblemReader:
    """`presumed` are the objects that the domain mentions without declaring them."""

    def __init__(self, definition: Form, names: Names, presumed: dict[str, Form]) -> None:
        self._definition = definition
        self._sections = sections_of(definition, _SECTIONS)
        self._formulas = Formulas(names, in_domain=False)
        self._formulas.presumed = presumed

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
        facts = []
        values: dict[object, Term] = {}
        for form in forms:
            if form.word == "=":
                if (fact := self._value(form)) is None:
                    continue
                if values.setdefault((key_of(fact), args_of(fact)[:-1]), fact) != fact:
                    raise form.error("this function already has another value")
                facts.append(Clause(fact, source=form.source))
            elif form.word == "not":  # what is not stated is false anyway
                self._formulas.atom(form.form(form.operands(1)[0], "a fact"), {})
            elif form.word == "at" and isinstance(form[-1], Form):
                raise form.unsupported("timed initial literals")
            else:
                facts.append(Clause(self._formulas.atom(form, {}), source=form.source))
        return facts

    def _value(self, form: Form) -> Term | None:
        function, item = form.operands(2)
        if function in ([TOTAL_COST], TOTAL_COST):
            return None
        if (value := read_number(item)) is None:
            raise form.error("expected a number as the function's value; object fluents are not supported")
        return self._formulas.function(form.form(function, "a function"), {}, value)
