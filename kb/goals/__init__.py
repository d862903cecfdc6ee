"""Goals as trees. Nothing else in kbshell reads the connectives of a term.

`forms.py` has the seven forms, `reading.py` makes them from a term and finds the scope of each variable,
and `conditionals.py` tells the inputs of an if-then-else from its outputs.
"""

from .conditionals import needed_variables
from .forms import (
    COMPARISON_NAMES,
    TRUE,
    Aggregate,
    And,
    Atom,
    Forall,
    Goal,
    If,
    Not,
    Or,
    Polarity,
    all_of,
    conjoin,
    disjoin,
    negate,
)
from .reading import RESERVED, conjuncts, goal_of, operands, outer_variables, rewrite_atoms

__all__ = [
    "COMPARISON_NAMES",
    "RESERVED",
    "TRUE",
    "Aggregate",
    "And",
    "Atom",
    "Forall",
    "Goal",
    "If",
    "Not",
    "Or",
    "Polarity",
    "all_of",
    "conjoin",
    "conjuncts",
    "disjoin",
    "goal_of",
    "needed_variables",
    "negate",
    "operands",
    "outer_variables",
    "rewrite_atoms",
]
