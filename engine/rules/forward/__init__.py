"""The forward chainer, which derives all the facts of a component, and keeps them true.

`fixpoint` derives a positive recursion. One through negation or aggregates is put into `layers`, and derived by
`layered`. `maintenance` follows each change, with the `triggers` of the goals that it cannot join directly.
"""
