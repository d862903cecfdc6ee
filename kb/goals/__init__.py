"""Goals as trees. Nothing else in kbshell reads the connectives of a term.

`goal.py` and `forms.py` have the seven forms. `reading.py` makes them from a term and finds the scope of each variable,
and `conditionals.py` tells the inputs of an if-then-else from its outputs. `joining.py` works on plain terms.
"""

from .conditionals import needed_variables
from .forms import Aggregate, And, Forall, If, Not, Or, all_of
from .goal import COMPARISON_NAMES, PRIMITIVES, Atom, Goal, Polarity
from .joining import TRUE, conjoin, conjuncts, disjoin, negand, negate, operands
from .reading import RESERVED, atoms_of, goal_of, outer_variables, rewrite_atoms

__all__ = [
    "COMPARISON_NAMES",
    "PRIMITIVES",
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
    "atoms_of",
    "conjoin",
    "conjuncts",
    "disjoin",
    "goal_of",
    "needed_variables",
    "negand",
    "negate",
    "operands",
    "outer_variables",
    "rewrite_atoms",
]
