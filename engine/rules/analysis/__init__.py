"""The one analysis of rules, made when a query first reaches them.

`definitions` splits a name into the predicates that its calls select, and `program` finds their recursive components.
`lowering` turns their clauses into flat `literals`. For each way that one is called, `ordering` makes the plans of a
procedure (`procedures`), with what `directions`, `existence` and `termination` know of the goals, and `summaries` adds
what the executors need.
"""
