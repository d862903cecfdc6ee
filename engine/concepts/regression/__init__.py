"""Goal regression: the conditions on a state under which a plan runs from it and achieves a goal.

An `attempt` takes each condition back through the `history` of the `effects` before it, binding its `unknowns`, and
hands what must not hold to `negation`. `search` makes attempts with different `choices`, and the plan's `trajectory`
from the present state says which to try first. `read_sets` tell which effects bear on a derived condition, and
`quantities` which conditions read the same number. `recursion` deals with a recursive goal under a negation.
"""
