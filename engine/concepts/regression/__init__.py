"""Goal regression: the conditions on a state under which a plan runs from it and achieves a goal.

`search` takes each condition back through the `history` of the effects before it, and hands what must not hold to
`negation`. A `rehearsal` of the plan says which of its `choices` to try first. `footprints` tell which effects bear on
a derived condition, and `quantities` which conditions read the same number.
"""
