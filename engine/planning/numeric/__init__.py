"""Planning with numbers. A state is a set of facts and a vector of values.

`symbolic` restates the operators so that the usual grounding leaves each number as a symbol, and `task` compiles the
result, with `expressions` for the arithmetic. `trends` finds which way each number can move, and `relaxation` how far
the goal is. For some plan, `satisficing` searches with the help of `probes`, and `shortening` tidies what it finds. For
a cheapest one there is `optimal`. `planner` is the way in.
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .planner import NumericPlan as NumericPlan
    from .planner import NumericPlanner as NumericPlanner
    from .planner import TrendLimit as TrendLimit
else:
    __getattr__ = deferred_imports(__name__)
