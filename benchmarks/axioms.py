"""The plan checker of the tests, with derived predicates worked out by clingo, as its own way is too slow at size."""

import sys
from functools import cached_property
from pathlib import Path

import clingo

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "planning"))
from pddl_checker import Problem, declarations  # noqa: E402

OPPOSITES = {"and": "or", "or": "and", "forall": "exists", "exists": "forall"}


def term(word):
    return "V" + word[1:].replace("-", "_") if word.startswith("?") else f'"{word}"'


def atom(words):
    return f"holds(({''.join(term(word) + ',' for word in words)}))"


def words_in(formula):
    return {word for part in formula for word in (words_in(part) if isinstance(part, tuple) else [part])}


class LargeProblem(Problem):
    def with_derived(self, state):
        if not self.axioms:
            return state
        control, found = clingo.Control(["--warn=none"]), set()
        control.add(self.program + "".join(f"{atom(fact)}." for fact in state))
        control.ground()
        with control.solve(yield_=True) as models:
            for symbol in next(iter(models)).symbols(shown=True):
                found.add(tuple(word.string for word in symbol.arguments[0].arguments))
        return found

    @cached_property
    def program(self):
        rules = ["#show holds/1."]
        rules += [f'is("{kind}", "{name}").' for kind, names in self.members.items() for name in names]
        for (name, *variables), body in self.axioms:
            scope = dict(declarations(variables))
            literal = self.literal(body, scope, True, rules)
            rules.append(f"{atom([name, *scope])} :- {'; '.join([literal, *self.typed(scope)])}.")
        return "\n".join(rules)

    def typed(self, scope):
        return [f'is("{kind}", {term(name)})' for name, kind in scope.items()]

    def literal(self, formula, scope, positive, rules):
        """A literal that holds when the formula does, or with `positive` false when it does not. It adds to `rules`."""
        word, *parts = formula
        if word == "not":
            return self.literal(parts[0], scope, not positive, rules)
        if word == "imply":
            return self.literal(("or", ("not", parts[0]), parts[1]), scope, positive, rules)
        if word == "=":
            return f"{term(parts[0])} {'=' if positive else '!='} {term(parts[1])}"
        if word not in OPPOSITES:
            return atom(formula) if positive else f"not {atom(formula)}"
        free = {name: kind for name, kind in scope.items() if name in words_in(formula)}
        word = word if positive else OPPOSITES[word]
        if word in ("and", "or"):
            literals = [self.literal(part, free, positive, rules) for part in parts]
            bodies = [literals] if word == "and" else [[each] for each in literals]
        else:
            own = dict(declarations(parts[0]))
            inner = self.literal(parts[1], free | own, positive, rules)
            bodies = [[inner, *self.typed(own)] if word == "exists" else [f"{inner} : {', '.join(self.typed(own))}"]]
        head = f"part{len(rules)}({', '.join(['0', *map(term, free)])})"
        rules += [f"{head} :- {'; '.join(['#true', *body, *self.typed(free)])}." for body in bodies]
        return head
