"""Purposive concept formulation: from a goal and an example to what kind of object would serve.

`examples` finds the plan, and `stages` runs the paper's steps on it: `objects` become the variables of a `cast`, the
goal is regressed, `roles` says which conditions last, given their `achievers`, the `stocks` that only run down and the
plan's `errands`, and the example's proof of those is generalized. The result is a `definition`, good while its `theory`
stands. For display, `type_climbing` turns the goal's objects into types.
"""
