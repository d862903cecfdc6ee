"""Telling names for variables: `weight(X, Weight, oz)`, `type(Handle, handle)`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ....kb.goals import Aggregate, Atom, goal_of
from ....kb.syntax.lexer import is_variable_name
from ....kb.terms import Struct, Term, Var, args_of, key_of, occurrences, variables
from ....kb.unify import Bindings
from ...constraints import is_arithmetic

_TYPE_PREDICATES = ("isa", "instance_of", "type", "kind")
_SHORTEST_WORD = 3  # a shorter name, such as `X` or `Oz`, says less than one taken from the conditions


def capitalized(word: str) -> str | None:
    """`hot_drink` as `HotDrink`, if that can name a variable."""
    name = "".join(part[0].upper() + part[1:] for part in re.findall(r"[^\W_]+", word))
    return name if name.isidentifier() and is_variable_name(name) else None


def is_word(name: str) -> bool:
    """Whether a variable's name says more than `X` or `W2` does."""
    return len(name.strip("_0123456789")) >= _SHORTEST_WORD


def renamed_apart(wanted: Mapping[Var, str], taken: Iterable[str]) -> Bindings:
    """A new variable for each one, with the wanted name, numbered if that is taken."""
    names = _Names(taken)
    return {variable: names.new(name) for variable, name in wanted.items()}


def telling_names(conditions: Sequence[Term], chosen: Mapping[Var, str]) -> dict[Var, Var]:
    """A new variable with a distinct name for each one of the conditions. `chosen` names and whole words are kept."""
    counts = Counter(occurrences(conditions))
    hints, names = _hints(conditions), _Names()
    renamed = {variable: names.new(name) for variable, name in chosen.items()}
    for variable in counts:
        if variable in renamed:
            continue
        if variable.name == "_" and counts[variable] == 1:
            renamed[variable] = Var()
        else:
            own = variable.name.lstrip("_")
            name = own if is_word(own) else hints.get(variable, own)
            renamed[variable] = names.new(capitalized(name) or "V")
    return renamed


class _Names:
    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._suffixes: Counter[str] = Counter()

    def new(self, wanted: str) -> Var:
        name, stem = wanted, wanted.rstrip("0123456789")
        while name in self._taken:
            self._suffixes[stem] += 1
            name = f"{stem}{self._suffixes[stem] + 1}"
        self._taken.add(name)
        return Var(name)


def _hints(conditions: Sequence[Term]) -> dict[Var, str]:
    """What the conditions say a variable is: its type, or else the attribute that it is the value of."""
    numeric = set(variables(*filter(is_arithmetic, conditions)))
    types: dict[Var, str] = {}
    attributes: dict[Var, str] = {}
    for condition in conditions:
        match goal_of(condition):
            case Atom(Struct(name, (Var() as variable, str(kind)))) if name in _TYPE_PREDICATES:
                types.setdefault(variable, kind)
            case Aggregate(form, _, Var() as variable):
                attributes.setdefault(variable, key_of(form)[0])
            case Atom(Struct(name, _)) if name.isidentifier() and not is_arithmetic(condition):
                args = args_of(condition)
                values = [arg for arg in args if arg in numeric or (name.startswith("has_") and arg is args[-1])]
                if len(values) == 1 and type(values[0]) is Var:
                    attributes.setdefault(values[0], name.removeprefix("has_"))
    return attributes | types
