"""Keeps equal amounts from being lost in a total, by rewriting the rules that take one.

Answers are a set, so two equal amounts become one answer unless an argument tells them apart. The remedy is
provenance: each amount has an *origin*, which stands for the stored cells and the computation that it comes from. Two
proofs of an answer give the same amount if their origins are equal, and two merged amounts if they are not.

    flow       which goals of a rule give an amount (a backward slice), across rules
    origins    rules that give each answer with its origin, and raise an error where an answer has two
    suspects   far cheaper rules for the few answers that could have two; often there are no such rules at all
    lists      which lists from `findall` are summed
    guards     the rewriting itself

All of these are ordinary rules, so every executor runs them and every change maintains them.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .guards import guard_totals as guard_totals
else:
    __getattr__ = deferred_imports(__name__)
