"""PDDL interpreted directly, with none of kbshell's code: checks plans, and finds cheapest ones by brute force."""

import heapq
import itertools
import re
from collections import defaultdict
from fractions import Fraction


def parse(text):
    lines = [line.partition(";")[0] for line in re.sub(r"(?<=\s)-(?=[a-z])", "- ", text.lower()).splitlines()]
    words = iter(" ".join(lines).replace("(", " ( ").replace(")", " ) ").replace("?", " ?").split())

    def rest():
        return tuple(rest() if word == "(" else word for word in itertools.takewhile(")".__ne__, words))

    return rest()


def declarations(items):
    """`a b - t c` as [(a, t), (b, t), (c, object)]."""
    if "-" not in items:
        return [(name, "object") for name in items]
    dash = items.index("-")
    return [(name, items[dash + 1]) for name in items[:dash]] + declarations(items[dash + 2 :])


def mentions(formula, positive=True):
    """Each first word in a formula, and whether it stands under an even number of negations."""
    if isinstance(formula, tuple) and formula:
        yield formula[0], positive
        for place, part in enumerate(formula[1:]):
            yield from mentions(part, positive != (formula[0] == "not" or (formula[0], place) == ("imply", 0)))


class Problem:
    def __init__(self, domain_text, problem_text):
        sections = defaultdict(list)
        for keyword, *content in parse(domain_text)[0][2:] + parse(problem_text)[0][2:]:
            sections[keyword].append(tuple(content))
        self.actions = {name: dict(zip(parts[::2], parts[1::2])) for name, *parts in sections[":action"]}
        self.axioms, self.has_metric, self.goal = sections[":derived"], ":metric" in sections, sections[":goal"][0][0]
        self.values = {fact[1]: Fraction(fact[2]) for fact in sections[":init"][0] if fact[0] == "="}
        self.initial = frozenset(fact for fact in sections[":init"][0] if fact[0] != "=")
        self.members = defaultdict(set)
        hierarchy = [pair for listed in sections[":types"] for pair in declarations(listed)]
        for name, kind in itertools.chain(*map(declarations, sections[":constants"] + sections[":objects"])):
            self.members[kind].add(name)
            self.members["object"].add(name)
        for _, (kind, parent) in itertools.product(hierarchy, hierarchy):
            self.members[parent] |= self.members[kind]
        self.strata = {head[0]: 0 for head, _ in self.axioms}
        for _, (head, body) in itertools.product(self.axioms, self.axioms):
            below = [self.strata[name] + (not positive) for name, positive in mentions(body) if name in self.strata]
            self.strata[head[0]] = max([self.strata[head[0]], *below])

    def objects(self, kind):
        kinds = kind[1:] if isinstance(kind, tuple) else [kind]
        return sorted(set().union(*(self.members[each] for each in kinds)))

    def assignments(self, variables, outer):
        declared = declarations(variables)
        for values in itertools.product(*(self.objects(kind) for _, kind in declared)):
            yield outer | {name: value for (name, _), value in zip(declared, values)}

    def true(self, formula, facts, values):
        word, *parts = formula or ("and",)
        if word in ("and", "or"):
            return (all if word == "and" else any)(self.true(part, facts, values) for part in parts)
        if word in ("forall", "exists"):
            results = (self.true(parts[1], facts, inner) for inner in self.assignments(parts[0], values))
            return all(results) if word == "forall" else any(results)
        if word in ("not", "imply"):
            return not self.true(parts[0], facts, values) or (word == "imply" and self.true(parts[1], facts, values))
        atom = tuple(map(values.get, formula, formula))
        return atom[1] == atom[2] if word == "=" else atom in facts

    def with_derived(self, state):
        facts = set(state)
        for stratum in sorted(set(self.strata.values())):
            while new := {
                atom
                for (name, *variables), body in self.axioms
                if self.strata[name] == stratum
                for values in self.assignments(variables, {})
                if (atom := (name, *values.values())) not in facts and self.true(body, facts, values)
            }:
                facts |= new
        return facts

    def view(self, state, *formulas):
        """The facts that these formulas need."""
        derived = any(word in self.strata for formula in formulas for word, _ in mentions(formula))
        return self.with_derived(state) if derived else state

    def collect(self, effect, facts, values, outcome):
        word, *parts = effect or ("and",)
        if word == "and":
            for part in parts:
                self.collect(part, facts, values, outcome)
        elif word == "forall":
            for inner in self.assignments(parts[0], values):
                self.collect(parts[1], facts, inner, outcome)
        elif word == "when":
            if self.true(parts[0], facts, values):
                self.collect(parts[1], facts, values, outcome)
        elif word == "increase":
            amount = parts[1]
            is_function = isinstance(amount, tuple)
            outcome["cost"].append(self.values[tuple(map(values.get, amount, amount))] if is_function else int(amount))
        else:
            atom = parts[0] if word == "not" else effect
            outcome["deleted" if word == "not" else "added"].append(tuple(map(values.get, atom, atom)))

    def take(self, state, step, facts=None):
        """The next state and the cost, or None if the step cannot be taken."""
        action = self.actions[step[0]]
        declared, condition = declarations(action.get(":parameters", ())), action.get(":precondition", ())
        if len(declared) != len(step) - 1 or any(x not in self.objects(k) for x, (_, k) in zip(step[1:], declared)):
            return None
        values = {name: value for (name, _), value in zip(declared, step[1:])}
        facts = facts or self.view(state, condition, action[":effect"])
        if not self.true(condition, facts, values):
            return None
        self.collect(action[":effect"], facts, values, outcome := defaultdict(list))
        return state.difference(outcome["deleted"]).union(outcome["added"]), sum(
            outcome["cost"]
        ) if self.has_metric else 1

    def cost(self, plan_text):
        """Of a plan file. None if the plan is not valid."""
        state, total = self.initial, 0
        for step in parse(plan_text):
            if (outcome := self.take(state, step)) is None:
                return None
            state, total = outcome[0], total + outcome[1]
        return total if self.true(self.goal, self.view(state, self.goal), {}) else None

    def cheapest(self, limit):
        """The least cost and the first plan with it; None if there is none, and False past a limit on states."""
        steps = [
            (len(values), name, *values.values())
            for name, action in self.actions.items()
            for values in self.assignments(action.get(":parameters", ()), {})
        ]
        queue, closed = [(0, (), sorted(self.initial))], set()
        while queue:
            total, plan, listed = heapq.heappop(queue)
            if (state := frozenset(listed)) not in closed:
                closed.add(state)
                if len(closed) > limit:
                    return False
                if self.true(self.goal, facts := self.with_derived(state), {}):
                    return total, [step[1:] for step in plan]
                for step in steps:
                    if outcome := self.take(state, step[1:], facts):
                        heapq.heappush(queue, (total + outcome[1], (*plan, step), sorted(outcome[0])))
        return None
