"""A PDDL problem as facts and a goal."""

from fractions import Fraction

from ..change import Change
from ..clauses import Clause, Statement
from ..errors import ReadError, nearest
from ..stack import recursive
from ..terms import Struct, Term
from .domain import read_objects, sections_of
from .formulas import Formulas, read_number
from .names import Names, plain
from .syntax import Form, Item
from .updates import TOTAL_COST, TOTAL_TIME, with_value

_SECTIONS = (":domain", ":requirements", ":objects", ":init", ":goal", ":metric", ":length")


class ProblemReader:
    """Translates a problem. `presumed` are the objects that the domain mentions without declaring them."""

    def __init__(self, definition: Form, names: Names, presumed: dict[str, Form]) -> None:
        self._definition = definition
        self._sections = sections_of(definition, _SECTIONS)
        self._formulas = Formulas(names, in_domain=False)
        self._formulas.presumed = presumed
        self._declared = dict(names.functions.keys)
        self._undeclared: dict[str, Form] = {}  # the first use of each function that only `:init` has
        self._values: dict[tuple[Item, ...], int | float] = {}

    def metric(self) -> dict[Term, Fraction] | None:
        """The weight of each function in the sum that is to be least, or None if there is no metric."""
        for form in self._sections[":metric"]:
            direction, expression = form.operands(2)
            if direction not in ("minimize", "maximize"):
                raise form.error("a metric starts with `minimize` or `maximize`")
            weights = self._weights(expression, form)
            sign = 1 if direction == "minimize" else -1
            if sign * weights.get(TOTAL_COST, 0) < 0:
                raise form.unsupported("metrics that a step improves")
            return {function: sign * weight for function, weight in weights.items() if weight and function != 1}
        return None

    @recursive
    def _weights(self, item: Item, place: Form) -> dict[Term, Fraction]:
        """A linear expression as the weight of each function. That of 1 is its constant."""
        if (value := read_number(item)) is not None:
            return {1: Fraction(str(value))}
        form = place.call(item)
        if form.word not in ("+", "-", "*", "/"):
            is_implicit = form.word in (TOTAL_COST, TOTAL_TIME) and form.word not in self._formulas.names.functions.keys
            return {form.word if is_implicit else self._formulas.function(form, {}): Fraction(1)}
        parts = [self._weights(part, form) for part in form[1:] or form.operands(2)]
        total, *rest = [{}, *parts] if (form.word, len(parts)) == ("-", 1) else parts
        for part in rest:
            if form.word in ("+", "-"):
                sign = 1 if form.word == "+" else -1
                total = {each: total.get(each, Fraction()) + sign * part.get(each, 0) for each in total | part}
                continue
            if form.word == "*" and list(total) == [1]:
                total, part = part, total
            if list(part) != [1] or (form.word == "/" and not part[1]):
                raise form.unsupported("metrics that are not a weighted sum of functions")
            total = {each: weight * part[1] ** (1 if form.word == "*" else -1) for each, weight in total.items()}
        return total

    def read(self, name: str, domain: Term) -> Change:
        """What the problem adds. That it names another domain, as some do, matters only if it does not fit."""
        wanted = [form.name(form.operands(1)[0]) for form in self._sections[":domain"]]
        try:
            return self._read(name)
        except ReadError as error:
            if not wanted or plain(wanted[0]) == plain(str(domain)):
                raise
            message = f"this problem is for the domain `{wanted[0]}`, not `{domain}`, and {error.message}"
            raise ReadError(message, error.source) from None

    def _read(self, name: str) -> Change:
        sections, formulas = self._sections, self._formulas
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
        self._check_spelling()
        return facts

    def _check_spelling(self) -> None:
        """Refuse a value for an undeclared function, if the declared one with the nearest name lacks that value."""
        for name, function in self._undeclared.items():
            namesakes = [each for each, (_, arity) in self._declared.items() if arity == len(function)]
            for meant in nearest(name, namesakes, 1):
                if (meant, *function[1:]) not in self._values:
                    raise function.error(f"the function `{name}` is not declared; did you mean `{meant}`?")

    def _value(self, form: Form) -> list[Clause]:
        left, right = form.operands(2)
        if left == right:  # an object is itself
            return []
        if (value := read_number(right)) is None:
            raise form.error("expected a number as the function's value; object fluents are not supported")
        if (function := form.call(left)) == [TOTAL_COST] and TOTAL_COST not in self._formulas.names.functions.keys:
            if value:
                raise form.error("`total-cost` must start at 0")
            return []
        functions = self._formulas.names.functions
        if function.word and function.word not in functions.ours:
            self._undeclared[function.word] = function
            functions.add(function.word, len(function))  # published problems give values that their domains dropped
        fact = with_value(self._formulas.function(function, {}), value)
        if self._values.setdefault(tuple(function), value) != value:
            raise form.error("this function already has another value")
        return [Clause(fact, source=form.source)]
