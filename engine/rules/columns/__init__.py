"""Plans on numpy columns, for bulk work.

`columnar` passes `frames` of bindings through a plan's steps, and `bulk_calls` answers the calls in them. `arithmetic`
(with `estimates`) and `aggregates` are the column forms of their namesakes among the builtins.
"""
