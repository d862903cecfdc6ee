"""The rule engine: one analysis, and two chainers that execute its plans.

    builtins/   arithmetic, aggregates and the library
    analysis/   from clauses to plans
    compiler/   a plan as Python code
    columns/    a plan on columns
    backward/   answering a call
    forward/    deriving everything, and following changes

The `solver` holds all of these for one store, and chooses between them. A `query` is the way in: goals of one shape
(`shapes`) share one. `validation` refuses what has no meaning, and `growth` stops what has no end.
"""
