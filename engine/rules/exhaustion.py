"""The error for running out of memory, which names the rule that was running.

Memory can run out at any allocation, so the rule is read from the frames that the error passed through. That costs the
executors nothing while they run.
"""

from collections.abc import Iterator
from types import FrameType, TracebackType

from ...kb.clauses import Clause
from ...kb.errors import LimitError
from ...kb.syntax.writer import write_key
from ...kb.terms import is_internal
from .analysis.literals import Component, Predicate, Rule, recursive_calls
from .analysis.procedures import JoinPlan, Procedure
from .builtins import LIBRARY

_ADVICE = "narrow the goal, or ask with `limit:`"


def out_of_memory(traceback: TracebackType | None) -> LimitError:
    places = []
    while traceback is not None:
        places.append((traceback.tb_frame, traceback.tb_lineno or 0))
        traceback = traceback.tb_next
    for frame, line in reversed(places):
        for clause in _clauses_in(frame, line):
            if clause.source and clause.source.file != LIBRARY and not is_internal(clause.key):
                fault = f"the rule for `{write_key(clause.key)}` needs more memory than there is"
                return LimitError(f"{fault}; {_ADVICE}", clause.source)
    return LimitError(f"this needs more memory than there is; {_ADVICE}")


def _clauses_in(frame: FrameType, line: int) -> Iterator[Clause]:
    """The clauses that a frame may be running: its line's in generated code, or else those in its variables."""
    if frame.f_code.co_filename == "<rule>":
        yield from [clause for start, clause in frame.f_globals.get("clauses", ()) if start <= line][-1:]
        return
    values = list(frame.f_locals.values())
    values += getattr(frame.f_locals.get("self"), "__dict__", {}).values()
    yield from (value.rule.clause for value in values if type(value) is JoinPlan)
    yield from (value.clause for value in values if type(value) is Rule)
    predicates = [value.predicate if type(value) is Procedure else value for value in values]
    components = [getattr(value, "component", None) if type(value) is Predicate else value for value in predicates]
    for component in [each for each in components if type(each) is Component]:
        rules = [rule for member in component.members for rule in member.rules]
        yield from (rule.clause for rule in sorted(rules, key=lambda rule: not recursive_calls(rule, component)))
