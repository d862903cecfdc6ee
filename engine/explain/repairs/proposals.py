"""The repairs that a feature proposes for its own computed goals, which the search cannot see into."""

from collections.abc import Collection, Iterator, Sequence

from ....kb.goals import Goal
from ....kb.terms import Key, Term, args_of, key_of
from ....kb.unify import substitute_row
from ...core.computed import provider_of
from ...core.snapshot import Snapshot
from .trials import Trials
from .tweaks import Repair, Tweak

_MAX_GOALS = 3  # computed goals that are asked for proposals, each of which costs a trial


def proposed_repairs(
    base: Snapshot, goal: Goal, changing: Collection[Key] | None, failed: Sequence[Term]
) -> Iterator[Repair]:
    """The proposals for the false computed goals in `failed` that make the whole goal true when they are tried.

    A range is offered only where nothing else could narrow it: no further condition, `never` or declared type.
    """
    for part in failed[:_MAX_GOALS]:
        provider, trials = provider_of(base, key_of(part)), Trials(base, goal)
        for add, remove, where, example in provider.repairs(base, part) if provider else ():
            facts, keys = substitute_row(add, example), set(map(key_of, add))
            declared = [
                (each, fact) for fact in facts if (each := base.store.declaration(key_of(fact))) and each.signature
            ]
            if any(each.fixed or not each.fits(args_of(fact)) for each, fact in declared):
                continue
            tweaks = (*(Tweak(fact, None) for fact in remove), *(Tweak(None, fact) for fact in facts))
            if (changing is None or keys <= set(changing)) and trials.works(tweaks):
                is_whole = part == goal.term and not trials.nevers and not declared
                yield Repair(add, remove, where) if is_whole else Repair(facts, remove)
