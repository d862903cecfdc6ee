"""The rule engine. This module is the only way in: nothing outside the package imports any other.

    analysis/   from clauses to a `Program`: dependencies, strata, adornments and termination
    totals/     rewrites sums so that they lose no equal amount
    planner     from a rule to a plan, by the sizes of the relations in a `database`
    compiler/   a plan as Python code, which runs a row at a time
    columns/    a plan on numpy columns
    backward/   top-down evaluation: answering a call
    forward/    bottom-up evaluation: deriving whole relations, and maintaining them
    fixpoints/  cycles through `min` and `max`, totals and negation
    builtins/   arithmetic, aggregates and the library

A `Solver` holds all of these for one snapshot, and a `Query` asks it. `validation` refuses what has no meaning, and
`growth` stops what has no end.
"""

from typing import TYPE_CHECKING

from ...kb.deferred import deferred_imports
from .analysis.definitions import Definition, signature
from .analysis.joined import JoinSide, joined_columns
from .analysis.keys import KeyConflict
from .analysis.literals import Component
from .analysis.procedures import JoinPlan
from .analysis.program import Program, QueryForm
from .analysis.safety import unbound_inputs
from .builtins import BUILTINS, YES, Builtin, Mode, Solutions, in_library, library_keys, library_rules
from .builtins.aggregates import AGGREGATES, aggregate_forms, aggregate_of, fold
from .builtins.arithmetic import (
    COMPARISONS,
    FUNCTIONS,
    BadValue,
    Exact,
    compare,
    evaluate,
    exact,
    quotient,
    rounded,
    total,
)
from .builtins.documents import FIELD, fields, is_object, members
from .builtins.functions import NumberTooLarge
from .builtins.texts import TEXT_RESULTS
from .builtins.unsupported import refusal
from .errors import Paradox
from .evaluator import Controls
from .exhaustion import out_of_memory
from .growth import GrowthError
from .materialization import materialize
from .profile import Profile, RuleCost
from .query import Query
from .shapes import shape_of
from .solver import Solver
from .validation import check_goal, check_goals, check_head

if TYPE_CHECKING:
    from .refilling import Filling, Refiller
else:
    __getattr__ = deferred_imports(__name__)

__all__ = [
    "AGGREGATES",
    "BUILTINS",
    "BadValue",
    "NumberTooLarge",
    "Builtin",
    "COMPARISONS",
    "Component",
    "Controls",
    "Definition",
    "Exact",
    "FIELD",
    "FUNCTIONS",
    "Filling",
    "GrowthError",
    "Mode",
    "JoinPlan",
    "JoinSide",
    "KeyConflict",
    "Paradox",
    "Profile",
    "Program",
    "Query",
    "QueryForm",
    "Refiller",
    "RuleCost",
    "Solutions",
    "Solver",
    "TEXT_RESULTS",
    "YES",
    "aggregate_forms",
    "aggregate_of",
    "check_goal",
    "check_goals",
    "check_head",
    "compare",
    "evaluate",
    "exact",
    "fields",
    "fold",
    "in_library",
    "is_object",
    "joined_columns",
    "library_keys",
    "library_rules",
    "materialize",
    "members",
    "out_of_memory",
    "quotient",
    "refusal",
    "rounded",
    "shape_of",
    "signature",
    "total",
    "unbound_inputs",
]
