"""Causal links: what each step of a plan provides for which later one."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

from ...kb.goals import negand, negate
from ...kb.terms import Term, is_internal, key_of
from ..core.snapshot import Snapshot
from .bitsets import bitset, members
from .search.task import GroundTask
from .steps import Transition

# Gives the facts and negations in a proof of a goal. Explaining is another feature, so the caller hands this in.
ProofLeaves: TypeAlias = Callable[[Snapshot, Term], Iterable[Term]]


class Link(NamedTuple):
    """A condition that one step makes true for a later one. Steps count from 1, and the goal comes after the last."""

    provider: int
    condition: Term
    consumer: int


class Role(NamedTuple):
    """The facts and negations that a step, or the goal, rests on; and those that it makes true."""

    needs: Iterable[Term]
    makes: Iterable[Term] = ()


def causal_links(roles: Sequence[Role]) -> list[Link]:
    links, providers = [], dict[Term, int]()
    for number, (needs, makes) in enumerate(roles, 1):
        links += [Link(providers[each], each, number) for each in dict.fromkeys(needs) if each in providers]
        providers.update({each: number for each in makes if not is_internal(key_of(negand(each) or each))})
    return links


def ground_roles(task: GroundTask, plan: Sequence[int]) -> list[Role]:
    """The role of each step of a ground plan, and then that of the goal."""
    states, literal = task.states(plan), task.facts.literal
    literals = (1 << 2 * task.facts.atom_count) - 1
    roles, changed = [], 0
    for number, before, after in zip(plan, states, states[1:]):
        needs, made = task.pre[number], after & ~before & literals
        for condition, add, delete in task.actions[number].outcomes:
            if (bitset(add) & made or delete & before & ~after) and not bitset(condition) & ~before:
                needs |= bitset(condition)
        needs = _supports(task, needs, before) & changed
        roles.append(Role(map(literal, members(needs)), map(literal, members(made))))
        changed |= made
    return [*roles, Role(map(literal, members(_supports(task, task.goal, states[-1]) & changed)))]


def _supports(task: GroundTask, facts: int, state: int) -> int:
    """These facts, and all that the derived ones among them rest on."""
    first, seen = 2 * task.facts.atom_count, 0
    while derived := (facts & ~seen) >> first << first:
        seen |= derived
        for fact in members(derived):
            facts |= next((body for body in map(bitset, task.facts.axioms[fact].bodies) if not body & ~state), 0)
    return facts


def made_true(base: Snapshot, transition: Transition) -> list[Term]:
    """The facts and negations that a step, which is about to be taken, makes true."""
    has_fact = base.store.has_fact
    return [fact for fact in transition.added if not has_fact(fact)] + [
        *map(negate, filter(has_fact, transition.deleted))
    ]
