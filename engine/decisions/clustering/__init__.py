"""Grouping points by their coordinates. It knows nothing of facts or names.

A `space` holds the points and the meaning of span, and gives their `distances`. From those comes a `tree`, or the
`fewest` groups within a tolerance, whose exact search is in `cliques`.
"""
