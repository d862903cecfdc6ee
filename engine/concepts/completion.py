"""Completing a concept: a definition is added for each way to serve, and one that another covers is left out."""

from collections.abc import Sequence
from dataclasses import replace

from ...kb.errors import KBError
from ...kb.syntax.writer import write
from ...kb.terms import key_of
from ...kb.unify import substitute
from ..core.base import Base
from .conditions.subsumption import entails
from .formulation.definition import ConceptDefinition, Purpose, members_of
from .formulation.stages import define
from .regression.read_sets import ReadSets
from .serving.search import ServerSearch

MAX_DEFINITIONS = 200  # where there are more ways to serve than this, they are no kind of object
LATER_EFFORT = 0.05  # of each search for a further way, as a share of what `plan` spends: some seconds


def completed(
    base: Base, purpose: Purpose, first: ConceptDefinition, search: ServerSearch
) -> tuple[list[ConceptDefinition], str]:
    """Definitions that every object that can serve meets; and if that was not reached, the reason."""
    definitions, known, settled = [first], members_of(base, first) | {first.example}, search.settled()
    search.effort = LATER_EFFORT
    try:
        for _ in range(MAX_DEFINITIONS):
            if server := search.another(known.union(settled)):
                new = define(base, purpose, *server)
            elif rest := [thing for thing in settled if thing not in known]:
                new = define(base, as_it_stands(base, purpose), rest[0], [])
            else:
                return definitions, ""
            if new.example not in (members := members_of(base, new)):
                return definitions, f"the plan for `{write(new.example)}` gives no definition that it meets"
            definitions, known = _merged([*definitions, new]), known | members
    except KBError as error:
        return definitions, error.message.partition(";")[0]
    return definitions, f"there are more than {MAX_DEFINITIONS} ways to serve"


def as_it_stands(base: Base, purpose: Purpose) -> Purpose:
    """The purpose for an object that no plan could make serve, but which meets the goal: all that it has must last."""
    changing = [key_of(reading.atom) for reading in ReadSets(base).readings(purpose.goal)]
    return replace(purpose, lasting=list(dict.fromkeys([*purpose.lasting, *changing])))


def _merged(definitions: Sequence[ConceptDefinition]) -> list[ConceptDefinition]:
    """The definitions, less those that the last one covers; or less the last, if another covers it."""
    *earlier, last = definitions
    if any(_covers(each, last) for each in earlier):
        return earlier
    return [*[each for each in earlier if not _covers(last, each)], last]


def _covers(general: ConceptDefinition, special: ConceptDefinition) -> bool:
    """Whether each member of the one definition is bound to be a member of the other."""
    known, wanted = (
        [substitute(c, each.given) for c in each.conditions("functional", "context")] for each in (special, general)
    )
    return entails(known, wanted, {general.purpose.target})
