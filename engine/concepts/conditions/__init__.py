"""Conjunctions of conditions, which are what all three commands produce.

`unfolding` draws them from a proof, and `standardizing` lets them be moved out of their clauses. `tidying` simplifies
them with the help of `subsumption`, and `naming` gives their variables telling names.
"""
