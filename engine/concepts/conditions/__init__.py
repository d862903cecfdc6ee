"""Conjunctions of conditions, which are what all three commands produce.

`unfolding` draws them from a proof, `tidying` simplifies them with the help of `subsumption`, and `naming` gives their
variables telling names.
"""
