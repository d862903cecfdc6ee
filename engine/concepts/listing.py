"""The definitions of a concept as they are shown: in the paper's stages where those fit, and else in brief."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...kb.syntax.writer import write
from ...kb.terms import Term, subterms, variables
from ..report.model import Block, Node, heading
from .formulation.definition import STAGES, ConceptDefinition
from .formulation.roles import Verdict

# So that a concept fits on a screen. The JSON has everything.
MAX_STAGE_LINES = 20  # regressed conditions, for the stages to be shown in full
MAX_ALTERNATIVES = 6
MAX_STEPS = 8
MAX_REASONS = 5
_WIDTH = 100  # of a line that lists several conditions
_AS_ARGUMENT = 999  # the priority to write a condition at, so that a disjunction has its brackets

_TITLES = {
    "functional": ("functional definition", "what the plan needs of {}"),
    "context": ("context", "what it needs of the other participants"),
    "structural": ("structural definition", "what makes the example meet the functional one"),
    "assumptions": ("assumptions", "what that proof takes for granted about the other participants"),
}
_FATES = {"functional": "kept", "context": "kept as context", "dropped": "dropped"}


class ShownDefinition(NamedTuple):
    """One definition, ready to be shown."""

    definition: ConceptDefinition  # with the goal's objects replaced by types
    verdicts: list[Verdict]
    types: list[Term]  # the conditions that only give a type

    @property
    def has_structure(self) -> bool:
        """Whether rules lie beneath the functional definition."""
        return not set(subterms(*self.definition.conditions("functional"))).issuperset(
            self.definition.conditions("structural")
        )

    def texts(self, stage: str) -> list[str]:
        return as_texts(self.definition.stages.get(stage, []))

    def to_json(self) -> dict[str, Any]:
        dropped = [each for each in self.verdicts if each.role == "dropped"]
        return {
            "example": write(self.definition.example),
            "plan": as_texts(self.definition.plan),
            **{stage: self.texts(stage) for stage in STAGES},
            "dropped": [f"{write(each.condition, _AS_ARGUMENT)}: {each.reason}" for each in dropped],
            "unsupported": self.definition.unsupported or None,
        }


def listed(listings: Sequence[ShownDefinition]) -> list[Block]:
    """All the definitions of a concept."""
    first = listings[0]
    if len(listings) == 1 and first.has_structure and len(first.verdicts) <= MAX_STAGE_LINES:
        return [_plan(first.definition), *_unsupported(listings), _regressed(first), *_stages(first, *_TITLES)]
    blocks: list[Block] = [*conditions_in_brief(listings), *_unsupported(listings)]
    if len(listings) == 1:
        structure = _stages(first, "structural", "assumptions") if first.has_structure else []
        blocks += [*structure, _plan(first.definition), *_dropped(first.verdicts)]
    return blocks


def conditions_in_brief(
    listings: Sequence[ShownDefinition], stages: Sequence[str] = ("functional", "context")
) -> list[Node]:
    """What all the definitions ask, with the deciding conditions first, and then where each differs.

    An alternative leaves out the types of the objects other than the target.
    """
    if not (listings := [each for each in listings if each.definition.stages]):
        return []
    types = {text for each in listings for text in as_texts(each.types)}
    asked = [[text for stage in stages for text in each.texts(stage)] for each in listings]
    common = set(asked[0]).intersection(*asked)
    blocks = []
    for stage in stages:
        texts = [text for text in listings[0].texts(stage) if text in common]
        lines = [text for text in texts if text not in types] + _packed([text for text in texts if text in types])
        title, note = _TITLES[stage]
        if lines or (stage == "functional" and len(listings) == 1):
            blocks.append(heading(title, lines or ["true"], note.format(listings[0].definition.purpose.target.name)))
    if len(listings) > 1:
        target = listings[0].definition.purpose.target
        hidden = common.union(*[as_texts([t for t in each.types if target not in variables(t)]) for each in listings])
        ways = [
            heading(f"as for {write(each.definition.example)}", _packed([t for t in own if t not in hidden]), _by(each))
            for each, own in zip(listings[:MAX_ALTERNATIVES], asked)
        ]
        title = f"{'and ' if blocks else ''}one of {len(listings)} alternatives"
        blocks.append(heading(title, [*ways, *more(len(listings) - len(ways))]))
    return blocks


def _by(listing: ShownDefinition) -> str:
    return f"by {step_names(listing.definition.plan)}" if listing.definition.plan else "the goal holds already"


def step_names(steps: Sequence[Term]) -> str:
    """The operators of a plan, each once."""
    return ", ".join(dict.fromkeys(write(step).partition("(")[0] for step in steps))


def _packed(texts: Sequence[str]) -> list[str]:
    """Lines that hold as many of the conditions as fit."""
    lines: list[str] = []
    for text in texts:
        if lines and len(lines[-1]) + len(text) < _WIDTH:
            lines[-1] += f", {text}"
        else:
            lines.append(text)
    return lines


def _plan(definition: ConceptDefinition) -> Node:
    steps = numbered_steps(definition.plan) or [Node("the goal holds already", style="dim")]
    return heading(f"plan for {write(definition.example)}", steps)


def _unsupported(listings: Sequence[ShownDefinition]) -> list[Node]:
    reasons = [each.definition.unsupported for each in listings]
    return [Node(f"no longer supported: {reason}", style="bad") for reason in reasons if reason]


def _regressed(listing: ShownDefinition) -> Node:
    lines = [
        Node(write(condition, _AS_ARGUMENT), f"{_FATES[role]}: {reason}", "dim" if role == "dropped" else "")
        for condition, role, reason in listing.verdicts
    ]
    return heading("regressed conditions", lines, "what must hold before the plan")


def _stages(listing: ShownDefinition, *stages: str) -> list[Node]:
    target = listing.definition.purpose.target.name
    titles = {stage: _TITLES[stage] for stage in stages if listing.texts(stage)}
    return [heading(title, listing.texts(stage), note.format(target)) for stage, (title, note) in titles.items()]


def _dropped(verdicts: Sequence[Verdict]) -> list[Node]:
    """The conditions that were dropped, on a line for each reason."""
    groups = defaultdict[str, list[Term]](list)
    for condition, role, reason in verdicts:
        if role == "dropped":
            groups[reason].append(condition)
    packed = [(_packed(as_texts(conditions)), reason) for reason, conditions in groups.items()]
    lines = [Node(first + ", ..." * bool(rest), reason, "dim") for (first, *rest), reason in packed[:MAX_REASONS]]
    note = "what else must hold before this plan"
    return [heading("dropped", [*lines, *more(len(groups) - len(lines))], note)] if lines else []


def more(count: int) -> list[Node]:
    """A line for so many things that are left out, if there are any."""
    return [Node(f"and {count:,} more", style="dim")] if count > 0 else []


def as_texts(terms: Sequence[Term]) -> list[str]:
    """The terms as text. The variables of a definition have distinct names already, so each is written alone."""
    return [write(term, _AS_ARGUMENT) for term in terms]


def numbered_steps(steps: Sequence[Term]) -> list[Node]:
    lines = [Node(f"{i}. {write(step)}") for i, step in enumerate(steps[:MAX_STEPS], 1)]
    return lines + more(len(steps) - len(lines))
