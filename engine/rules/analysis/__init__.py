"""The one analysis of rules, made when a query first reaches them.

program       dependencies and strongly connected components; `definitions` specializes a name for its calls
lowering      from clauses to flat rules of `literals`
components    whether each is stratified, range-restricted, and sure to end bottom-up
ordering      adornments: for each way to call a predicate (`procedures`), when each goal can run
directions    which mode of a builtin a clause means
termination   whether a call to a recursion that builds terms will end
existence     goals that only need one solution
summaries     estimates and liveness, for the executors
undefined     where reaching a predicate that nothing defines is an error
safety        inputs that nothing can bind, for `check`
optima        pushes `min` and `max` into recursions, where `monotonicity` allows it; `unfolding` prepares the rules
"""

from typing import TYPE_CHECKING

from ....kb.deferred import deferred_imports

if TYPE_CHECKING:
    from .optima import push_down as push_down
    from .unfolding import fold_in_place_of_listing as fold_in_place_of_listing
else:
    __getattr__ = deferred_imports(__name__)
